"""The agreement of two records in every field."""

from typing import NamedTuple

import numpy as np

from erstwhile.compare import levels
from erstwhile.compare.strings import has_word, is_unlike, text_level
from erstwhile.kernels import Array, in_threads, inline, kernel, prefetch, spans, step
from erstwhile.parts import Held, Selection
from erstwhile.records.encode import Records
from erstwhile.records.fields import NAME_PARTS, YEAR_STEPS, Kind
from erstwhile.records.vocabulary import Vocabulary

_CATEGORY, TEXT, _YEAR, _SUFFIX = range(4)
_NO_SUFFIX = 1 << 30

CELL = np.dtype([("code", np.int32), ("share", np.float32), ("local_share", np.float32)])
"""A value, the share of people who have it, and that share among people like this record."""
AGREEMENT = np.dtype([("level", np.uint32), ("chance", np.float32)])
"""A level, and the share of people who have whatever the two values have in common."""


class Comparable(NamedTuple):
    cells: Array
    """`cells[record, field]`"""
    comparators: Array
    vocabulary: Vocabulary
    given: int
    middle: int
    further: int
    family: int
    month: int
    day: int


def comparable(records: Records) -> Comparable:
    """All records laid out for comparing, with no shares."""
    nothing = Held(np.zeros(len(records), np.float32))
    columns = [column for codes in records.codes.kept for column in (codes, nothing, nothing)]
    return with_cells(no_records(records), Selection(columns).table())


def no_records(records: Records) -> Comparable:
    """How to compare records of this table."""
    comparators = np.array([TEXT if field.is_spelt else _CATEGORY for field in records.fields])
    for kind, comparator in ((Kind.YEAR, _YEAR), (Kind.SUFFIX, _SUFFIX)):
        if (f := records.find(kind)) >= 0:
            comparators[f] = comparator
    kinds = (*NAME_PARTS, Kind.MONTH, Kind.DAY)
    cells = np.zeros((0, len(comparators)), CELL)
    return Comparable(cells, comparators, records.vocabulary, *map(records.find, kinds))


def with_cells(data: Comparable, table: Array) -> Comparable:
    """The `table` has the three columns of a `CELL` for each field in turn."""
    cells = table.view(CELL)
    for f in np.flatnonzero(data.comparators == _SUFFIX):
        suffixes = cells["code"][:, f]
        suffixes[suffixes < 0] = _NO_SUFFIX
    return data._replace(cells=cells)


def compare_pairs(data: Comparable, first: Array, second: Array) -> Array:
    """The `AGREEMENT` of each pair in each field."""
    found = np.empty((len(first), len(data.comparators)), AGREEMENT)

    def work(part: slice) -> None:
        _compare_all(data, first[part], second[part], found[part], np.zeros(128, np.int64))

    in_threads(work, spans(len(first), 20_000))
    return found


@kernel
def _compare_all(data: Comparable, first: Array, second: Array, found: Array, masks: Array) -> None:
    for i in range(len(first)):
        look_ahead(data, first, second, i)
        compare(data, first[i], second[i], found[i], masks)


@inline
def is_vague(data: Comparable, record: int, f: int) -> bool:
    """An initial, or no suffix: a value that fits people who differ."""
    code = data.cells[record, f].code
    if data.comparators[f] == TEXT:
        return bool(data.vocabulary.values[code].length == 1)
    return bool(code == _NO_SUFFIX)


