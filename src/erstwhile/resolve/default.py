"""The default method from end to end: learning and resolving, each improving the other."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from erstwhile.candidates.budget import Candidates, find_candidates
from erstwhile.candidates.pairs import Pairs, pairs_within
from erstwhile.candidates.repeats import Repeats, find_repeats
from erstwhile.kernels import Array
from erstwhile.methods.default.learn import Learner
from erstwhile.methods.default.model import ALL_IDEAS, Ideas, Model, starting_model
from erstwhile.methods.default.reasons import give_reasons
from erstwhile.methods.default.sample import Sample, choose_records, draw_sample
from erstwhile.methods.default.survivors import best_of, judge, weigh_pairs
from erstwhile.records.encode import Records
from erstwhile.records.groups import components
from erstwhile.resolve.confidence import Linkage, decide
from erstwhile.resolve.constraints import Constraints, Rule, constrain
from erstwhile.resolve.search import divide_into_people, merge_likely

THRESHOLD = 0.5
_WORTH_RESOLVING = -6.0
_WORTH_LEARNING = -8.0
_LEAST_KIN_ODDS = 0.02
_LEAST_YIELD = 0.0003
_CAUTION = 1.0
"""Taken off each link until the fields have been learned."""
_TURNS, _ROUNDS = 2, 4
"""How often the sample's people are found anew, and the rounds of learning after each."""


def link_records(
    records: Records,
    constraints: Constraints,
    threshold: float = THRESHOLD,
    known: Model | None = None,
    ideas: Ideas = ALL_IDEAS,
    tell: Callable[[str], None] = lambda stage: None,
    rule: Rule | None = None,
) -> tuple[Linkage, Model]:
    """Find the people among `records`, with what is `known` from another table if anything."""
    tell("Finding candidates")
    learner, repeats, candidates = _begin(records, known, ideas)

    tell("Learning")
    learner.count(_joined(records, repeats, candidates.sure()), with_parents=True)
    sample = _sample(learner, candidates, choose_records(records), rule)
    learned = _learn(learner.within(sample), sample)
    learner.turnover = learned.turnover

    tell("Resolving")
    data, scorer = learner.data, learner.scorer()
    bonus = max(float(np.log(1 / threshold - 1)), 0.0)
    pairs = candidates.screened(judge(data, scorer, 1 + bonus), _LEAST_YIELD)
    weight, _ = weigh_pairs(data, scorer, pairs)
    live, refused = weight + bonus > _WORTH_RESOLVING, pairs.where(slice(0))
    if rule:
        flagged = np.flatnonzero(live)[rule(pairs.where(live))]
        constraints = constraints.keeping_apart(pairs.where(flagged))
        live[flagged], refused = False, pairs.where(flagged[weight[flagged] > 0])
    live = best_of(pairs, weight, live)
    pairs, weight = pairs.where(live), weight[live]
    while True:
        division = divide_into_people(data, scorer, pairs, weight, constraints, bonus)
        if not rule or not len((broken := _broken(rule, division.person, constraints)).later):
            break
        constraints = constraints.keeping_apart(broken)
    linkage = _with_surplus(
        decide(division, pairs, threshold, learned.unforeseen), repeats, constraints
    )
    reasons = partial(give_reasons, data, scorer, learner.model, threshold)
    return replace(linkage, refused=refused, reasons=reasons), learner.model


def _broken(rule: Rule, person: Array, constraints: Constraints) -> Pairs:
    """The pairs within people that break the rule, but for those known to be one person."""
    pairs = pairs_within(person)
    pairs = pairs.where(constraints.together[pairs.earlier] != constraints.together[pairs.later])
    return pairs.where(rule(pairs))


def train_model(records: Records, person: Array, is_labelled: Array) -> Model:
    """Learn from records whose `person` is known."""
    learner, _, candidates = _begin(records, None, ALL_IDEAS)
    learner.count(person, with_parents=True)
    pairs = candidates.touching(is_labelled)
    pairs = pairs.where(is_labelled[pairs.earlier] & is_labelled[pairs.later])
    sample = Sample(np.arange(len(records)), is_labelled, pairs)
    learner.fit(sample, person, 8, are_known=True)
    return learner.model


def _begin(
    records: Records, known: Model | None, ideas: Ideas
) -> tuple[Learner, Repeats, Candidates]:
    learner = Learner.start(records, starting_model(records, known), ideas)
    repeats = find_repeats(records, learner.waves.of_record)
    learner.count(_joined(records, repeats, Pairs(*repeats.pairs().T)), with_parents=False)
    generous = judge(learner.data, learner.scorer(), benefit=3.0, kin_worth=0.05)
    return learner, repeats, find_candidates(records, repeats, generous)


def _joined(records: Records, repeats: Repeats, pairs: Pairs) -> Array:
    """A rough guess at the people, good enough to count them by."""
    surplus = repeats.surplus
    return components(
        len(records), np.append(pairs.earlier, surplus[:, 0]), np.append(pairs.later, surplus[:, 1])
    )


def _sample(
    learner: Learner, candidates: Candidates, is_chosen: Array, rule: Rule | None
) -> Sample:
    near = candidates.touching(is_chosen)
    weight, kin = weigh_pairs(learner.data, learner.scorer(), near)
    is_telling = (weight > _WORTH_LEARNING) | (kin > _LEAST_KIN_ODDS)
    if rule:
        # Those that are plainly two people stay, as examples of kin.
        is_likely = weight > -2
        is_telling[is_likely] &= ~rule(near.where(is_likely))
    return draw_sample(is_chosen, near.where(best_of(near, weight, is_telling)))


def _learn(learner: Learner, sample: Sample) -> Learner:
    """Find the sample's people and learn from their histories, by turns."""
    free = constrain(len(sample.rows))
    for turn in range(_TURNS):
        scorer = learner.scorer()
        weight, _ = weigh_pairs(learner.data, scorer, sample.pairs)
        people = merge_likely(
            learner.data, scorer, sample.pairs, weight, free, -_CAUTION * (turn == 0)
        )
        learner.fit(sample, people, _ROUNDS)
    return learner


def _with_surplus(linkage: Linkage, repeats: Repeats, constraints: Constraints) -> Linkage:
    """Surplus repeats go where those that stood in for them went."""
    record, first, last = repeats.surplus.T
    follows = (linkage.person[first] == linkage.person[last]) & constraints.is_free()[record]
    record, last = record[follows], last[follows]
    linkage.score[last] = np.nan_to_num(linkage.score[last], nan=1.0)
    linkage.person[record], linkage.score[record] = linkage.person[last], linkage.score[last]
    return linkage
