"""Talks to the Vulkan driver.

`driver/` loads it, and is imported only in the process that `process.DriverProcess` starts.
Everything beside that folder runs in the caller and handles plain data.
"""
