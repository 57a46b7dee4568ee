"""Bindings to the compilers and SPIRV-Tools. Loaded only in worker processes: they can crash or hang."""
