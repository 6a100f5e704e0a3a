"""Agreement to a score."""
