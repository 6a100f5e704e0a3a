"""A person as a profile: for each field, their distinct values and how many rows have each."""

import numpy as np

from erstwhile.compare.pairs import Comparable
from erstwhile.kernels import Array, inline, step
from erstwhile.records.fields import YEAR_STEPS

WIDTH = 16
"""A field keeps so many values. One more takes the place of the least attested."""

VALUES = np.dtype(
    [
        ("size", np.int32),
        ("total", np.int32),  # rows, with those of values that have lost their place
        ("code", np.int32, (WIDTH,)),
        ("record", np.int32, (WIDTH,)),  # one that has the value
        ("rows", np.int32, (WIDTH,)),
    ]
)
"""A profile has one of these for each field, and a last one that lists some of its records."""


def profiles(count: int, fields: int) -> Array:
    return np.empty((count, fields + 1), VALUES)


@inline
def clear(profile: Array) -> None:
    for f in range(len(profile)):
        profile[f].size, profile[f].total = 0, 0


@inline
def place_of(profile: Array, f: int, code: int, year: int) -> int:
    """Where a value stands in field `f`, or the field's size. Births within months are one."""
    values, reach = profile[f], YEAR_STEPS // 2 if f == year else 1
    for i in range(values.size):
        if abs(values.code[i] - code) < reach:
            return i
    return int(values.size)


@step
def add(data: Comparable, year: int, profile: Array, record: int, rows: int) -> None:
    """Count a record's values. Negative `rows` take back a record that was added."""
    listed = len(profile) - 1
    for f in range(len(profile)):
        values, code = profile[f], record if f == listed else data.cells[record, f].code
        if code < 0:
            continue
        values.total += rows
        i = place_of(profile, f, code, year)
        if i < values.size:
            values.rows[i] += rows
            continue
        if rows < 0:
            continue
        if i < WIDTH:
            values.size += 1
        else:
            i = values.total % WIDTH
            for other in range(0 if f == listed else WIDTH):
                i = other if values.rows[other] < values.rows[i] else i
        values.code[i], values.record[i], values.rows[i] = code, record, rows
