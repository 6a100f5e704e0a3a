"""The method of odds for personas."""
