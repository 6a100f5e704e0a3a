"""The part of a table that the model is learned from."""

from dataclasses import dataclass

import numpy as np

from erstwhile.candidates.pairs import Pairs
from erstwhile.kernels import Array
from erstwhile.records.encode import Records, mix
from erstwhile.records.fields import Kind

_SAMPLE_SIZE = 40_000


@dataclass(frozen=True)
class Sample:
    """Chosen records, and those paired with them, numbered afresh in the same order."""

    rows: Array
    """The record that each stands for."""
    is_chosen: Array
    pairs: Pairs

    def people(self, person: Array) -> Array:
        """The table's people, each known by their first record in the sample."""
        _, first, number = np.unique(person[self.rows], return_index=True, return_inverse=True)
        return first.astype(np.int32)[number]


def choose_records(records: Records) -> Array:
    """By a hash of the given name, so that a person's records and rivals come together."""
    hashes = records.fingerprint
    if (given := records.find(Kind.GIVEN)) >= 0:
        names = mix(np.ones(1, np.uint64), records.vocabulary.values["hash"])
        hashes = np.where(records.codes[given] < 0, hashes, names[records.codes[given]])
    ranks = hashes >> np.uint64(32)
    size = min(_SAMPLE_SIZE, len(records) - 1)
    return ranks <= np.partition(ranks, size)[size]


def draw_sample(is_chosen: Array, pairs: Pairs) -> Sample:
    is_used = is_chosen.copy()
    is_used[pairs.earlier] = is_used[pairs.later] = True
    number = np.cumsum(is_used, dtype=np.int32) - 1
    renumbered = Pairs(number[pairs.earlier], number[pairs.later])
    return Sample(np.flatnonzero(is_used), is_chosen[is_used], renumbered)
