"""Reads, analyses and writes SPIR-V modules. Knows no passes and loads no native code."""
