"""How two records, or two whole people, agree in each field."""

from typing import Any, NamedTuple

import numpy as np

from erstwhile.compare import levels
from erstwhile.compare.pairs import AGREEMENT, TEXT, Comparable, compare, compare_one, is_vague
from erstwhile.default import constants, parameters
from erstwhile.default.housemates import housemate_odds
from erstwhile.default.profile import WIDTH, place_of, profiles
from erstwhile.default.scorer import JUNCTION, Scorer, dates_between, find_junction, prior_odds
from erstwhile.kernels import Array, inline, int32, int64, step

_STATES = len(parameters.STATES)

EVIDENCE = np.dtype(
    [
        ("level", np.uint8),
        ("state", np.uint8),
        ("context", np.uint8),
        ("attested", np.uint8),  # the rows that give the field on the side that has fewer
        ("rarity", np.float32),  # one over the chance that a stranger agrees as well
        ("discord", np.float32),  # from 0, if the two sides use the same values alike, to 1
    ],
    align=True,
)


class Scratch(NamedTuple):
    """One thread's working memory. Observing fills `evidence` and `junction[0]`."""

    evidence: Array
    junction: Array
    found: Array
    masks: Array
    weights: Array
    overlap: Array
    """For each field, the part of the two profiles' weight that is on equal values."""
    source: Array
    """For each field, the first side's record whose value agreed best."""
    profiles: Array


def scratch(fields: int) -> Scratch:
    return Scratch(
        np.zeros(fields, EVIDENCE),
        np.zeros(1, JUNCTION),
        np.zeros(fields, AGREEMENT),
        np.zeros(128, np.int64),
        np.zeros((2, WIDTH)),
        np.zeros(fields),
        np.zeros(fields, np.int32),
        profiles(4, fields),
    )


@step
def observe_pair(data: Comparable, scorer: Scorer, a: int, b: int, work: Scratch) -> None:
    """Record `b` against the earlier `a`, or against its own copies."""
    found, evidence = work.found, work.evidence
    find_junction(scorer, a, b, work.junction)
    compare(data, a, b, found, work.masks)
    if scorer.housemates >= 0:
        _compare_housemates(data, scorer, a, b, work)
    rows = min(scorer.sightings[a].rows, scorer.sightings[b].rows, 255)
    for f in range(len(evidence)):
        evidence[f].level, evidence[f].context, evidence[f].attested = found[f].level, 0, rows
        evidence[f].rarity = _rarity(scorer, found, f)
        evidence[f].discord = not _accords(scorer, f, found[f].level)
        work.source[f], work.overlap[f] = a, 1.0
    if rows > 1:
        x, y = scorer.sightings[a], scorer.sightings[b]
        shared = min(_rows_within(x, y.date, y.last_date), _rows_within(y, x.date, x.last_date))
        work.junction[0].concurrent = min(shared, 255)
    _relate_fields(data, scorer, work)


@step
def observe(
    data: Comparable, scorer: Scorer, one: Array, other: Array, a: int, b: int, work: Scratch
) -> None:
    """Profile against profile. `a` and `b` are a record of each, near in time if any are known."""
    a, b = _nearest(scorer, one, other, a, b, work.junction)
    ours, theirs = one[len(one) - 1], other[len(other) - 1]
    if min(ours.total, theirs.total) > 1:
        shared = min(_rows_during(scorer, ours, theirs), _rows_during(scorer, theirs, ours))
        work.junction[0].concurrent = min(shared, 255)
    for f in range(len(work.evidence)):
        _observe_field(data, scorer, one, other, a, b, f, work)
    _relate_fields(data, scorer, work)


@inline
def _rows_within(seen: Any, first: int, last: int) -> float:
    dates = int64(min(seen.last_date, last)) - int64(max(seen.date, first)) + 1
    return float(seen.rows * max(dates, 0) / (int64(seen.last_date) - int64(seen.date) + 1))


@step
def _rows_during(scorer: Scorer, ours: Any, theirs: Any) -> float:
    """About how many of our rows lie between their first and their last date."""
    first, last, within, listed = int64(1 << 20), int64(0), 0.0, 0
    for i in range(theirs.size):
        if theirs.rows[i] > 0:
            seen = scorer.sightings[theirs.record[i]]
            first, last = min(first, int64(seen.date)), max(last, int64(seen.last_date))
    for i in range(ours.size):
        if ours.rows[i] > 0:
            within += _rows_within(scorer.sightings[ours.record[i]], first, last)
            listed += ours.rows[i]
    return float(within * ours.total / max(listed, 1))


