"""The expectation step: how likely each step from a history to a record is, and what it shows."""

from typing import NamedTuple

import numpy as np

from erstwhile.compare import levels
from erstwhile.compare.pairs import Comparable
from erstwhile.default import score
from erstwhile.default.model import PARENT_STATES
from erstwhile.default.score import EVIDENCE, Scorer, Scratch
from erstwhile.kernels import Array, in_threads, kernel, spans
from erstwhile.linkage.components import previous_records
from erstwhile.linkage.pairs import Pairs, distinct_pairs

SUREST = 1e11
_MESSAGE_ROUNDS = 6
_STEPS_A_TASK = 25_000


class Steps(NamedTuple):
    """Each way in which a record might continue a person, whose last record so far is `last`."""

    last: Array
    record: Array
    evidence: Array
    history_odds: Array
    competes: Array
    """Whether it needs the place after `last`. It does not if it could go between two records."""

    def where(self, chosen: Array | slice) -> "Steps":
        if isinstance(chosen, slice):
            return Steps(*(column[chosen] for column in self))
        return Steps(*(column.take(chosen, axis=0) for column in self))


class Counts(NamedTuple):
    """Expected counts over the steps."""

    change: Array
    """By support, gap, field and context: the values that stayed, and that changed."""
    slips: Array
    """By field, parent state and level, among values that did not change."""
    kin: Array
    """By field and parent state: relatives compared, and those that shared the value."""
    kin_pairs: Array
    """Shaped as `Turnover.kin`."""


class Expectation(NamedTuple):
    """One expectation step over a sample."""

    steps: Steps
    odds: Array
    chances: Array
    counts: Counts
    is_chosen: Array
    """Marks the records whose steps are counted."""
    is_first: Array
    """Marks those of them that begin a person."""


def find_steps(
    data: Comparable, scorer: Scorer, pairs: Pairs, people: Array, sample: Array
) -> Steps:
    previous = previous_records(people)
    following = np.full(len(people), len(people), np.int32)
    linked = np.flatnonzero(previous >= 0).astype(np.int32)
    following[previous[linked]] = linked
    last, record = np.append(pairs.earlier, previous[linked]), np.append(pairs.later, linked)
    near = sample[last] | sample[record]
    last, record = last[near], record[near]
    while len(behind := np.flatnonzero(following[last] < record)):
        last[behind] = following[last[behind]]
    steps = observe_steps(data, scorer, distinct_pairs(last, record), previous)
    wave = np.append(scorer.sightings["wave"], -1)
    before, own, after = wave[steps.last], wave[steps.record], wave[following[steps.last]]
    return steps._replace(competes=(before != own) & ((after == own) | (after < 0)))


