"""GEDCOM 5.5, 5.5.1, 5.5.5 and 7.0 to a table of personas."""
