"""A shader build system for Vulkan."""

__version__ = "0.1.0"
