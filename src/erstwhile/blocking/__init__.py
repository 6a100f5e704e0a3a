"""Records to pairs worth comparing."""
