"""The code that runs in the driver's own process."""