@inline
def _accords(scorer: Scorer, f: int, level: int) -> bool:
    """Whether two values may both be right."""
    if f == scorer.year:
        return level < levels.LATER_4
    return level <= levels.BOTH_INITIALS or (level == levels.INITIAL and f != scorer.suffix)


@inline
def _rarity(scorer: Scorer, found: Array, f: int) -> float:
    field, level = scorer.fields[f], found[f].level
    return np.float32(1) / (field.scale[level] * (found[f].chance + field.floor[level]))


@inline
def _compare_housemates(data: Comparable, scorer: Scorer, a: int, b: int, work: Scratch) -> None:
    f, found = scorer.housemates, work.found[scorer.housemates]
    if found.level != levels.UNKNOWN:
        x, y = data.cells[a, f].code, data.cells[b, f].code
        if scorer.members[x].start == scorer.members[y].start:
            found.level = levels.UNKNOWN
            born = min(scorer.members[x].year, scorer.members[y].year) >= 0
            if a != b and not born:
                work.junction[0].cap = min(work.junction[0].cap, constants.LISTED_TWICE)
            return
        odds = housemate_odds(scorer.members, data.vocabulary, x, y, work.masks)
        found.level, found.chance = levels.EXACT if odds >= 1 else levels.DIFFERENT, 1 / odds


@inline
def _nearest(
    scorer: Scorer, one: Array, other: Array, a: int, b: int, junction: Array
) -> tuple[int, int]:
    """The two records that are nearest in time. Their prior is capped by that of one source's."""
    ours, theirs, seen = one[len(one) - 1], other[len(other) - 1], scorer.sightings
    least, least_alike, alike_a, alike_b = _distance(scorer, a, b), int64(1 << 60), a, b
    for i in range(ours.size):
        for j in range(theirs.size if ours.rows[i] > 0 else 0):
            x, y = ours.record[i], theirs.record[j]
            distance = _distance(scorer, x, y) if theirs.rows[j] > 0 else int64(1 << 60)
            if distance < least:
                least, a, b = distance, x, y
            if distance < least_alike and seen[x].source == seen[y].source:
                least_alike, alike_a, alike_b = distance, x, y
    cap = np.inf
    if seen[a].source != seen[b].source and seen[alike_a].source == seen[alike_b].source:
        find_junction(scorer, min(alike_a, alike_b), max(alike_a, alike_b), junction)
        cap = prior_odds(scorer, junction[0])
    find_junction(scorer, min(a, b), max(a, b), junction)
    if cap < np.inf:
        junction[0].cap = min(cap / prior_odds(scorer, junction[0]), 1.0)
    return a, b


@inline
def _distance(scorer: Scorer, a: int, b: int) -> int:
    """By lag, then with one source before two, and then the earliest first."""
    x, y = scorer.sightings[min(a, b)], scorer.sightings[max(a, b)]
    return (2 * dates_between(x, y) + int64(x.source != y.source)) << 16 | int64(y.date)


@inline
def _observe_field(
    data: Comparable,
    scorer: Scorer,
    one: Array,
    other: Array,
    a: int,
    b: int,
    f: int,
    work: Scratch,
) -> None:
    """The odds of each two values, averaged by their weights, and the level that gives most."""
    ours, theirs, best = one[f], other[f], work.evidence[f]
    best.level, best.rarity, work.overlap[f], work.source[f] = levels.UNKNOWN, 0, 0, a
    if min(ours.total, theirs.total) <= 0:
        return
    # Where both have a full value, a vague one vouches for nothing, so it cannot bridge two people.
    skips_vague = (
        max(ours.size, theirs.size) > 1 and _has_full(data, ours, f) and _has_full(data, theirs, f)
    )
    _weigh_values(data, scorer, one, a, f, skips_vague, work.junction[0], work.weights[0])
    _weigh_values(data, scorer, other, b, f, skips_vague, work.junction[0], work.weights[1])
    m = scorer.m[work.junction[0].pairing, f, parameters.NO_PARENT]
    total, greatest, accord = 0.0, -1.0, 0.0
    for equal in (True, False):
        for i in range(ours.size):
            for j in range(theirs.size):
                weight = work.weights[0, i] * work.weights[1, j]
                if (ours.code[i] == theirs.code[j]) != equal or weight < 1e-9:
                    continue
                x, y = ours.record[i], theirs.record[j]
                if equal and f != scorer.year:
                    is_initial = data.comparators[f] == TEXT and is_vague(data, x, f)
                    work.found[f].level = levels.BOTH_INITIALS if is_initial else levels.EXACT
                    work.found[f].chance = data.cells[y, f].share
                else:
                    compare_one(data, int32(x), int32(y), f, work.found, work.masks)
                if f == scorer.housemates:
                    _compare_housemates(data, scorer, min(x, y), max(x, y), work)
                level = work.found[f].level
                odds = weight * m[level] * _rarity(scorer, work.found, f)
                work.overlap[f] += weight * (level == levels.EXACT)
                total, accord = total + odds, accord + weight * _accords(scorer, f, level)
                if odds > greatest and level != levels.UNKNOWN:
                    greatest, best.level, work.source[f] = odds, level, x
        if work.overlap[f] >= constants.DECISIVE:
            break
    best.rarity = total / m[best.level] if total > 0 else 0
    slips = constants.SLIPS * max(ours.total, theirs.total) * (best.level != levels.DIFFERENT)
    best.attested = min(max(min(ours.total, theirs.total) - int64(slips), 1), 255)
    best.discord = max(1 - accord / _lengths(work.weights, ours.size, theirs.size), 0) ** 2
    rows = scorer.sightings[a].rows, scorer.sightings[b].rows
    best.context = _STATES * (ours.total > rows[0] or theirs.total > rows[1])


