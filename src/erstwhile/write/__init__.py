"""People to files."""
