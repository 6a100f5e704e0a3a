"""Expectation maximisation on a sample of the records."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from erstwhile.default import constants, expect
from erstwhile.default.checking import check
from erstwhile.default.expect import COPIED, RAW, RELATIVE, SUREST, WEIGHT, Steps
from erstwhile.default.maximise import fit_fields, with_memory
from erstwhile.default.model import Learned, Model
from erstwhile.default.rates import Turnover, fit_rates, hastened
from erstwhile.default.sampling import Sample
from erstwhile.default.scorer import Scorer
from erstwhile.default.search import merged_people
from erstwhile.default.weighing import Weighed, weigh_pairs
from erstwhile.kernels import Array
from erstwhile.linkage.constraints import Constraints
from erstwhile.linkage.pairs import Pairs


class _Posterior(NamedTuple):
    """Arrays over steps. The last three are expected counts."""

    weight: Array
    links: Array
    copies: Array
    """Links in which a row was copied whole."""
    relatives: Array


def learn(
    model: Model,
    sample: Sample,
    decisions: Constraints,
    *,
    truth: Array | None = None,
    rates_only: bool = False,
    checks: bool = False,
) -> Learned:
    """Find the sample's people and learn from their steps, by turns.

    `truth` gives the people, where they are known.
    """
    decisions = decisions._replace(exclusive=decisions.exclusive[:0])
    data, scorer = model.view(sample.rows)
    seen, is_chosen, learned = scorer.sightings, sample.is_chosen, model.learned
    for turn in range(1 if rates_only else constants.TURNS):
        weight = weigh_pairs(data, scorer, sample.pairs)[0] - constants.CAUTION * (turn == 0)
        weighed = Weighed(sample.pairs, weight)
        people = merged_people(data, scorer, weighed, decisions) if truth is None else truth
        if not rates_only:
            fields = with_memory(learned.fields, data.cells["code"], seen["date"], people)
            learned = learned._replace(fields=fields)
        steps = expect.find_steps(
            data, replace(model, learned=learned).scorer(seen), sample.pairs, people
        )
        steps = steps.where(np.flatnonzero(is_chosen[steps.last] | is_chosen[steps.record]))
        known = decisions.verdicts(Pairs(steps.last, steps.record)) * (steps.last != steps.record)
        if truth is not None:
            known = np.where(truth[steps.last] == truth[steps.record], 1, -1)
        for rounds_left in reversed(range(constants.ROUNDS)):
            found = _posterior(scorer, steps, known, is_chosen)
            rates = fit_rates(model.calendar, _turnover(scorer, steps, found, is_chosen))
            rates = hastened(rates, learned.rates) if rounds_left else rates
            if rates_only:
                rates = rates._replace(relative=learned.rates.relative)
            else:
                same = found.links * is_chosen[steps.record]
                counts = expect.expected_counts(scorer, steps, found.weight, same, found.relatives)
                gap = max(float(same @ steps.junction["gap"]) / max(same.sum(), 1e-9), 1.0)
                learned = fit_fields(learned, model.learned.fields, counts, model.calendar, gap)
            learned = learned._replace(rates=rates)
            scorer = replace(model, learned=learned).scorer(seen)
    if not checks:
        return learned
    kind = model.calendar.kind_of_pairing[steps.junction["pairing"]]
    counted = np.where(is_chosen[steps.record] & (known == 0), kind, -1)
    return learned._replace(calibration=check(learned.fields, data, scorer, steps, counted))


def _posterior(scorer: Scorer, steps: Steps, known: Array, is_chosen: Array) -> _Posterior:
    """`known` is 1 for the steps that are known to be links, and -1 for those known not to be."""
    odds, seen = expect.weigh_steps(scorer, steps), scorer.sightings[steps.last]
    weight = np.select(
        [known > 0, known < 0], [SUREST, -np.inf], np.minimum(odds[:, WEIGHT], SUREST)
    )
    chances = expect.link_chances(steps, weight, len(is_chosen))
    # Rivals for one person do not make a near-certain match a relative instead.
    apart = np.minimum(1 - chances, 1 / (1 + np.exp(weight)))
    relatives = apart * (1 - 1 / (1 + odds[:, RELATIVE])) * is_chosen[steps.record]
    # The step between a record's copies stands for each of the links between them.
    at_once = np.minimum(seen["rows"], constants.MOST_COPIES) - 1
    copies = np.where(steps.junction["lag"] > 0, seen["last_date"] - seen["date"], at_once)
    chances *= np.where(steps.last == steps.record, copies, 1)
    weight = np.where(known > 0, np.inf, odds[:, RAW] - constants.CONVINCING)
    return _Posterior(weight, chances * (1 - odds[:, COPIED]), chances * odds[:, COPIED], relatives)


def _turnover(scorer: Scorer, steps: Steps, found: _Posterior, is_chosen: Array) -> Turnover:
    seen, junction, is_copy = scorer.sightings, steps.junction, steps.last == steps.record
    shape, source = scorer.rates.link.shape, seen["source"]
    where = source[junction["earlier"]], source[junction["later"]], junction["lag"]
    cell, links = np.ravel_multi_index(where, shape), found.links * ~is_copy
    between, repeats, copied = (
        np.bincount(cell, own * is_chosen[steps.last], np.prod(shape)).reshape(shape)
        for own in (links, found.links * is_copy, found.copies)
    )
    is_repeat = junction["pairing"] < len(scorer.pairing)
    has_repeat, has_next, has_last = (
        np.minimum(np.bincount(ends, links * counts, len(seen)), 1)[is_chosen]
        for ends, counts in ((steps.last, is_repeat), (steps.last, ~is_repeat), (steps.record, 1))
    )
    relatives, copied = np.bincount(is_repeat, found.relatives, 2), np.diagonal(copied)[:2].T
    return Turnover(
        seen[is_chosen], has_repeat, has_next, has_last, between, repeats, copied, relatives
    )
