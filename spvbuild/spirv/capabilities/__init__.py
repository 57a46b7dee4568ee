"""What in a module uses each capability. Shared by `trim-capabilities` and the device check."""
