"""The expectation step: how likely each step from a person to a record is, and what it shows."""

from typing import NamedTuple

import numpy as np

from erstwhile.compare import levels
from erstwhile.compare.pairs import Comparable
from erstwhile.default import parameters
from erstwhile.default.evidence import EVIDENCE, Scratch, observe, observe_pair, scratch
from erstwhile.default.profile import add, clear
from erstwhile.default.scorer import (
    JUNCTION,
    Scorer,
    calibrated,
    field_odds,
    likelihoods,
    raw_weight,
)
from erstwhile.kernels import Array, in_threads, int32, kernel, spans, stable_order
from erstwhile.linkage.components import successive
from erstwhile.linkage.pairs import Pairs, distinct_pairs

SUREST = 25.0
_MESSAGE_ROUNDS = 6
_STEPS_A_TASK = 20_000
WEIGHT, RAW, COPIED, RELATIVE = range(4)
"""The columns that `weigh_steps` gives."""


class Steps(NamedTuple):
    """Each way in which a record might continue a person, whose last record so far is `last`."""

    last: Array
    record: Array
    """The same as `last`, for the step between its copies."""
    competes: Array
    """Whether it needs the place after `last`. It does not if it could go between two records."""
    evidence: Array
    junction: Array

    def where(self, chosen: Array | slice) -> "Steps":
        if isinstance(chosen, slice):
            return Steps(*(column[chosen] for column in self))
        return Steps(*(column.take(chosen, axis=0) for column in self))


class Counts(NamedTuple):
    """Expected counts over the steps. A last axis of two is the changes and then the rest."""

    error: Array
    """By pairing, field and context."""
    drift: Array
    """By field and context."""
    support: Array
    """By field and support."""
    levels: Array
    """By pairing, field, state and level, among values that did not change."""
    shared: Array
    """By field and state: the relatives who shared the value, and who did not."""


