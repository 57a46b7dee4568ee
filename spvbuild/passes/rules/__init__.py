"""The rule language and its tables, and the rewrites that are not trees of lane-wise operations."""
