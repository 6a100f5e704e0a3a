"""The orders in which pairs are offered, and what a random sample's answers show."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from erstwhile.linkage.components import successive
from erstwhile.linkage.pairs import Pairs
from erstwhile.records.encode import mix
from erstwhile.register.state import State
from erstwhile.register.store import Database

QUEUES = ("doubtful", "links", "sample")
_LEAST_DOUBT = 0.001
_Z = 1.96


class Estimate(NamedTuple):
    """The share of links that are wrong, with Wilson's 95% interval."""

    answered: int
    wrong: int
    low: float
    high: float


def next_pair(
    state: State, queue: str, seed: int, skipped: Sequence[tuple[int, int]]
) -> tuple[list[int], int]:
    """The numbers of the next two records, if any, and how many pairs are waiting."""
    linkage, index = state.linkage, state.index
    if queue == "doubtful":
        doubt = np.minimum(linkage.pair_score, 1 - linkage.pair_score)
        pairs, rank = linkage.pairs.where(doubt >= _LEAST_DOUBT), -doubt[doubt >= _LEAST_DOUBT]
    else:
        pairs = Pairs(*successive(linkage.person))
        rank = index.numbers[linkage.person[pairs.later]]
    numbers = pairs.among(index.numbers)
    if queue == "sample":
        rank = mix(
            mix(mix(np.full(1, seed, np.uint64), numbers.earlier), numbers.later), np.ones(1)
        )
    passed = Pairs(*np.array(skipped, np.int64).reshape(-1, 2).T)
    is_open = (state.constraints().verdicts(pairs) == 0) & ~np.isin(
        numbers.packed(), passed.packed()
    )
    waiting = np.flatnonzero(is_open)
    if not len(waiting):
        return [], 0
    first = waiting[rank[waiting].argmin()]
    return [int(ends[first]) for ends in numbers], len(waiting)


def sample_estimate(db: Database, seed: int) -> Estimate | None:
    query = "SELECT count(*), total(NOT same) FROM decisions WHERE sample = ?"
    answered, wrong = db.execute(query, (seed,)).fetchone()
    if not answered:
        return None
    middle = (wrong + _Z**2 / 2) / (answered + _Z**2)
    reach = _Z * np.sqrt(wrong * (1 - wrong / answered) + _Z**2 / 4) / (answered + _Z**2)
    return Estimate(answered, int(wrong), max(middle - reach, 0), min(middle + reach, 1))
