"""The cache that a team shares: a folder or an HTTP server. Nothing that goes wrong with it fails a build."""
