"""Identical rows at the same or successive dates, which are linked as one record."""

from collections.abc import Iterable
from typing import NamedTuple
from zlib import crc32

import numpy as np

from erstwhile.kernels import Array, in_threads, kernel
from erstwhile.parts import in_tasks
from erstwhile.records.align import Aligned, Piece
from erstwhile.records.coded import Coded
from erstwhile.records.roles import Role
from erstwhile.records.timeline import ages

_ROWS_AT_ONCE = 500_000
_MOST_BUCKETS = 64
_AGE_BITS = 7


class RowHashes(NamedTuple):
    """What each row says, but for its date. The age is apart, since it grows with the date."""

    hashes: Array
    ages: Array
    """-1 where there is none."""

    @classmethod
    def chained(cls, parts: Iterable["RowHashes"]) -> "RowHashes":
        none = cls(np.zeros(0, np.uint64), np.zeros(0, np.int8))
        return cls(*map(np.concatenate, zip(none, *parts, strict=True)))


def hash_rows(aligned: Aligned) -> RowHashes:
    """A row's hash does not depend on the columns that only other tables have."""

    def of_piece(piece: Piece) -> RowHashes:
        slots = sorted(set(piece.layout.slots) - {Role.AGE})
        if Role.HOUSEHOLD not in slots:  # whose number, at another date, may be another's
            slots = [slot for slot in slots if slot != Role.OBSERVED]
        text = piece.layout.text(piece.span, [*slots, Role.AGE])
        hashes = np.zeros(len(text), np.uint64)
        for slot in slots:
            own = text[slot].hash(crc32(slot.encode())).to_numpy()
            hashes += own * text[slot].is_not_null().to_numpy() if text[slot].has_nulls() else own
        age = Coded.of(text[Role.AGE]).map(ages).numbers()
        return RowHashes(hashes, np.fmax(age, -1).astype(np.int8))

    return RowHashes.chained(in_tasks(of_piece, aligned.pieces()))


def first_copies(
    rows: RowHashes, date: Array, times: Array, pinned: Array, once_a_date: bool = False
) -> Array:
    """For each row, the first of its copies.

    `date` is each row's place in `times`. The `pinned` rows stay apart, and so do copies of one
    date if each date holds a person `once_a_date`.
    """
    first = np.arange(len(date), dtype=np.int32)
    buckets = min(len(date) // _ROWS_AT_ONCE + 1, _MOST_BUCKETS)
    bucket = (rows.hashes % np.uint64(buckets)).astype(np.uint8)
    bucket[pinned] = buckets
    low_bits = np.uint64(len(times).bit_length() + _AGE_BITS)

    def find(number: int) -> None:
        own = np.flatnonzero(bucket == number)
        hashes, dates, age = (column.take(own) for column in (rows.hashes, date, rows.ages))
        # The date and age take the place of the hash's last bits, so one sort orders all three.
        key = (dates.astype(np.int64) << _AGE_BITS | age + 1).view(np.uint64)
        key |= hashes >> low_bits << low_bits
        order = np.argsort(key)
        born = np.where(age < 0, np.nan, np.nan_to_num(times).take(dates) - age)
        _mark_copies(hashes[order], dates[order], born[order], own[order], once_a_date, first)

    in_threads(find, range(buckets))
    return first


@kernel
def _mark_copies(
    hashes: Array, dates: Array, born: Array, rows: Array, once_a_date: bool, first: Array
) -> None:
    head, may_follow, last = 0, False, len(rows) - 1
    for i in range(len(rows)):
        is_alone = True
        for other in (i - 1, i + 1):
            if once_a_date and 0 <= other <= last and hashes[other] == hashes[i]:
                is_alone &= dates[other] != dates[i]
        is_as_old = abs(born[i] - born[head]) < 1 or (np.isnan(born[i]) and np.isnan(born[head]))
        is_copy = hashes[i] == hashes[head] and dates[i] - dates[i - 1] <= 1 and is_as_old
        if not (may_follow and is_alone and is_copy):
            head = i
        first[rows[i]], may_follow = rows[head], is_alone
