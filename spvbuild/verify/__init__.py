"""Runs a shader before and after its recipe on the local driver, and compares the results."""
