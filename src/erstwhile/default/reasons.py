"""The weight that decides on two records, taken apart field by field."""

import numpy as np

from erstwhile.compare import levels
from erstwhile.compare.pairs import Comparable
from erstwhile.default.evidence import EVIDENCE, Scratch, observe, observe_pair, scratch
from erstwhile.default.expect import RAW, RELATIVE, WEIGHT, Steps, weigh_steps
from erstwhile.default.model import Model
from erstwhile.default.profile import add, clear
from erstwhile.default.scorer import JUNCTION, Scorer, field_odds, weigh
from erstwhile.kernels import Array, int32, int64, kernel, stable_order
from erstwhile.linkage.pairs import Pairs, renumbered
from erstwhile.linkage.reasons import Reasons

PRIOR, RELATIVES, CHECK = "prior odds", "kinship", "check"


def give_reasons(model: Model, person: Array, threshold: float, pairs: Pairs) -> Reasons:
    """The two records' people are weighed whole against each other.

    If they are one person, each of that person's records goes with the one that it fits better.
    """
    is_used = np.zeros(len(person), bool)
    is_used[person[pairs.earlier]] = is_used[person[pairs.later]] = True
    is_used = is_used[person]
    rows = np.flatnonzero(is_used)
    data, scorer = model.view(rows)
    steps, sizes = observe_people(data, scorer, person[rows], renumbered(pairs, is_used))
    odds, weights = weigh_steps(scorer, steps), field_weights(scorer, steps)
    relatives = -np.log1p(odds[:, RELATIVE])
    prior = odds[:, RAW] - relatives - weights.sum(axis=1)
    check = odds[:, WEIGHT] - odds[:, RAW]
    words = [
        levels.in_words(field.level_names)[steps.evidence["level"][:, f]]
        for f, field in enumerate(model.learned.fields)
    ]
    words += [np.full(len(odds), note) for note in ("before any evidence", "might be kin")]
    words.append(np.where(np.abs(check) >= 0.005, "by hidden fields", ""))
    return Reasons(
        [*(field.name for field in model.learned.fields), PRIOR, RELATIVES, CHECK],
        np.stack(words, axis=1),
        np.column_stack([weights, prior, relatives, check]),
        float(np.log(threshold / (1 - threshold))),
        sizes,
    )


def observe_people(
    data: Comparable, scorer: Scorer, person: Array, pairs: Pairs
) -> tuple[Steps, Array]:
    """The evidence on each pair's two sides, and how many rows each side has."""
    order, count = stable_order(person), len(pairs.later)
    spans = np.stack(
        [np.searchsorted(person[order], person, side) for side in ("left", "right")], axis=1
    )
    evidence, sizes = (
        np.zeros((count, len(scorer.fields)), EVIDENCE),
        np.zeros((count, 2), np.int64),
    )
    a, b = (np.ascontiguousarray(own, np.int32) for own in pairs)
    steps = Steps(a, b, np.zeros(count, bool), evidence, np.zeros(count, JUNCTION))
    _observe_people(data, scorer, steps, order, spans, sizes, scratch(len(scorer.fields)))
    return steps, sizes


@kernel
def _observe_people(
    data: Comparable,
    scorer: Scorer,
    steps: Steps,
    order: Array,
    spans: Array,
    sizes: Array,
    work: Scratch,
) -> None:
    for i in range(len(sizes)):
        ends = steps.last[i], steps.record[i]
        is_one = spans[ends[0], 0] == spans[ends[1], 0]
        clear(work.profiles[0])
        clear(work.profiles[1])
        for side in range(0 if ends[0] == ends[1] else 1 if is_one else 2):
            for record in order[spans[ends[side], 0] : spans[ends[side], 1]]:
                goes, best = int64(record == ends[1]) if is_one else side, -np.inf
                for option in range(2 if is_one and record not in ends else 0):
                    observe_pair(
                        data, scorer, min(record, ends[option]), max(record, ends[option]), work
                    )
                    weight = weigh(scorer, work.evidence, work.junction[0])
                    goes, best = (option, weight) if weight > best else (goes, best)
                add(
                    data,
                    scorer.year,
                    work.profiles[goes],
                    record,
                    int32(scorer.sightings[record].rows),
                )
                sizes[i, goes] += scorer.sightings[record].rows
        if ends[0] == ends[1]:
            observe_pair(data, scorer, ends[0], ends[1], work)
        else:
            observe(data, scorer, work.profiles[0], work.profiles[1], ends[0], ends[1], work)
        steps.junction[i] = work.junction[0]
        for f in range(len(work.evidence)):
            steps.evidence[i, f] = work.evidence[f]


def field_weights(scorer: Scorer, steps: Steps) -> Array:
    """Each field's log likelihood ratio, of one person against strangers."""
    weights = np.zeros(steps.evidence.shape)
    _field_weights(scorer, steps, weights)
    return weights


@kernel
def _field_weights(scorer: Scorer, steps: Steps, weights: Array) -> None:
    for i in range(len(weights)):
        for f in range(weights.shape[1]):
            if steps.evidence[i, f].level != levels.UNKNOWN:
                kept, change, discount = field_odds(scorer, steps.evidence[i], steps.junction[i], f)
                weights[i, f] = np.log(discount * (kept + change) / (1 + change))
