"""The odds method from end to end: merge the best matches first, unless a red flag goes up."""

import numpy as np

from erstwhile.baselines.odds.score import Odds
from erstwhile.blocking.budget import find_candidates
from erstwhile.kernels import Array
from erstwhile.linkage.constraints import Constraints, Rule
from erstwhile.linkage.pairs import Pairs, distinct_pairs, joined
from erstwhile.linkage.result import Linkage
from erstwhile.parts import Held
from erstwhile.records.encode import Records

_WORTH_SHOWING = 0.7
"""Pairs that reach this share of the threshold are listed."""
_NEAR_CERTAIN = 1.5
"""A match is near certain at this many times the threshold."""


def link_by_odds(records: Records, odds: Odds, constraints: Constraints, flags: Rule) -> Linkage:
    """A record's score is the total of its best match."""

    def is_close(pairs: Pairs) -> Array:
        return odds.total(pairs) >= _WORTH_SHOWING * odds.threshold

    def is_refused(pairs: Pairs) -> Array:
        return flags(pairs) | constraints.forbid(pairs)

    candidates = find_candidates(records, np.ones(len(records), bool), is_close)
    pairs = joined(part() for part in candidates.screened(is_close, 1e-4))
    pairs = pairs.where(is_close(pairs))
    total, refused = odds.total(pairs), is_refused(pairs)
    is_match = total >= odds.threshold

    person = constraints.together.copy()
    members: dict[int, list[int]] = {}
    for record, first in enumerate(person.tolist()):
        members.setdefault(first, []).append(record)
    score = np.where(np.bincount(person)[person] > 1, _NEAR_CERTAIN * odds.threshold, np.nan)
    matches = np.flatnonzero(is_match & ~refused)
    for i in matches[np.argsort(-total[matches], kind="stable")]:
        ends = [pairs.earlier[i], pairs.later[i]]
        kept, joining = sorted(person[ends].tolist())
        if kept == joining:
            continue
        if len(members[kept]) + len(members[joining]) > 2:
            across = np.sort(np.meshgrid(members[kept], members[joining]), axis=0).reshape(2, -1)
            if is_refused(distinct_pairs(*across)).any():
                continue
        person[members[joining]], score[ends] = kept, np.fmax(score[ends], total[i])
        members[kept] += members.pop(joining)
    return Linkage(
        person,
        score,
        [Held((pairs.where(~refused), total[~refused]))],
        refused=pairs.where(is_match & flags(pairs)),
        reasons=odds.reasons,
        certain=_NEAR_CERTAIN * odds.threshold,
    )
