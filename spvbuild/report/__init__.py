"""A whole project measured: one HTML page, and the comparison with an earlier build."""
