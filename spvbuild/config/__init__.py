"""From TOML to jobs."""
