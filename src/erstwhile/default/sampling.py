"""The sample that a model is learned from."""

from typing import NamedTuple

import numpy as np

from erstwhile.default import constants
from erstwhile.default.model import Model
from erstwhile.default.weighing import Weighed, weigh_pairs
from erstwhile.kernels import Array
from erstwhile.linkage.constraints import Constraints
from erstwhile.linkage.pairs import Pairs, distinct_pairs, joined, renumbered, touched
from erstwhile.records.encode import Records, mix
from erstwhile.records.fields import Kind


class Sample(NamedTuple):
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


def draw_sample(model: Model, is_chosen: Array, near: Pairs, constraints: Constraints) -> Sample:
    """With those of the `near` pairs that could be one person, or relatives."""
    weight, relative = weigh_pairs(*model.view_pairs(near))
    may_be_one = weight > constants.NEGLIGIBLE
    if constraints.rule:
        # Those that are plainly two people stay, as examples of relatives.
        is_likely = weight > constants.WORTH_MERGING + 1
        is_flagged = np.flatnonzero(is_likely)[constraints.rule(near.where(is_likely))]
        may_be_one[is_flagged], relative[is_flagged] = False, 0
    best = Weighed(near, weight).best(may_be_one | (relative > constants.LEAST_RELATIVE))
    pairs = distinct_pairs(*joined([best.pairs, constraints.decided()]))
    is_used = is_chosen | touched(len(is_chosen), pairs)
    return Sample(np.flatnonzero(is_used), is_chosen[is_used], renumbered(pairs, is_used))