def find_steps(data: Comparable, scorer: Scorer, pairs: Pairs, people: Array) -> Steps:
    """The steps that the `pairs` and the links of the `people` suggest, and those of copies."""
    seen, order = scorer.sightings, stable_order(people)
    following, links = np.full(len(people), -1, np.int32), Pairs(*successive(people))
    following[links.earlier] = links.later
    earlier, record = (np.append(*ends) for ends in zip(pairs, links, strict=True))
    members = people[order].astype(np.int64) << 32 | order
    place = np.searchsorted(members, people[earlier].astype(np.int64) << 32 | record) - 1
    record, place = distinct_pairs(record, place)
    copied = np.flatnonzero(seen["rows"] > 1).astype(np.int32)
    last, record = np.append(order[place], copied), np.append(record, copied)

    occasion = np.append(seen["date"].astype(np.int64) << 8 | seen["source"], -1)
    before, own, after = occasion[last], occasion[record], occasion[following[last]]
    competes = (before != own) & ((after == own) | (after < 0))
    evidence = np.zeros((len(last), len(scorer.fields)), EVIDENCE)
    steps = Steps(last, record, competes, evidence, np.zeros(len(last), JUNCTION))

    def look(part: slice) -> None:
        _observe_steps(
            data, scorer, steps.where(part), people, following, scratch(len(scorer.fields))
        )

    in_threads(look, spans(len(last), _STEPS_A_TASK // 4))
    return steps


@kernel
def _observe_steps(
    data: Comparable, scorer: Scorer, steps: Steps, people: Array, following: Array, work: Scratch
) -> None:
    """The steps come in order of person and then of `last`, so each profile is built once."""
    history, alone, reached = work.profiles[0], work.profiles[1], int32(-1)
    for i in range(len(steps.last)):
        last, record = steps.last[i], steps.record[i]
        if people[last] == last or last == record:
            observe_pair(data, scorer, last, record, work)
        else:
            if reached < 0 or people[reached] != people[last]:
                clear(history)
                reached = people[last]
                add(data, scorer.year, history, reached, int32(scorer.sightings[reached].rows))
            while reached != last:
                reached = following[reached]
                add(data, scorer.year, history, reached, int32(scorer.sightings[reached].rows))
            clear(alone)
            add(data, scorer.year, alone, record, int32(scorer.sightings[record].rows))
            observe(data, scorer, history, alone, last, record, work)
        steps.junction[i] = work.junction[0]
        for f in range(len(work.evidence)):
            steps.evidence[i, f] = work.evidence[f]


def weigh_steps(scorer: Scorer, steps: Steps) -> Array:
    """Rows of the weight, the same unchecked, a whole copy's part in it, and relatives' odds."""
    odds = np.empty((len(steps.last), 4))
    in_threads(
        lambda part: _weigh_steps(scorer, steps.where(part), odds[part]),
        spans(len(odds), _STEPS_A_TASK),
    )
    return odds


@kernel
def _weigh_steps(scorer: Scorer, steps: Steps, odds: Array) -> None:
    for i in range(len(odds)):
        same, copied, relative = likelihoods(scorer, steps.evidence[i], steps.junction[i])
        odds[i, RAW] = raw_weight(same, copied, relative)
        odds[i, WEIGHT] = calibrated(scorer, steps.junction[i], odds[i, RAW])
        odds[i, COPIED], odds[i, RELATIVE] = copied / (same + copied + 1e-300), relative


def link_chances(steps: Steps, weight: Array, records: int) -> Array:
    """Belief propagation: a record continues one person, and one record continues a person."""
    odds = np.exp(np.minimum(weight, SUREST))
    is_copy = steps.last == steps.record
    chances, backward = np.empty(len(odds)), np.zeros(len(odds))
    _propagate(steps, odds * ~is_copy, chances, backward, np.zeros((2, records)))
    return np.where(is_copy, odds / (1 + odds), chances)


@kernel
def _propagate(steps: Steps, odds: Array, forward: Array, backward: Array, totals: Array) -> None:
    leaving, entering = totals[0], totals[1]
    for _ in range(_MESSAGE_ROUNDS):
        entering[:] = 0
        for i in range(len(odds)):
            rivals = leaving[steps.last[i]] - backward[i] if steps.competes[i] else 0
            forward[i] = odds[i] / (1 + max(rivals, 0))
            entering[steps.record[i]] += forward[i]
        leaving[:] = 0
        for i in range(len(odds)):
            backward[i] = odds[i] / (1 + max(entering[steps.record[i]] - forward[i], 0))
            leaving[steps.last[i]] += backward[i] * steps.competes[i]
    for i in range(len(odds)):
        forward[i] /= 1 + entering[steps.record[i]]


def expected_counts(
    scorer: Scorer, steps: Steps, weight: Array, same: Array, relative: Array
) -> Counts:
    """Each step has a `weight`, and counts for `same` links and `relative` pairs of relatives."""

    def count(part: slice) -> Counts:
        fields = len(scorer.fields)
        counts = Counts(
            np.zeros((*scorer.error.shape, 2)),
            np.zeros((fields, len(parameters.CONTEXTS), 2)),
            np.zeros((fields, len(parameters.SUPPORTS), 2)),
            np.zeros(scorer.m.shape),
            np.zeros((fields, len(parameters.STATES), 2)),
        )
        _count(scorer, steps.where(part), weight[part], same[part], relative[part], counts)
        return counts

    parts = in_threads(count, spans(len(same), _STEPS_A_TASK) or [slice(0, 0)])
    return Counts(*(np.sum(column, axis=0) for column in zip(*parts, strict=True)))


@kernel
def _count(
    scorer: Scorer, steps: Steps, weight: Array, same: Array, relative: Array, counts: Counts
) -> None:
    """Each factor of the odds of change gets the two sides of its score equation."""
    for i in range(len(same)):
        evidence, junction = steps.evidence[i], steps.junction[i]
        for f in range(len(evidence) if max(same[i], relative[i]) > 1e-3 else 0):
            level, state, context = evidence[f].level, evidence[f].state, evidence[f].context
            if level == levels.UNKNOWN:
                continue
            kept, change, discount = field_odds(scorer, evidence, junction, f)
            changed = change / (kept + change)
            # A field is learned from the steps that the other fields alone make likely.
            doubt = np.exp(-weight[i]) * discount * (kept + change) / (1 + change)
            shown = same[i] / (1 + doubt) ** 2
            error = scorer.error[junction.pairing, f, context]
            by_error = error / (error + scorer.fields[f].drift[context] * junction.gap)
            for side, count in enumerate((changed, (1 - changed) * change)):
                count *= shown / (1 + change)
                counts.error[junction.pairing, f, context, side] += count * by_error
                counts.drift[f, context, side] += count * (1 - by_error)
                counts.support[f, junction.support, side] += count
            counts.levels[junction.pairing, f, state, level] += shown * (1 - changed)
            shared = scorer.fields[f].shared[state]
            shared = shared * kept / (shared * kept + 1 - shared)
            counts.shared[f, state, 0] += relative[i] * shared
            counts.shared[f, state, 1] += relative[i] * (1 - shared)