@inline
def _lengths(weights: Array, ours: int, theirs: int) -> float:
    """The product of the lengths of two vectors, which makes a cosine of their dot product."""
    one, other = 1e-9, 1e-9
    for i in range(ours):
        one += weights[0, i] ** 2
    for i in range(theirs):
        other += weights[1, i] ** 2
    return float(np.sqrt(one * other))


@inline
def _has_full(data: Comparable, values: Any, f: int) -> bool:
    for i in range(values.size):
        if values.rows[i] > 0 and not is_vague(data, values.record[i], f):
            return True
    return False


@step
def _weigh_values(
    data: Comparable,
    scorer: Scorer,
    profile: Array,
    nearest: int,
    f: int,
    skips_vague: bool,
    junction: Any,
    weights: Array,
) -> None:
    """The chance that each value is the one that the person would give.

    A fixed field has one true value, so the best attested outvotes the others. In a field that
    changes, the value of the `nearest` record counts for most.
    """
    values, field = profile[f], scorer.fields[f]
    if values.size == 1:
        weights[0] = 1.0
        return
    most, rows = 0.0, 0.0
    for i in range(values.size):
        is_skipped = skips_vague and is_vague(data, values.record[i], f)
        weights[i] = 0 if is_skipped else max(values.rows[i], 0)
        most, rows = max(most, weights[i]), rows + weights[i]
    memory = field.memory if junction.lag else 1.0
    near, total = place_of(profile, f, data.cells[nearest, f].code, scorer.year), 0.0
    for i in range(values.size):
        if weights[i] and field.is_fixed:
            weights[i] = (weights[i] / most) ** constants.OUTVOTED
        elif weights[i]:
            weights[i] = (i == near) * (1 - memory) + 2 * memory * weights[i] / rows
        total += weights[i]
    for i in range(values.size):
        weights[i] /= max(total, 1e-30)


@inline
def _relate_fields(data: Comparable, scorer: Scorer, work: Scratch) -> None:
    """Judge each field in the light of the one that it follows."""
    evidence, has_changed = work.evidence, False
    for f in range(len(evidence)):
        own, field, cell = evidence[f], scorer.fields[f], data.cells[work.source[f], f]
        is_local = (field.parent != f) & (evidence[field.parent].level == levels.EXACT)
        own.rarity *= cell.share / cell.local_share if is_local else np.float32(1)
        outer = int64(f)
        while own.rarity > 1 and not is_local and scorer.fields[outer].is_place:
            outer = int64(scorer.fields[outer].follows)
            if evidence[outer].level == levels.EXACT:  # which has been counted
                own.rarity = max(own.rarity * data.cells[work.source[outer], outer].share, 1)
                break
        own.state = field.states[evidence[field.follows].level]
        if own.state == parameters.PARENT_SAME and work.overlap[field.follows] < 1:
            # Who goes back to an old town goes back to its postcode too.
            own.rarity /= max(work.overlap[field.follows], work.overlap[f])
        own.state += has_changed & (own.state < parameters.PARENT_NEAR)
        own.context += own.state
        has_changed |= levels.BOTH_INITIALS < own.level < levels.UNKNOWN
