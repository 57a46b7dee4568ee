"""Files derived from built shaders."""
