"""Blocks by MinHash over q-grams: Algorithm 1 of the temporal linkage paper."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl

from erstwhile.baselines.temporal.spelling import Spelling, spell
from erstwhile.kernels import Array, in_threads, inline, kernel, spans, stable_order
from erstwhile.linkage.pairs import Pairs
from erstwhile.records.encode import mix

HASHES = 96
"""How many MinHash functions each list of attributes may use."""
_NO_GRAM = np.uint64(2**64 - 1)


class Meetings(NamedTuple):
    """For kernels: the members of each block, and the blocks of each record."""

    start: Array
    members: Array
    first_block: Array
    blocks: Array


@dataclass(frozen=True)
class Blocks:
    """Block `b` is `members[start[b] : start[b + 1]]`, in ascending order."""

    start: Array
    members: Array
    record_count: int

    def __len__(self) -> int:
        return len(self.start) - 1

    def __getitem__(self, block: int) -> Array:
        return self.members[self.start[block] : self.start[block + 1]]

    def pairs(self) -> Pairs:
        """Each pair of records that share a block, once."""
        counts = self._partners(np.zeros(self.record_count, np.int32))
        earlier = np.empty(counts.sum(), np.int32)
        self._partners(np.zeros(self.record_count, np.int32), earlier)
        return Pairs(earlier, np.repeat(np.arange(self.record_count, dtype=np.int32), counts))

    def reduction_ratio(self) -> float:
        """The share of all pairs that share no block."""
        count = self.record_count
        return 1 - self._partners(np.zeros(count, np.int32)).sum() / max(count * (count - 1) / 2, 1)

    def completeness(self, person: Array) -> float:
        """The share of true pairs that share a block. A negative `person` is not known."""
        sizes = np.bincount(person[person >= 0])
        return self._partners(person).sum() / max((sizes * (sizes - 1) / 2).sum(), 1)

    @cached_property
    def meetings(self) -> Meetings:
        blocks = np.repeat(np.arange(len(self), dtype=np.int32), np.diff(self.start))
        first = np.append(0, np.bincount(self.members, minlength=self.record_count).cumsum())
        return Meetings(self.start, self.members, first, blocks[stable_order(self.members)])

    def _partners(self, group: Array, found: Array | None = None) -> Array:
        counts = np.zeros(self.record_count, np.int64)
        work = np.full((3, self.record_count + 1), -1, np.int32)
        _meet(self.meetings, group, work, counts, np.empty(0, np.int32) if found is None else found)
        return counts


def find_blocks(
    table: pl.DataFrame,
    lists: Sequence[tuple[Sequence[str], float]],
    q: Mapping[str, int],
    max_size: int,
) -> Blocks:
    """The distinct blocks of at least two records and fewer than `max_size`.

    Each of `lists` names some columns, and the Jaccard similarity that their q-grams should reach.
    A similarity of 1 asks for equal values, and needs no MinHash.
    """
    used = {name for names, similarity in lists for name in names if similarity < 1}
    spellings = {name: spell(table.select(name))[0] for name in used}
    shapes = [band_shape(similarity) for _, similarity in lists]

    def band_blocks(task: tuple[int, int]) -> tuple[Array, Array, Array]:
        which, band = task
        names, similarity = lists[which]
        if similarity == 1:
            values = table.select(dict.fromkeys(names).keys())
            has_any = values.select(pl.any_horizontal(pl.all().is_not_null())).to_numpy()
            return _buckets(values.hash_rows().to_numpy(), np.flatnonzero(has_any), max_size)
        keys, (rows, _) = np.zeros(len(table), np.uint64), shapes[which]
        for row in range(rows):
            seed = np.uint64(which * HASHES + band * rows + row + 1)
            least = np.full(len(table), _NO_GRAM)
            for name in names:
                of_value = np.empty(len(spellings[name].numbers), np.uint64)
                _lower(spellings[name], q[name], seed, of_value, least)
            keys = mix(keys, least)
        return _buckets(keys, np.flatnonzero(least != _NO_GRAM), max_size)

    seen, sizes, members = np.empty(0, np.uint64), [np.empty(0, np.int64)], [np.empty(0, np.int32)]
    tasks = [(which, band) for which, (_, bands) in enumerate(shapes) for band in range(bands)]
    for batch in spans(len(tasks), 16):
        size, member, digest = map(
            np.concatenate, zip(*in_threads(band_blocks, tasks[batch]), strict=True)
        )
        is_new = pl.Series(np.append(seen, digest)).is_first_distinct().to_numpy()[len(seen) :]
        seen = np.append(seen, digest[is_new])
        sizes.append(size[is_new])
        members.append(member[np.repeat(is_new, size)])
    return Blocks(np.append(0, np.concatenate(sizes).cumsum()), np.concatenate(members), len(table))


def band_shape(similarity: float) -> tuple[int, int]:
    """The rows and bands whose S-curve is steepest nearest to a Jaccard `similarity`."""
    rows = min(range(HASHES, 0, -1), key=lambda r: abs((HASHES // r) ** (-1 / r) - similarity))
    return rows, HASHES // rows


def _buckets(keys: Array, records: Array, max_size: int) -> tuple[Array, Array, Array]:
    """The size of each bucket kept, their members, and a hash of each one's members."""
    bits = np.uint64(len(keys).bit_length())
    packed = np.sort(keys[records] >> bits << bits | records.astype(np.uint64))
    bucket = packed >> bits
    sizes = np.diff(np.flatnonzero(np.r_[True, bucket[1:] != bucket[:-1], True]))
    is_kept = (sizes > 1) & (sizes < max_size)
    members = (packed ^ bucket << bits)[np.repeat(is_kept, sizes)]
    sizes = sizes[is_kept]
    digests = np.add.reduceat(
        mix(mix(np.ones_like(members), members), ~members), sizes.cumsum() - sizes
    )
    return sizes, members.astype(np.int32), digests


