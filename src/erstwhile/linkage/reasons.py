"""A method's score, taken apart."""

from typing import NamedTuple

from erstwhile.kernels import Array


class Reasons(NamedTuple):
    """Arrays have a row for each pair and a column for each piece of evidence."""

    evidence: list[str]
    agreement: Array
    """In words, and empty where there was nothing to compare."""
    weight: Array
    threshold: float
    """What the weights of a pair must add up to."""
    sizes: Array | None = None
    """For a method that weighs whole people: how many rows stood with each of the two records."""
