"""The tables, baseline and runner behind the published figures."""
