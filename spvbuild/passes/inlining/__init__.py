"""The parts of `inline-and-promote`."""
