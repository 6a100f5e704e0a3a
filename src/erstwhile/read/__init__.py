"""Bytes to tables of raw values."""
