"""From candidate pairs to people under a model that no longer changes, a part at a time."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from erstwhile.default.confidence import decide, pair_scores
from erstwhile.default.learn import Learner, View
from erstwhile.default.reasons import give_reasons
from erstwhile.default.search import divide_into_people
from erstwhile.default.survivors import best_of, weigh_pairs
from erstwhile.kernels import Array, stable_order
from erstwhile.linkage.components import connect
from erstwhile.linkage.constraints import Constraints, Rule
from erstwhile.linkage.pairs import Pairs, joined, pairs_within, renumbered, touched
from erstwhile.linkage.reasons import Reasons
from erstwhile.linkage.result import Linkage
from erstwhile.parts import Kept, discard, divided, in_tasks, keep, parts_for, share

_WORTH_RESOLVING = -6.0


class Weighed(NamedTuple):
    pairs: Pairs
    weight: Array

    def where(self, chosen: Array | slice) -> "Weighed":
        return Weighed(self.pairs.where(chosen), self.weight[chosen])


@dataclass(frozen=True)
class Resolver:
    learner: Learner
    constraints: Constraints
    threshold: float
    rule: Rule | None = None

    @property
    def bonus(self) -> float:
        """What a threshold under one half adds to each link."""
        return max(float(np.log(1 / self.threshold - 1)), 0.0)

    @property
    def reasons(self) -> Callable[[Pairs], Reasons]:
        return partial(give_reasons, self.learner.view_pairs, self.learner.model, self.threshold)

    def survivors(self, parts: Sequence[Kept[Pairs]]) -> list[Kept[tuple[Weighed, Weighed]]]:
        """For each part, the pairs that could be one person, and those that only the rule bars."""
        count, least, rule = len(self.learner.records), _WORTH_RESOLVING - self.bonus, self.rule

        def rows_of(part: Kept[Pairs]) -> Kept[Array]:
            return keep(np.flatnonzero(touched(count, part())).astype(np.int32))

        def weigh(task: tuple[Kept[Pairs], Kept[Array], View]) -> Kept[tuple[Weighed, Weighed]]:
            pairs, is_used = task[0](), np.zeros(count, bool)
            is_used[task[1]()] = True
            weight, _ = weigh_pairs(*task[2].open(), renumbered(pairs, is_used))
            live, flagged = weight > least, np.zeros(0, np.int64)
            if rule:
                flagged = np.flatnonzero(live)[rule(pairs.where(live))]
                live[flagged] = False
            weighed = Weighed(pairs, weight)
            return keep((weighed.where(best_of(pairs, weight, live)), weighed.where(flagged)))

        rows = in_tasks(rows_of, parts)
        views = self.learner.views(rows)
        found = in_tasks(weigh, zip(parts, rows, views, strict=True))
        discard([*parts, *rows])
        for view in views:
            view.close()
        return found

    def people(self, survivors: Sequence[Kept[tuple[Weighed, Weighed]]]) -> Linkage:
        """Each connected group of records is resolved apart from all others."""
        constraints, count = self.constraints, len(self.learner.records)
        group, flagged, size = constraints.together.copy(), [], 0
        for live, barred in (part() for part in survivors):
            connect(group, *live.pairs)
            flagged.append(barred)
            size += len(live.weight)
        refused = _joined(flagged)
        constraints = constraints.keeping_apart(refused.pairs) if self.rule else constraints
        rows = np.flatnonzero(np.bincount(group)[group] > 1).astype(np.int32)
        parts = parts_for(max(size, len(rows)))
        row_sets = [keep(rows[own]) for own in divided(group[rows], parts)]
        groups = share(group)

        def deal(part: Kept[tuple[Weighed, Weighed]]) -> list[Kept[Weighed]]:
            live = part()[0]
            return [keep(live.where(own)) for own in divided(groups()[live.pairs.later], parts)]

        views = self.learner.views(row_sets)
        tasks = zip(
            row_sets,
            zip(*in_tasks(deal, survivors), strict=True),
            views,
            (keep(constraints.among(own())) for own in row_sets),
            strict=True,
        )
        found = in_tasks(partial(_resolve, self.threshold, self.bonus, self.rule, groups), tasks)
        person, score = np.arange(count, dtype=np.int32), np.full(count, np.nan)
        false_pairs = np.zeros(count, np.float32)
        for view, (decided, _) in zip(views, found, strict=True):
            rows, *values = decided()
            person[rows], score[rows], false_pairs[rows] = values
            view.close()
        return Linkage(
            person,
            score,
            [scored for _, scored in found],
            refused=refused.pairs.where(refused.weight > 0),
            reasons=self.reasons,
            false_pairs=false_pairs,
        )


def _joined(parts: Sequence[Weighed]) -> Weighed:
    """In the order of `distinct_pairs`, however they were divided."""
    whole = Weighed(joined(part.pairs for part in parts), np.concatenate([p.weight for p in parts]))
    return whole.where(np.argsort(whole.pairs.packed())) if len(parts) > 1 else whole


def _resolve(
    threshold: float,
    bonus: float,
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
    pairs, places = live.pairs.among(place), place.take(ascending)
    (data, scorer), constraints = task[2].open(places), task[3]().among(order)
    while True:
        division = divide_into_people(data, scorer, pairs, live.weight, constraints, bonus)
        if not rule:
            break
        within = pairs_within(division.person)
        within = within.where(constraints.verdicts(within) <= 0)
        broken = within.where(rule(within.among(rows)))
        if not len(broken.later):
            break
        constraints = constraints.keeping_apart(broken)
    person, score, false_pairs = decide(division, threshold)
    return keep((rows, rows[person], score, false_pairs)), keep(
        (live.pairs, pair_scores(division, pairs))
    )