@inline
def _year_level(x: int, y: int, share: float) -> tuple[int, float]:
    """Ages at two dates allow two spans of birth, which agree as far as they overlap."""
    steps = abs(x - y)
    if steps < YEAR_STEPS - 1:
        return levels.EXACT, share * YEAR_STEPS / (YEAR_STEPS - steps)
    years = (steps + YEAR_STEPS // 4) // YEAR_STEPS
    if years <= 7:
        return levels.LATER_1 + 2 * (min(years - 1, 2) + (years > 4)) + (y < x), share
    if steps % (10 * YEAR_STEPS) == 0 and (years <= 10 or years % 100 == 0):
        return levels.WRONG_DIGIT, share
    return (levels.WITHIN_12_YEARS if years <= 12 else levels.DIFFERENT), share


@inline
def _compare_field(data: Comparable, a: int, b: int, f: int, masks: Array) -> tuple[int, float]:
    x, y = data.cells[a, f], data.cells[b, f]
    comparator = data.comparators[f]
    if x.code < 0 or y.code < 0:
        return levels.UNKNOWN, 1.0
    if comparator == _YEAR:
        return _year_level(x.code, y.code, y.share)
    if x.code == y.code:
        is_initial = comparator == TEXT and is_vague(data, b, f)
        return (levels.BOTH_INITIALS if is_initial else levels.EXACT), y.share
    if comparator == TEXT:
        if not is_unlike(data.vocabulary.values[x.code], data.vocabulary.values[y.code]):
            return text_level(data.vocabulary, x.code, y.code, x.share, y.share, masks)
    elif max(x.code, y.code) == _NO_SUFFIX:
        return levels.INITIAL, min(x.share, y.share)
    return levels.DIFFERENT, 1.0


@inline
def look_ahead(data: Comparable, first: Array, second: Array, i: int) -> None:
    """While pair `i` is compared, have the memory of the pairs after it fetched."""
    for records in (first, second):
        far, near = records[min(i + 6, len(records) - 1)], records[min(i + 3, len(records) - 1)]
        for f in range(len(data.comparators)):
            prefetch(data.cells, far * len(data.comparators) + f)
            if data.comparators[f] == TEXT:
                prefetch(data.vocabulary.values, data.cells[near, f].code)


@step
def compare(data: Comparable, a: int, b: int, found: Array, masks: Array) -> None:
    """Fill `found[field]` with the agreement of record `b` with record `a`."""
    for f in range(len(data.comparators)):
        found[f].level, found[f].chance = _compare_field(data, a, b, f, masks)
    _find_misplaced_names(data, a, b, found)
    _find_swapped_date(data, a, b, found)


@step
def compare_one(data: Comparable, a: int, b: int, f: int, found: Array, masks: Array) -> None:
    """The same for field `f`, and for any field that its value could have been put in."""
    is_name = f in (data.given, data.middle, data.further, data.family)
    is_date = f in (data.month, data.day)
    others = (data.given, data.middle, data.further, data.family)
    for g in others if is_name else (data.month, data.day, -1, -1) if is_date else (f, -1, -1, -1):
        if g >= 0:
            found[g].level, found[g].chance = _compare_field(data, a, b, g, masks)
    if is_name:
        _find_misplaced_names(data, a, b, found)
    if is_date:
        _find_swapped_date(data, a, b, found)


@inline
def _find_swapped_date(data: Comparable, a: int, b: int, found: Array) -> None:
    month, day = data.month, data.day
    if day >= 0 and found[day].level == levels.DIFFERENT and _are_swapped(data, a, b, month, day):
        _mark_swap(data, b, found, month, day)


@inline
def _are_swapped(data: Comparable, a: int, b: int, f: int, g: int) -> bool:
    x, y = data.cells[a], data.cells[b]
    return bool(x[f].code == y[g].code and x[g].code == y[f].code)


@inline
def _mark_swap(data: Comparable, b: int, found: Array, f: int, g: int) -> None:
    """The swap is charged to the first field alone."""
    found[f].level, found[f].chance = levels.MISPLACED, data.cells[b, f].share
    found[g].level, found[g].chance = levels.EXACT, data.cells[b, g].share


@step
def _find_misplaced_names(data: Comparable, a: int, b: int, found: Array) -> None:
    given, middle, family = data.given, data.middle, data.family
    if min(given, family) >= 0 and levels.LOOSE <= found[family].level <= levels.DIFFERENT:
        if _are_swapped(data, a, b, given, family):
            _mark_swap(data, b, found, given, family)
            return
        if middle >= 0 and (_is_rotated(data, a, b) or _is_rotated(data, b, a)):
            _mark_swap(data, b, found, given, family)
            found[middle].level = levels.UNKNOWN
            return
    if middle < 0:
        return
    # A maiden name that has become a middle name, or a middle name in use as the first.
    for f in (family, given):
        if f < 0 or not levels.INITIAL <= found[f].level <= levels.DIFFERENT:
            continue
        level, chance = _among_middle_names(data, a, b, f, found)
        if level < found[f].level:
            found[f].level, found[f].chance = level, chance
            if f == given and found[middle].level >= levels.LOOSE:
                found[middle].level = levels.UNKNOWN
            return


@inline
def _among_middle_names(
    data: Comparable, a: int, b: int, f: int, found: Array
) -> tuple[int, float]:
    """Whether one record's name `f`, or its initial, is a middle name that the other lacks."""
    x, y = data.cells[a], data.cells[b]
    for g in (data.middle, data.further):
        if g >= 0 and found[g].level > levels.BOTH_INITIALS:
            if _is_middle_name(data, y[g].code, x[f].code):
                return levels.MISPLACED, max(y[g].share, 0.2 * x[f].share)
            if _is_middle_name(data, x[g].code, y[f].code):
                return levels.MISPLACED, y[f].share
    g = data.middle
    if found[g].level > levels.BOTH_INITIALS and found[g].level != levels.INITIAL:
        if _is_initial(data, y[g].code, x[f].code):
            return levels.MISPLACED_INITIAL, y[g].share
        if _is_initial(data, x[g].code, y[f].code):
            return levels.MISPLACED_INITIAL, x[g].share
    return levels.DIFFERENT, 1.0


@inline
def _is_initial(data: Comparable, initial: int, name: int) -> bool:
    letter, whole = data.vocabulary.values[initial], data.vocabulary.values[name]
    return bool(initial >= 0 and letter.length == 1 and letter.initial == whole.initial)


@inline
def _is_middle_name(data: Comparable, middle: int, name: int) -> bool:
    return has_word(data.vocabulary, middle, name) and data.vocabulary.values[name].length > 1


@inline
def _is_rotated(data: Comparable, a: int, b: int) -> bool:
    """Whether `b` has the name of `a` with the family name first."""
    x, y = data.cells[a], data.cells[b]
    return bool(
        y[data.given].code == x[data.family].code and y[data.middle].code == x[data.given].code >= 0
    )
