"""Groups of records, each known by its first."""

import numpy as np

from erstwhile.kernels import Array, inline, kernel, stable_order


def previous_records(people: Array) -> Array:
    """The record before each in its person, or -1."""
    order = stable_order(people)
    previous = np.full(len(people), -1, np.int32)
    follows = people[order[1:]] == people[order[:-1]]
    previous[order[1:][follows]] = order[:-1][follows]
    return previous


def successive(people: Array) -> tuple[Array, Array]:
    """Each record that has another after it in its person, and that other."""
    previous = previous_records(people)
    later = np.flatnonzero(previous >= 0).astype(np.int32)
    return previous[later], later


def components(count: int, left: Array, right: Array) -> Array:
    """The first record of each one's connected group."""
    return connect(np.arange(count, dtype=np.int32), left, right)


def connect(first: Array, left: Array, right: Array) -> Array:
    """Join more pairs to the groups in `first`, in place."""
    _unite(first, *(np.ascontiguousarray(ends, np.int32) for ends in (left, right)))
    return first


@inline
def _find(first: Array, record: int) -> int:
    while first[record] != record:
        first[record] = first[first[record]]
        record = first[record]
    return record


@kernel
def _unite(first: Array, left: Array, right: Array) -> None:
    for i in range(len(left)):
        a, b = _find(first, left[i]), _find(first, right[i])
        first[max(a, b)] = min(a, b)
    for record in range(len(first)):
        first[record] = first[first[record]]
