"""From a snapshot of sources to a module, in a worker: one file a language."""
