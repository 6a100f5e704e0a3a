"""The keys that records are blocked on, chosen and ordered from the data."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from erstwhile.kernels import Array, in_threads, spans
from erstwhile.records.coded import MISSING, positions
from erstwhile.records.encode import Records
from erstwhile.records.fields import NAME_PARTS, Kind

MOST_KEYS = 12
_UNUSED = -2
_WEAKEST_ROOT = 0.02
"""A search starts from no key on which strangers agree more often than this."""


@dataclass(frozen=True)
class Keys:
    """`values[entry, key]`, the most selective key first. A record may have several entries."""

    values: Array
    record: Array
    columns: list[Array]
    """The keys that a search may start from."""
    size: int
    """More than any value."""


def choose_keys(records: Records, wanted: Array) -> Keys:
    """Keys for the `wanted` records, with a second entry for each name that seems misplaced."""
    fields = range(len(records.fields))
    codes = {f: records.categories(f).take(wanted) for f in fields}
    readings = _misplaced_names(records, codes)
    record = np.concatenate([wanted, *(wanted[rows] for rows, _ in readings)])
    for f, own in codes.items():
        codes[f] = np.concatenate([own, *(names.get(f, own[rows]) for rows, names in readings)])

    keys = [
        key for own in in_threads(lambda f: _field_keys(records, f, codes), fields) for key in own
    ]
    chances = in_threads(_agreement_chance, keys)
    is_small = len(wanted) < 1_000
    order = [
        k
        for k in np.argsort(chances, kind="stable")
        if chances[k] < 0.3 or is_small or len(keys) < 4
    ]
    order = order[:MOST_KEYS] or [int(np.argmin(chances))]
    roots = sum(chances[k] < _WEAKEST_ROOT for k in order)
    roots = len(order) if is_small else max(roots, 1)
    columns = [keys[k] for k in order]
    values = np.full((len(record), MOST_KEYS), _UNUSED, np.int32)
    for part in spans(len(record), 8_192):
        values[part, : len(columns)] = np.array([column[part] for column in columns]).T
    size = max(int(column.max()) for column in columns) + 1
    return Keys(values, record.astype(np.int32), columns[:roots], size)


def _field_keys(records: Records, f: int, codes: dict[int, Array]) -> list[Array]:
    field, own = records.fields[f], codes[f]
    if field.kind == Kind.YEAR:
        # Two overlapping bands, so that neighbouring years share one.
        return [own // 2, np.where(own < 0, MISSING, (own + 1) // 2)]
    if field.kind == Kind.DAY:
        month = codes[records.find(Kind.MONTH)]
        return [np.where(own < 0, MISSING, month * 32 + own)]
    if field.kind in (Kind.MONTH, Kind.SUFFIX, Kind.UNIT, Kind.NAME_LENGTH):
        return []
    if field.values is None:
        return [own]
    if field.kind in (Kind.GIVEN, Kind.MIDDLE):
        return [own, _derived(field.values.str.head(1), own)]
    if field.kind == Kind.FAMILY:
        return [
            own,
            _derived(field.values.str.head(3), own),
            _derived(field.values.str.tail(3), own),
        ]
    return [own]


def _derived(text: pl.Series, codes: Array) -> Array:
    return np.append(positions(text, text.unique().sort()), np.int32(MISSING)).take(codes)


def _agreement_chance(key: Array) -> float:
    """How often two records agree. A key that few have counts as weaker than it is."""
    counts = np.bincount(key + 1)[1:].astype(np.float64)
    known = counts.sum()
    if counts.max(initial=0) < 2:
        return 1.0
    return float(((counts * (counts - 1)).sum() / known**2) ** (known / len(key)) ** 0.5)


def _misplaced_names(
    records: Records, codes: dict[int, Array]
) -> list[tuple[Array, dict[int, Array]]]:
    """Rows whose given or middle name is more often a family name, read as if it were one."""
    given, middle, _, family = map(records.find, NAME_PARTS)
    if family < 0 or given < 0:
        return []
    size = len(records.fields[family].values) + 1  # type: ignore[arg-type]
    as_given, as_family = (np.bincount(codes[f] % size, minlength=size) for f in (given, family))
    as_family[-1] = 0

    def rows_of_surnames(f: int) -> Array:
        return np.flatnonzero(as_family[codes[f]] >= np.maximum(as_given[codes[f]], 1))

    rows = rows_of_surnames(given)
    readings = [(rows, {given: codes[family][rows], family: codes[given][rows]})]
    if middle >= 0:
        rows = rows_of_surnames(middle)
        readings.append(
            (rows, {family: codes[middle][rows], middle: np.full(len(rows), MISSING, np.int32)})
        )
    return readings
