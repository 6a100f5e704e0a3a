"""Pairs to agreement in each field."""
