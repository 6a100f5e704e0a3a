"""Records that repeat an earlier one unchanged, as most rows of a snapshot do."""

from dataclasses import dataclass

import numpy as np

from erstwhile.kernels import Array, kernel, stable_order
from erstwhile.linkage.pairs import Pairs
from erstwhile.records.encode import Records, mix_one
from erstwhile.records.fields import YEAR_STEPS, Kind

_LONGEST_RUN = 60


@dataclass(frozen=True)
class Repeats:
    following: Array
    """The record that repeats each one at a later date, or -1. Only a run's first is searched."""
    searched: Array
    """The records that repeat no other."""
    surplus: Array
    """Rows of (record, twin, twin): one that is not compared, and two like it that stand in."""

    def pairs(self) -> Pairs:
        repeated = np.flatnonzero(self.following >= 0).astype(np.int32)
        return Pairs(repeated, self.following[repeated])


def find_repeats(records: Records, wave: Array) -> Repeats:
    year = records.find(Kind.YEAR)
    hashes = np.zeros(len(records), np.uint64)
    for f in range(len(records.fields)):
        if f != year:
            _mix_in(hashes, records.codes[f])
    order = stable_order((hashes >> np.uint64(33)).astype(np.int32))
    hashes = hashes[order]
    # Only the records that share their hash need a closer look.
    is_same = hashes[1:] == hashes[:-1]
    is_shared = np.append(False, is_same) | np.append(is_same, False)
    is_shared[0] = True
    hashes, order = hashes[is_shared], order[is_shared]
    born = records.codes[year] if year >= 0 else np.zeros(len(records), np.int32)
    born, wave = born[order], wave[order]
    continues = np.append(False, (hashes[1:] == hashes[:-1]) & (np.abs(np.diff(born)) < YEAR_STEPS))
    run = np.cumsum(~continues) - 1
    start = np.flatnonzero(~continues)[run]
    place, length = np.arange(len(run)) - start, np.bincount(run)[run]

    is_surplus = (place >= _LONGEST_RUN // 2) & (length - place > _LONGEST_RUN // 2)
    twins = np.stack([start, start + length - 1], axis=1)
    # Identical records of one wave may be rivals, so each of them is searched.
    has_rivals = np.bincount(run, continues & (wave == np.roll(wave, 1)))[run] > 0
    # A removed row stays in later snapshots, where it says nothing of its person's life then.
    is_removed = records.is_removed()[order]
    is_stale = continues & ~has_rivals & is_removed & np.roll(is_removed, 1)
    twins[is_stale] = np.maximum.accumulate(np.where(is_stale, 0, np.arange(len(run))))[
        is_stale, None
    ]
    is_surplus = np.where(is_removed & ~has_rivals, is_stale, is_surplus)
    surplus = np.column_stack([order[is_surplus], order[twins[is_surplus]]])
    order, repeats = order[~is_surplus], (continues & ~has_rivals)[~is_surplus]
    following = np.full(len(records), -1, np.int32)
    following[order[:-1][repeats[1:]]] = order[repeats]
    is_searched = np.ones(len(records), bool)
    is_searched[order[repeats]] = is_searched[surplus[:, 0]] = False
    return Repeats(following, np.flatnonzero(is_searched).astype(np.int32), surplus)


@kernel
def _mix_in(hashes: Array, codes: Array) -> None:
    for record, code in enumerate(codes):
        hashes[record] = mix_one(hashes[record], code)


@kernel
def bring_up_to_date(pairs: Array, following: Array) -> None:
    """Replace the earlier record of each row by its last repeat before the later one."""
    for pair in pairs:
        while 0 <= following[pair[0]] < pair[1]:
            pair[0] = following[pair[0]]
