"""Runs of one row through large snapshots, each of which is linked as one record."""

from dataclasses import replace

import numpy as np
import polars as pl

from erstwhile.kernels import Array, in_threads, kernel
from erstwhile.parts import in_tasks
from erstwhile.records.align import Aligned, Piece
from erstwhile.records.coded import Coded, ranks
from erstwhile.records.roles import Role
from erstwhile.records.timeline import ages, coded_years

_LEAST_SAVING = 0.45
_MOST_DATES = 400
_ROWS_AT_ONCE = 500_000


def without_runs(aligned: Aligned, day_first: bool | None, pinned: pl.Series) -> Aligned:
    """Leave out each row that repeats one of the date before, but for its age.

    Rows that are the same within one date may be different people, so they all stay, as do those
    whose ids are `pinned`.
    """
    if Role.OBSERVED not in aligned.slots():
        return aligned
    observed = aligned.coded(Role.OBSERVED)
    written, years = observed.values, coded_years(aligned, observed, day_first).values.to_numpy()
    if len(years) > _MOST_DATES:
        return aligned
    date = ranks(years).astype(np.int16).take(observed.index)
    last_date = observed.index.astype(np.int16)
    del observed
    years = np.unique(years)
    sizes = np.bincount(date, minlength=len(years))
    if np.minimum(sizes[1:], sizes[:-1]).sum() < _LEAST_SAVING * len(date):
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
        born = years.take(date[rows]) - age[rows]
        _mark_runs(key[order], born, age[rows] < 0, rows, first, last_date)

    in_threads(find, range(buckets))
    is_kept = first == np.arange(len(first), dtype=np.int32)
    if np.count_nonzero(is_kept) > (1 - _LEAST_SAVING) * len(first):
        return aligned
    stand_in = (np.cumsum(is_kept, dtype=np.int32) - 1).take(first)
    until = Coded(last_date[is_kept].astype(np.int32), written)
    return replace(aligned, stand_in=stand_in, is_kept=is_kept, until=until)


@kernel
def _mark_runs(
    key: Array, born: Array, is_ageless: Array, rows: Array, first: Array, last_date: Array
) -> None:
    """Give each row of a run its first row, and that row the last one's date."""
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
            else:
                first[rows[i]], last_date[rows[head]] = rows[head], last_date[rows[i]]
        start = stop
