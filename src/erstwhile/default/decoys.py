"""Pairs within one wave, scored as if years lay between them.

They are nearly all of two people, so the links that they would make show how many false links
there are among the real ones, and with which agreements. Where the model foresees fewer, the
expected counts are cut, so that it cannot teach itself that look-alikes are one person.
"""

import numpy as np

from erstwhile.default.expect import Counts, Expectation, Steps, expected_counts, step_odds
from erstwhile.default.model import GAPS
from erstwhile.default.score import Scorer
from erstwhile.default.turnover import SELDOM, Waves, exposure_of
from erstwhile.kernels import Array

_LEAST_KEPT = 0.1
_USUAL_LINKS = 0.15
"""For each record. Repeats that are few beside this are seldom, even if the links are few too."""
_BENEFIT = 1.0
"""Links that are believed whatever the decoys say, since a few decoys prove little."""


def discount_decoys(scorer: Scorer, waves: Waves, found: Expectation) -> tuple[Counts, float]:
    """The corrected counts, and the share of links that are false beyond those foreseen."""
    steps, chances, counts, is_chosen = found.steps, found.chances, found.counts, found.is_chosen
    wave = waves.of_record
    within = wave[steps.last] == wave[steps.record]
    links = chances * ~within
    usual = max(links.sum(), _USUAL_LINKS * np.count_nonzero(is_chosen))
    if not links.any() or chances[within].sum() >= SELDOM * usual:
        return counts, 0.0  # waves do not hold each person once, or there is only one

    chosen = np.flatnonzero(is_chosen)
    own_wave = wave[chosen].astype(np.intp)

    def by_wave(weights: Array) -> Array:
        return np.bincount(own_wave, weights.take(chosen), len(waves)) + 1e-9

    as_if, decoys = _across_waves(scorer, steps, links), steps.where(np.flatnonzero(within))
    odds = step_odds(as_if, decoys)
    ends, starts = (1 - np.minimum(np.bincount(side, links, len(wave)), 1) for side in steps[:2])
    linking = odds[:, 0] * starts[decoys.record] * np.where(is_chosen, ends, 1)[decoys.last]
    # Whether a record outside the sample goes on is not known, so it is taken to be typical.
    is_free = np.where(is_chosen, 1, (by_wave(ends) / by_wave(is_chosen))[wave])[decoys.last]
    false, doubted = is_free * linking / (1 + linking), links * (1 - links)

    met = expected_counts(as_if, decoys, odds, false, is_chosen)
    foreseen = expected_counts(scorer, steps, found.odds, doubted, is_chosen)
    within_pairs = np.trace(exposure_of(waves, is_chosen, is_chosen, is_chosen))
    pairs_ratio = _across(exposure_of(waves, is_chosen, found.is_first, is_chosen)) / within_pairs

    def kept(seen: Array, met: Array, foreseen: Array) -> Array:
        share: Array = (seen - pairs_ratio * met + _BENEFIT) / (seen - foreseen + _BENEFIT)
        return np.clip(share, _LEAST_KEPT, 1)

    corrected = counts._replace(
        change=counts.change * kept(*(c.change.sum(axis=(0, 1)) for c in (counts, met, foreseen))),
        slips=counts.slips * kept(counts.slips, met.slips, foreseen.slips),
    )
    # That errs on the side of caution. The estimate of error should not, so it leaves out true
    # repeats, and scales by the pairs that are free to link.
    exposure = exposure_of(waves, is_chosen, ends, starts)
    free_ratio = _across(exposure * scorer.rate) / np.trace(exposure * as_if.rate)
    false_links = free_ratio * (false * (1 - chances[within]))[is_chosen[decoys.record]].sum()
    counted = is_chosen[steps.record]
    return corrected, max(false_links - doubted[counted].sum(), 0) / (links[counted].sum() + 1)


def _across(by_waves: Array) -> float:
    return float(by_waves.sum() - np.trace(by_waves))


def _across_waves(scorer: Scorer, steps: Steps, links: Array) -> Scorer:
    """A scorer that gives pairs within a wave the usual rate and gap of the `links`."""
    likely = np.flatnonzero(links > 0.01 * links.max())
    before, after = (scorer.sightings.take(ends[likely]) for ends in steps[:2])
    links = links[likely]
    rate = scorer.rate.copy()
    np.fill_diagonal(
        rate, np.exp(np.average(np.log(rate[before["last_wave"], after["wave"]]), weights=links))
    )
    gap = np.average(np.nan_to_num(after["time"] - before["until"]), weights=links)
    change = scorer.change[:, [np.abs(GAPS - gap).argmin()] * len(GAPS)]
    return scorer._replace(rate=rate, change=np.ascontiguousarray(change))
