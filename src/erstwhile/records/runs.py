"""Long runs of one row through large snapshots, of which only the two ends need linking."""

from dataclasses import replace

import numpy as np
import polars as pl

from erstwhile.kernels import Array, in_threads, kernel
from erstwhile.parts import in_tasks
from erstwhile.records.align import Aligned, Piece
from erstwhile.records.coded import Coded, ranks
from erstwhile.records.roles import Role
from erstwhile.records.timeline import ages, coded_years

_LEAST_SAVING = 0.4
_MOST_DATES = 1_000
_ROWS_AT_ONCE = 500_000


def without_runs(aligned: Aligned, day_first: bool | None, pinned: pl.Series) -> Aligned:
    """Leave out each row that is the same at the dates before and after, but for its age.

    Rows that are the same within one date may be different people, so they all stay, as do those
    whose ids are `pinned`.
    """
    if Role.OBSERVED not in aligned.slots():
        return aligned
    observed = coded_years(aligned, day_first)
    years = observed.values.to_numpy()
    if len(years) > _MOST_DATES:
        return aligned
    date = ranks(years).astype(np.int16).take(observed.index)
    del observed
    years = np.unique(years)
    sizes = np.bincount(date, minlength=len(years))
    if np.minimum(sizes[1:-1], np.minimum(sizes[:-2], sizes[2:])).sum() < _LEAST_SAVING * len(date):
        return aligned

    slots = [slot for slot in aligned.slots() if slot not in (Role.OBSERVED, Role.AGE)]

    def describe(piece: Piece) -> tuple[Array, Array]:
        text = piece.layout.text(piece.span, [*slots, Role.AGE])
        hashes = text.drop(Role.AGE).hash_rows().to_numpy().copy()
        if len(pinned):
            rows = piece.layout.ids(piece.span).is_in(pinned.implode()).arg_true().to_numpy()
            hashes[rows] ^= (rows + piece.rows.start + 1).astype(np.uint64) << np.uint64(16)
        age = Coded.of(text[Role.AGE]).map(ages).numbers()
        return hashes, np.fmax(age, -100).astype(np.int8)

    hashes, age = map(np.concatenate, zip(*in_tasks(describe, aligned.pieces()), strict=True))
    first = np.arange(len(date), dtype=np.int32)
    buckets = min(len(date) // _ROWS_AT_ONCE + 1, 64)
    bucket = (hashes % np.uint64(buckets)).astype(np.uint8)

    def find(number: int) -> None:
        rows = np.flatnonzero(bucket == number)
        # A row's date takes the place of the last bits of its hash, so that one sort orders both.
        key = hashes[rows] >> np.uint64(10) << np.uint64(10) | date[rows].astype(np.uint64)
        order = np.argsort(key)
        rows = rows[order]
        _mark_runs(key[order], years.take(date[rows]) - age[rows], age[rows] < 0, rows, first)

    in_threads(find, range(buckets))
    is_kept = first == np.arange(len(first), dtype=np.int32)
    if np.count_nonzero(is_kept) > (1 - _LEAST_SAVING) * len(first):
        return aligned
    stand_in = (np.cumsum(is_kept, dtype=np.int32) - 1).take(first)
    return replace(aligned, stand_in=stand_in, is_kept=is_kept)


@kernel
def _mark_runs(key: Array, born: Array, is_ageless: Array, rows: Array, first: Array) -> None:
    """Give each row within a run the run's first row."""
    start = 0
    while start < len(key):
        stop, has_rivals = start + 1, False
        while stop < len(key) and key[stop] >> 10 == key[start] >> 10:
            has_rivals |= key[stop] == key[stop - 1]
            stop += 1
        head = start
        for i in range(start + 1, start if has_rivals else stop):
            is_as_old = is_ageless[i] if is_ageless[head] else abs(born[i] - born[head]) < 1
            if key[i] - key[i - 1] != 1 or not is_as_old:
                head = i
            elif i - 1 > head:
                first[rows[i - 1]] = rows[head]
        start = stop