@inline
def _stir(state: np.uint64, letter: int) -> np.uint64:
    state = (state + np.uint64(letter)) * np.uint64(0xBF58476D1CE4E5B9)
    return state ^ state >> np.uint64(31)


@kernel
def _lower(spelling: Spelling, q: int, seed: np.uint64, of_value: Array, least: Array) -> None:
    """Lower each record's `least` to the least hash of its q-grams.

    A value has a mark added at each end. If it is still shorter than `q`, it is one gram.
    """
    salt = _stir(_stir(seed, 0), 0)
    for value in range(len(of_value)):
        start, stop, lowest = spelling.start[value], spelling.start[value + 1], _NO_GRAM
        for first in range(start - 1, max(stop + 2 - q, start)):
            state = salt
            for at in range(first, min(first + q, stop + 1)):
                state = _stir(state, spelling.letters[at] if start <= at < stop else 0)
            lowest = min(lowest, _stir(state, 0))
        of_value[value] = lowest
    for record in range(len(least)):
        if spelling.codes[record, 0] >= 0:
            least[record] = min(least[record], of_value[spelling.codes[record, 0]])


@inline
def neighbours(
    meetings: Meetings, record: int, present: Array, turn: int, last_met: Array, met: Array
) -> int:
    """List in `met` those that share a block with `record` and are not negative in `present`.

    `turn` must be new to `last_met`, and `met` needs a place to spare. Returns how many there are.
    """
    count = 0
    start, members, first_block, blocks = meetings
    for block in blocks[first_block[record] : first_block[record + 1]]:
        for other in members[start[block] : start[block + 1]]:
            met[count] = other
            count += (present[other] >= 0) & (last_met[other] != turn)
            last_met[other] = turn
    return count


@kernel
def _meet(meetings: Meetings, group: Array, work: Array, counts: Array, found: Array) -> None:
    """Count the earlier records of its `group` that each record meets, and list any that fit."""
    passed, last_met, met, total = work[0], work[1], work[2], 0
    for record in range(len(counts)):
        for other in met[: neighbours(meetings, record, passed, record, last_met, met)]:
            if passed[other] == group[record]:
                counts[record] += 1
                if total < len(found):
                    found[total] = other
                total += 1
        passed[record] = group[record]