def observe_steps(data: Comparable, scorer: Scorer, pairs: Pairs, previous: Array) -> Steps:
    """The step from each pair's earlier record, and those `previous` to it, to the later."""
    last, record = pairs
    fields = len(scorer.weights)
    steps = Steps(
        last,
        record,
        np.zeros((len(last), fields), EVIDENCE),
        np.empty(len(last)),
        np.ones(len(last), bool),
    )

    def observe(part: slice) -> None:
        history = np.empty(scorer.history, np.int32)
        _observe_steps(data, scorer, steps.where(part), previous, history, score.scratch(fields))

    in_threads(observe, spans(len(last), _STEPS_A_TASK // 4))
    return steps


@kernel
def _observe_steps(
    data: Comparable, scorer: Scorer, steps: Steps, previous: Array, history: Array, work: Scratch
) -> None:
    for i in range(len(steps.last)):
        start, member = len(history), steps.last[i]
        while start and member >= 0:
            start -= 1
            history[start], member = member, previous[member]
        score.observe(data, scorer, history[start:], steps.record[i], work, steps.evidence[i])
        steps.history_odds[i] = score.history_odds(scorer, history[start:], steps.record[i])


def step_odds(scorer: Scorer, steps: Steps) -> Array:
    """Rows of the odds of a link, of a relative and of a namesake."""
    odds = np.empty((len(steps.last), 3))
    in_threads(
        lambda part: _step_odds(scorer, steps.where(part), odds[part]),
        spans(len(odds), _STEPS_A_TASK),
    )
    return odds


@kernel
def _step_odds(scorer: Scorer, steps: Steps, odds: Array) -> None:
    for i in range(len(odds)):
        last, record = steps.last[i], steps.record[i]
        same, relative, namesake = score.odds(scorer, steps.evidence[i], last, record)
        prior = score.prior_odds(scorer, last, record) * steps.history_odds[i]
        odds[i, 0] = min(prior * same / (1 + relative + namesake), SUREST)
        odds[i, 1], odds[i, 2] = relative, namesake


def link_chances(scorer: Scorer, steps: Steps, odds: Array) -> Array:
    """Belief propagation: a record continues one person, and one record continues a person."""
    chances, backward = np.empty(len(odds)), np.zeros(len(odds))
    _propagate(steps, odds, chances, backward, np.zeros((2, len(scorer.sightings))))
    return chances


@kernel
def _propagate(steps: Steps, odds: Array, forward: Array, backward: Array, totals: Array) -> None:
    leaving, entering = totals[0], totals[1]
    for _ in range(_MESSAGE_ROUNDS):
        for record in steps.record:
            entering[record] = 0
        for i in range(len(odds)):
            last, record = steps.last[i], steps.record[i]
            rivals = leaving[last] - backward[i] if steps.competes[i] else 0
            forward[i] = odds[i, 0] / (1 + max(rivals, 0))
            entering[record] += forward[i]
        for last in steps.last:
            leaving[last] = 0
        for i in range(len(odds)):
            backward[i] = odds[i, 0] / (1 + max(entering[steps.record[i]] - forward[i], 0))
            leaving[steps.last[i]] += backward[i] * steps.competes[i]
    for i in range(len(odds)):
        forward[i] /= 1 + entering[steps.record[i]]


def expected_counts(
    scorer: Scorer, steps: Steps, odds: Array, chances: Array, sample: Array
) -> Counts:
    def count(part: slice) -> Counts:
        fields = len(scorer.weights)
        counts = Counts(
            np.zeros((*scorer.change.shape, 2)),
            np.zeros((fields, len(PARENT_STATES), levels.UNKNOWN)),
            np.zeros((fields, len(PARENT_STATES), 2)),
            np.zeros((2, 2)),
        )
        _count(scorer, steps.where(part), odds[part], chances[part], sample, counts)
        return counts

    parts = in_threads(count, spans(len(odds), _STEPS_A_TASK) or [slice(0, 0)])
    return Counts(*(np.sum(column, axis=0) for column in zip(*parts, strict=True)))


@kernel
def _count(
    scorer: Scorer, steps: Steps, odds: Array, chances: Array, sample: Array, counts: Counts
) -> None:
    for i in range(len(odds)):
        last, record, evidence = steps.last[i], steps.record[i], steps.evidence[i]
        if not sample[record]:
            continue
        # Rivals for one person do not make a near-certain match a relative instead.
        apart = min(1 - chances[i], 1 / (1 + odds[i, 0])) / (1 + odds[i, 1] + odds[i, 2])
        same, relative = chances[i], apart * odds[i, 1]
        within = int(score.leaving(scorer, last, record) == scorer.sightings[record].wave)
        counts.kin_pairs[0, within] += relative
        counts.kin_pairs[1, within] += apart * odds[i, 2]
        if max(same, relative) < 1e-3:
            continue
        situation = score.situation(scorer, last, record)
        change, cells = scorer.change[situation], counts.change[situation]
        for f in range(len(evidence)):
            level, context = evidence[f].level, evidence[f].context
            if level == levels.UNKNOWN:
                continue
            kept, changes = score.kept_odds(scorer, evidence, f), change[f, context]
            changed = changes / ((1 - changes) * kept + changes)
            cells[f, context, 0] += same * (1 - changed)
            cells[f, context, 1] += same * changed
            state = evidence[f].state
            shares = scorer.weights[f].kin[state]
            counts.slips[f, state, level] += same * (1 - changed)
            counts.kin[f, state, 0] += relative
            counts.kin[f, state, 1] += relative * shares * kept / (shares * kept + 1 - shares)
