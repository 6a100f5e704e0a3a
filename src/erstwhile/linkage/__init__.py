"""What all methods share: pairs, constraints, and the form of a result."""
