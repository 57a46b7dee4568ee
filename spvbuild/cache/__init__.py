"""Results stored by the hash of their inputs."""
