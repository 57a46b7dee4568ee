"""What a module needs, what a device offers, and the Vulkan driver itself."""
