"""Reads shader sources and follows their includes, in the parent process."""
