"""The keys that records are blocked on, chosen and ordered from the data."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from erstwhile.kernels import Array, taken, tally
from erstwhile.parts import Kept, in_tasks, keep
from erstwhile.records.coded import MISSING, merged
from erstwhile.records.encode import Field, Records
from erstwhile.records.fields import NAME_PARTS, Kind

MOST_KEYS = 12
_UNUSED = -2
_WEAKEST_KEY, _FEWEST_KEYS = 0.3, 3
_MANY_VALUES, _OUTSIZED = 100, 5
_WEAKEST_ROOT = 0.02
"""A search starts from no key on which strangers agree more often than this."""
_NO_KEYS = (Kind.MONTH, Kind.SUFFIX, Kind.UNIT, Kind.NAME_LENGTH, Kind.HOUSEMATES, Kind.KEY)

_Reading = tuple[Array, dict[int, Array]]
"""Records, and other values for some of their fields."""


@dataclass(frozen=True)
class Keys:
    """Columns over entries. A record may have several entries."""

    columns: Sequence[Kept[Array]]
    """`MOST_KEYS` keys, the most selective first, then twice the record, plus 1 if active; and
    then a bit for each letter of the given name, and the same for the family name."""
    entries: int
    roots: int
    """A search may start from so many of the first keys."""
    size: int
    """More than any value."""


def choose_keys(records: Records, is_active: Array) -> Keys:
    """With a second entry for each name that seems misplaced."""
    readings = _misplaced_names(records)
    record = np.concatenate([np.arange(len(records)), *(rows for rows, _ in readings)]).astype(
        np.int32
    )
    shared, categories, month = (
        keep((record, readings)),
        records.categories,
        records.find(Kind.MONTH),
    )

    def values(f: int) -> Array:
        record, readings = shared()
        own, end = taken(categories[f], record), len(record)
        for rows, names in reversed(readings):
            own[end - len(rows) : end] = names.get(f, own[end - len(rows) : end])
            end -= len(rows)
        return own

    def field_keys(task: tuple[int, Field]) -> list[tuple[float, int, Kept[Array]]]:
        f, field = task
        own = values(f)
        if field.kind == Kind.DAY:
            own = np.where(own < 0, MISSING, values(month) * 32 + own)
        return [(_agreement_chance(k), int(k.max()), keep(k)) for k in _field_keys(field, own)]

    def letters(f: int) -> Kept[Array]:
        if f < 0:
            return keep(np.zeros(len(shared()[0]), np.int32))
        used = np.append(alphabets[first_codes[f] :], np.uint32(0)).view(np.int32)
        return keep(taken(used, values(f)))

    alphabets = np.ascontiguousarray(records.vocabulary.values["alphabet"])
    first_codes = [field.first_code for field in records.fields]
    tasks = [(f, field) for f, field in enumerate(records.fields) if field.kind not in _NO_KEYS]
    keys = sorted((key for own in in_tasks(field_keys, tasks) for key in own), key=lambda k: k[0])
    is_small = len(records) < 1_000
    useful = len(keys) if is_small else sum(key[0] < _WEAKEST_KEY for key in keys)
    keys = keys[: min(max(useful, _FEWEST_KEYS), MOST_KEYS)]
    roots = len(keys) if is_small else sum(key[0] < _WEAKEST_ROOT for key in keys)
    roots = min(max(roots, _FEWEST_KEYS), len(keys))
    unused = [keep(np.full(len(record), _UNUSED, np.int32))] * (MOST_KEYS - len(keys))
    columns = [*(key[2] for key in keys), *unused, keep(2 * record + is_active[record])]
    columns += in_tasks(letters, map(records.find, (Kind.GIVEN, Kind.FAMILY)))
    return Keys(columns, len(record), roots, max((key[1] for key in keys), default=0) + 1)


def _field_keys(field: Field, own: Array) -> list[Array]:
    if field.kind == Kind.YEAR:
        # Two overlapping bands, so that neighbouring years share one.
        return [own // 2, np.where(own < 0, MISSING, (own + 1) // 2)]
    if field.values is not None and field.kind in (Kind.GIVEN, Kind.MIDDLE):
        return [own, _derived(field.values.str.head(1), own)]
    if field.values is not None and field.kind == Kind.FAMILY:
        ends = (field.values.str.head(3), field.values.str.tail(3))
        return [own, *(_derived(end, own) for end in ends)]
    return [own]


def _derived(text: pl.Series, codes: Array) -> Array:
    return taken(np.append(merged([text])[1][0], np.int32(MISSING)), codes)


def _agreement_chance(key: Array) -> float:
    """How often two records agree. A key that few have counts as weaker than it is."""
    counts = tally(key, key.max() + 1).astype(np.float64)
    known = counts.sum()
    if counts.max(initial=0) < 2:
        return 1.0
    # One very frequent person does not make it weak.
    if np.count_nonzero(counts) > _MANY_VALUES and np.sum(counts * _OUTSIZED > counts.max()) == 1:
        counts[counts.argmax()] = 2
    return float(((counts * (counts - 1)).sum() / counts.sum() ** 2) ** (known / len(key)) ** 0.5)


def _misplaced_names(records: Records) -> list[_Reading]:
    """Records whose given or middle name is more often a family name, read as if it were one."""
    given, middle, _, family = map(records.find, NAME_PARTS)
    if family < 0 or given < 0:
        return []
    codes = {f: records.categories[f] for f in (given, middle, family) if f >= 0}
    size = len(records.fields[family].values)  # type: ignore[arg-type]
    as_given, as_family = (tally(codes[f], size) for f in (given, family))
    is_surname = np.append((as_family >= np.maximum(as_given, 1)), False)

    rows = np.flatnonzero(is_surname[codes[given]])
    readings = [(rows, {given: codes[family][rows], family: codes[given][rows]})]
    if middle >= 0:
        rows = np.flatnonzero(is_surname[codes[middle]])
        blank = np.full(len(rows), MISSING, np.int32)
        readings.append((rows, {family: codes[middle][rows], middle: blank}))
    return readings
