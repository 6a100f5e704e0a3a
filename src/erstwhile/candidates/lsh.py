"""Blocks by MinHash over q-grams: Algorithm 1 of the temporal linkage paper."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np
import polars as pl

from erstwhile.candidates.pairs import Pairs
from erstwhile.kernels import Array, in_threads, inline, kernel, spans, stable_order
from erstwhile.records.encode import mix
from erstwhile.records.spelling import Spelling, spell

HASHES = 96
"""How many MinHash functions each list of attributes may use."""
_NO_GRAM = np.uint64(2**64 - 1)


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
    def _places(self) -> tuple[Array, Array]:
        """The blocks of each record, one record after another, and where each one's begin."""
        blocks = np.repeat(np.arange(len(self), dtype=np.int32), np.diff(self.start))
        counts = np.bincount(self.members, minlength=self.record_count)
        return blocks[stable_order(self.members)], np.append(0, counts.cumsum())

    def _partners(self, group: Array, found: Array | None = None) -> Array:
        counts = np.zeros(self.record_count, np.int64)
        last_met = np.full(self.record_count, -1, np.int32)
        found = np.empty(0, np.int32) if found is None else found
        _meet(self.start, self.members, *self._places, group, last_met, counts, found)
        return counts


def find_blocks(
    table: pl.DataFrame,
    lists: Sequence[Sequence[str]],
    q: Mapping[str, int],
    similarity: float,
    max_size: int,
) -> Blocks:
    """The distinct blocks of at least two records and fewer than `max_size`."""
    spellings = {name: spell(table.select(name))[0] for names in lists for name in names}
    rows, bands = band_shape(similarity)

    def band_blocks(task: tuple[int, int]) -> tuple[Array, Array, Array]:
        which, band = task
        keys = np.zeros(len(table), np.uint64)
        for row in range(rows):
            seed = np.uint64(which * HASHES + band * rows + row + 1)
            least = np.full(len(table), _NO_GRAM)
            for name in lists[which]:
                of_value = np.empty(len(spellings[name].numbers), np.uint64)
                _lower(spellings[name], q[name], seed, of_value, least)
            keys = mix(keys, least)
        return _buckets(keys, np.flatnonzero(least != _NO_GRAM), max_size)

    seen, sizes, members = np.empty(0, np.uint64), [np.empty(0, np.int64)], [np.empty(0, np.int32)]
    tasks = list(product(range(len(lists)), range(bands)))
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
    rows = min(range(1, HASHES + 1), key=lambda r: abs((HASHES // r) ** (-1 / r) - similarity))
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
    """Lower each record's `least` to the least hash of its q-grams. A shorter value is one gram."""
    salt = _stir(_stir(seed, 0), 0)
    for value in range(len(of_value)):
        word, lowest = spelling.letters[spelling.start[value] : spelling.start[value + 1]], _NO_GRAM
        for at in range(max(len(word) - q, 0) + 1):
            state = salt
            for letter in word[at : at + q]:
                state = _stir(state, letter)
            lowest = min(lowest, _stir(state, 0))
        of_value[value] = lowest
    for record in range(len(least)):
        if spelling.codes[record, 0] >= 0:
            least[record] = min(least[record], of_value[spelling.codes[record, 0]])


@kernel
def _meet(
    start: Array,
    members: Array,
    blocks: Array,
    first_block: Array,
    group: Array,
    last_met: Array,
    counts: Array,
    found: Array,
) -> None:
    """Count the earlier records of its `group` that each record meets, and list any that fit."""
    total = 0
    for record in range(len(counts)):
        for block in blocks[first_block[record] : first_block[record + 1]]:
            for other in members[start[block] : start[block + 1]]:
                if other == record:
                    break
                if last_met[other] != record and group[other] == group[record] >= 0:
                    last_met[other] = record
                    counts[record] += 1
                    if total < len(found):
                        found[total] = other
                    total += 1
