"""From a model's candidate pairs to people, a part at a time."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from erstwhile.dataset import Dataset
from erstwhile.default import constants
from erstwhile.default.confidence import decide, find_doubts, pair_scores
from erstwhile.default.model import Model, View
from erstwhile.default.reasons import give_reasons
from erstwhile.default.search import divide_into_people
from erstwhile.default.weighing import Weighed, weigh_pairs
from erstwhile.kernels import Array, stable_order
from erstwhile.linkage.components import connect
from erstwhile.linkage.constraints import Constraints, Rule
from erstwhile.linkage.pairs import Pairs, distinct_pairs, joined, pairs_within, renumbered, touched
from erstwhile.linkage.result import Linkage
from erstwhile.parts import Held, Kept, discard, divided, in_tasks, keep, parts_for, share


class Previous(NamedTuple):
    """An earlier linkage to go on from."""

    linkage: Linkage
    is_due: Array
    """Marks the records to look at. People who are not connected with one stay as they were."""


class _Survivors(NamedTuple):
    live: Weighed
    barred: Weighed
    """Those that could be one person, but for the rule."""


def threshold_for(dataset: Dataset, stated: float | None) -> float:
    return stated or (
        constants.TREE_THRESHOLD if dataset.records.are_trees else constants.THRESHOLD
    )


def resolve(
    model: Model,
    dataset: Dataset,
    constraints: Constraints,
    previous: Previous | None = None,
    threshold: float | None = None,
) -> Linkage:
    """The people among the records that `model` was fitted to."""
    threshold = threshold_for(dataset, threshold)
    survivors = _survivors(model, model.candidates, constraints.rule, threshold)
    if previous is None:
        linkage = _people(model, survivors, dataset.rows > 1, constraints, threshold)
    else:
        linkage = _go_on(model, dataset, survivors, previous, constraints, threshold)
    reasons = partial(give_reasons, model, linkage.person, threshold)
    return replace(linkage, reasons=reasons, is_checked=is_checked(model, dataset))


def is_checked(model: Model, dataset: Dataset) -> bool:
    """Whether anything but the model vouches for its scores: the check, or red flags."""
    return bool(dataset.flags or model.learned.calibration[:, 2].sum() >= constants.LEAST_CHECKED)


def _go_on(
    model: Model,
    dataset: Dataset,
    survivors: Sequence[Kept[_Survivors]],
    previous: Previous,
    constraints: Constraints,
    threshold: float,
) -> Linkage:
    """Resolve anew the groups that hold a record that is due, and leave the rest."""
    before, is_due = previous
    found = [weighed.pairs for part in survivors for weighed in part()]
    pairs = joined([*found, before.pairs, before.refused, constraints.decided()])
    group = connect(before.person.copy(), *pairs)
    is_touched = (np.bincount(group[is_due], minlength=len(group)) > 0)[group]
    pairs = distinct_pairs(*pairs.where(is_touched[pairs.later]))
    survivors = _survivors(model, [Held(pairs)], constraints.rule, threshold)
    anew = _people(model, survivors, is_touched & (dataset.rows > 1), constraints, threshold)
    assert anew.are_several is not None
    stays = ~is_touched[before.pairs.later]
    return Linkage(
        np.where(is_touched, anew.person, before.person),
        np.where(is_touched, anew.score, before.score),
        [Held((before.pairs.where(stays), before.pair_score[stays])), *anew.scored],
        refused=joined([before.refused.where(~is_touched[before.refused.later]), anew.refused]),
        false_pairs=np.where(is_touched, anew.false_pairs, before.false_pairs),
        are_several=np.where(
            is_touched,
            anew.are_several,
            False if before.are_several is None else before.are_several,
        ),
    )


def _bonus(threshold: float) -> float:
    """What a threshold under one half adds to each link."""
    return max(float(np.log(1 / threshold - 1)), 0.0)


def _survivors(
    model: Model, parts: Sequence[Kept[Pairs]], rule: Rule | None, threshold: float
) -> list[Kept[_Survivors]]:
    """For each part, the pairs that could be one person."""
    count, least = len(model.records), constants.WORTH_RESOLVING - _bonus(threshold)

    def rows_of(part: Kept[Pairs]) -> Kept[Array]:
        return keep(np.flatnonzero(touched(count, part())).astype(np.int32))

    def weigh(task: tuple[Kept[Pairs], Kept[Array], View]) -> Kept[_Survivors]:
        pairs, is_used = task[0](), np.zeros(count, bool)
        is_used[task[1]()] = True
        weight, _ = weigh_pairs(*task[2].open(), renumbered(pairs, is_used))
        live, flagged = weight > least, np.zeros(0, np.int64)
        if rule:
            flagged = np.flatnonzero(live)[rule(pairs.where(live))]
            live[flagged] = False
        weighed = Weighed(pairs, weight)
        return keep(_Survivors(weighed.best(live), weighed.where(flagged)))

    rows = in_tasks(rows_of, parts)
    views = model.views(rows)
    found = in_tasks(weigh, zip(parts, rows, views, strict=True))
    discard(rows)
    for view in views:
        view.close()
    return found


def _people(
    model: Model,
    survivors: Sequence[Kept[_Survivors]],
    has_copies: Array,
    constraints: Constraints,
    threshold: float,
) -> Linkage:
    """Each connected group of records is resolved apart from all others."""
    count, rule = len(model.records), constraints.rule
    group, flagged, size = constraints.together.copy(), [], 0
    for live, barred in (part() for part in survivors):
        connect(group, *live.pairs)
        flagged.append(barred)
        size += len(live.weight)
    refused = _joined(flagged)
    constraints = constraints.keeping_apart(refused.pairs) if rule else constraints
    rows = np.flatnonzero((np.bincount(group)[group] > 1) | has_copies).astype(np.int32)
    parts = parts_for(max(size, len(rows)))
    row_sets = [keep(rows[own]) for own in divided(group[rows], parts)]
    groups = share(group)

    def deal(part: Kept[_Survivors]) -> list[Kept[Weighed]]:
        live = part().live
        return [keep(live.where(own)) for own in divided(groups()[live.pairs.later], parts)]

    views = model.views(row_sets)
    tasks = zip(
        row_sets,
        zip(*in_tasks(deal, survivors), strict=True),
        views,
        (keep(constraints.among(own())) for own in row_sets),
        strict=True,
    )
    found = in_tasks(partial(_resolve, threshold, rule, groups), tasks)
    person, score = np.arange(count, dtype=np.int32), np.full(count, np.nan)
    false_pairs, are_several = np.zeros(count, np.float32), np.zeros(count, bool)
    for view, (decided, _) in zip(views, found, strict=True):
        rows, *values = decided()
        person[rows], score[rows], false_pairs[rows], are_several[rows] = values
        view.close()
    return Linkage(
        person,
        score,
        [scored for _, scored in found],
        refused=refused.pairs.where(refused.weight > 0),
        false_pairs=false_pairs,
        are_several=are_several,
    )


def _joined(parts: Sequence[Weighed]) -> Weighed:
    """In the order of `distinct_pairs`, however they were divided."""
    whole = Weighed(joined(part.pairs for part in parts), np.concatenate([p.weight for p in parts]))
    return whole.where(np.argsort(whole.pairs.packed())) if len(parts) > 1 else whole


def _resolve(
    threshold: float,
    rule: Rule | None,
    groups: Kept[Array],
    task: tuple[Kept[Array], Sequence[Kept[Weighed]], View, Kept[Constraints]],
) -> tuple[Kept[tuple[Array, ...]], Kept[tuple[Pairs, Array]]]:
    # Each group's records are put side by side, where the processor's cache can hold them.
    ascending, group = task[0](), groups()
    order = stable_order(group.take(ascending))
    rows, place = ascending.take(order), np.empty(len(group), np.int32)
    place[rows] = np.arange(len(rows), dtype=np.int32)
    live = _joined([part() for part in task[1]])
    live = live.where(stable_order(place.take(live.pairs.later)))
    weighed = Weighed(live.pairs.among(place), live.weight)
    (data, scorer), constraints = task[2].open(place.take(ascending)), task[3]().among(order)
    while True:
        division = divide_into_people(data, scorer, weighed, constraints, _bonus(threshold))
        if not rule:
            break
        within = pairs_within(division.person)
        within = within.where(constraints.verdicts(within) <= 0)
        broken = within.where(rule(within.among(rows)))
        if not len(broken.later):
            break
        constraints = constraints.keeping_apart(broken)
    copies = scorer.sightings["rows"] * 1.0
    copied, of_copies = np.flatnonzero(copies > 1), np.zeros(len(rows))
    of_copies[copied] = np.exp(-weigh_pairs(data, scorer, Pairs(copied, copied))[0].clip(-50))
    doubts = find_doubts(division, copies)
    person, score, false_pairs = decide(division, doubts, copies, of_copies, threshold)
    decided = (rows, rows[person], score, false_pairs, of_copies >= 1 / threshold - 1)
    return keep(decided), keep((live.pairs, pair_scores(division, doubts, weighed.pairs)))
