"""The part of a table that the model is learned from."""

from dataclasses import dataclass

import numpy as np

from erstwhile.kernels import Array
from erstwhile.linkage.pairs import Pairs, renumbered, touched
from erstwhile.records.encode import Records, mix
from erstwhile.records.fields import Kind


@dataclass(frozen=True)
class Sample:
    """Chosen records, and those paired with them, numbered afresh in the same order."""

    rows: Array
    """The record that each stands for."""
    is_chosen: Array
    pairs: Pairs


def choose_records(records: Records, size: int, among: Array | None = None) -> Array:
    """By a hash of the given name, so that a person's records and rivals come together."""
    ranks = (records.fingerprint >> np.uint64(32)).astype(np.uint32)
    if (given := records.find(Kind.GIVEN)) >= 0:
        field, codes = records.fields[given], records.categories[given]
        hashes = records.vocabulary.values["hash"][field.first_code :][: codes.max() + 2]
        names = (mix(np.ones(1, np.uint64), hashes) >> np.uint64(32)).astype(np.uint32)
        ranks = np.where(codes < 0, ranks, names.take(codes))
    offered = ranks if among is None else ranks[among]
    is_chosen = ranks <= (np.partition(offered, size)[size] if size < len(offered) else np.inf)
    return is_chosen if among is None else is_chosen & among


def draw_sample(is_chosen: Array, pairs: Pairs) -> Sample:
    is_used = is_chosen | touched(len(is_chosen), pairs)
    return Sample(np.flatnonzero(is_used), is_chosen[is_used], renumbered(pairs, is_used))
