"""Expectation maximisation on a sample of the records."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from erstwhile.default import constants, expect
from erstwhile.default.checking import check
from erstwhile.default.expect import COPIED, RELATIVE, SUREST, WEIGHT, Steps
from erstwhile.default.maximise import fit_fields, with_memory
from erstwhile.default.model import Learned, Model
from erstwhile.default.rates import SIZES, Turnover, fit_rates, hastened
from erstwhile.default.scorer import Scorer
from erstwhile.default.search import merged_people
from erstwhile.default.weighing import Weighed, weigh_pairs
from erstwhile.kernels import Array, stable_order
from erstwhile.linkage.constraints import Constraints
from erstwhile.linkage.pairs import Pairs, distinct_pairs, joined, renumbered, touched
from erstwhile.records.encode import Records, mix
from erstwhile.records.fields import Kind

_WORTH_LEARNING = -8.0
_LEAST_RELATIVE = 0.02
DEBUG = []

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
    may_be_one = weight > _WORTH_LEARNING
    if constraints.rule:
        # Those that are plainly two people stay, as examples of relatives.
        is_likely = weight > -2
        is_flagged = np.flatnonzero(is_likely)[constraints.rule(near.where(is_likely))]
        may_be_one[is_flagged], relative[is_flagged] = False, 0
    best = Weighed(near, weight).best(may_be_one | (relative > _LEAST_RELATIVE))
    pairs = distinct_pairs(*joined([best.pairs, constraints.decided()]))
    is_used = is_chosen | touched(len(is_chosen), pairs)
    return Sample(np.flatnonzero(is_used), is_chosen[is_used], renumbered(pairs, is_used))


def learn(model: Model, sample: Sample, decisions: Constraints, *, truth: Array | None = None, rates_only: bool = False, checks: bool = False) -> Learned:
    """Find the sample's people and learn from their steps, by turns.

    `truth` gives the people, where they are known.
    """
    decisions = decisions._replace(exclusive=decisions.exclusive[:0])
    data, scorer = model.view(sample.rows)
    seen, priors = scorer.sightings, model.learned.fields
    for turn in range(1 if rates_only else constants.TURNS):
        weight, _ = weigh_pairs(data, scorer, sample.pairs)
        people = merged_people(data, scorer, Weighed(sample.pairs, weight - constants.X("CAUT", 1.0) * (turn == 0)), decisions)
        people = people if truth is None else truth
        if not rates_only:
            fields = with_memory(model.learned.fields, data.cells["code"], seen["date"], people)
            model = replace(model, learned=model.learned._replace(fields=fields))
        steps = expect.find_steps(data, model.scorer(seen), sample.pairs, people)
        steps = steps.where(np.flatnonzero(sample.is_chosen[steps.last] | sample.is_chosen[steps.record]))
        known = decisions.verdicts(Pairs(steps.last, steps.record)) * (steps.last != steps.record)
        if truth is not None:
            known = np.where(truth[steps.last] == truth[steps.record], 1, -1)
        sizes = _sizes(people, seen)
        for rounds_left in reversed(range(constants.ROUNDS)):
            odds = expect.weigh_steps(scorer, steps)
            odds[known > 0, WEIGHT], odds[known < 0, WEIGHT] = SUREST, -np.inf
            chances = expect.link_chances(steps, odds[:, WEIGHT], len(seen))
            # Rivals for one person do not make a near-certain match a relative instead.
            apart = np.minimum(1 - chances, 1 / (1 + np.exp(odds[:, WEIGHT])))
            relative = apart * (1 - 1 / (1 + odds[:, RELATIVE])) * sample.is_chosen[steps.record]
            links, copies = (chances * own for own in (1 - odds[:, COPIED], odds[:, COPIED]))
            span = np.where(steps.last == steps.record, seen["last_date"][steps.last] - seen["date"][steps.last], 1)
            span = np.where((steps.junction["lag"] == 0) & (steps.last == steps.record), np.minimum(seen["rows"][steps.last], constants.MOST_COPIES) - 1, span)
            links, copies = links * span, copies * span
            same = links * sample.is_chosen[steps.record]
            found = _turnover(scorer, steps, sample.is_chosen, sizes, links, copies, relative)
            learned, rates = model.learned, fit_rates(model.calendar, found)
            rates = hastened(rates, learned.rates) if rounds_left else rates
            if rates_only:
                rates = rates._replace(relative=learned.rates.relative)
            else:
                counts = expect.expected_counts(scorer, steps, np.where(known > 0, np.inf, odds[:, expect.RAW] - constants.X("LOO", 2.0)), same, relative)
                gap = max(float(same @ steps.junction["gap"]) / max(same.sum(), 1e-9), 1.0)
                learned = fit_fields(learned, priors, counts, model.calendar, gap)
            model = replace(model, learned=learned._replace(rates=rates))
            scorer = model.scorer(seen)
        if not rates_only and truth is None and turn and checks:
            is_counted = sample.is_chosen[steps.record] & (known == 0)
            shares = (data.cells["share"] * (data.cells["code"] >= 0)).sum(axis=0) / (data.cells["code"] >= 0).sum(axis=0).clip(1)
            calibration = check(model.learned.fields, scorer, steps, np.where(is_counted, model.calendar.kind_of_pairing[steps.junction["pairing"]], -1), shares)
            model = replace(model, learned=model.learned._replace(calibration=calibration))
            scorer = model.scorer(seen)
    DEBUG[:] = [model, sample, steps, odds, chances, people]
    return model.learned


def _sizes(people: Array, seen: Array) -> Array:
    """The class of size of each record's person, up to and with that record."""
    order, rows = stable_order(people), np.empty(len(people), np.int64)
    total = np.cumsum(seen["rows"][order], dtype=np.int64)
    rows[order] = total - (total - seen["rows"][order])[np.searchsorted(people[order], people[order])]
    return np.searchsorted(SIZES, rows, side="right") - 1


def _turnover(
    scorer: Scorer, steps: Steps, is_chosen: Array, sizes: Array, links: Array, copies: Array, relative: Array
) -> Turnover:
    seen, junction, is_copy = scorer.sightings, steps.junction, steps.last == steps.record
    shape, source = scorer.rates.link.shape, seen["source"][junction["earlier"]]
    cell = np.ravel_multi_index((source, seen["source"][junction["later"]], junction["lag"]), shape)
    between, repeats, copied = (
        np.bincount(cell, own * is_chosen[steps.last], np.prod(shape)).reshape(shape)
        for own in (links * ~is_copy, links * is_copy, copies)
    )
    is_repeat = junction["pairing"] < len(scorer.pairing)
    has_repeat, has_next, has_last = (
        np.minimum(np.bincount(ends, links * (counts & ~is_copy), len(seen)), 1)[is_chosen]
        for ends, counts in ((steps.last, is_repeat), (steps.last, ~is_repeat), (steps.record, True))
    )
    relatives = np.bincount(is_repeat, relative, 2)
    copied = np.diagonal(copied)[:2].T
    return Turnover(seen[is_chosen], sizes[is_chosen], has_repeat, has_next, has_last, between, repeats, copied, relatives)
