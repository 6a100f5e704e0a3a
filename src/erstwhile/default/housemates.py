"""The other members of a record's group, as one more piece of evidence about it."""

import numpy as np

from erstwhile.blocking.groups import LARGEST_GROUP
from erstwhile.compare import levels
from erstwhile.compare.strings import is_unlike, text_level
from erstwhile.default import constants
from erstwhile.kernels import Array, inline, stable_order, step, tally
from erstwhile.records.coded import MISSING
from erstwhile.records.encode import Records
from erstwhile.records.fields import YEAR_STEPS, Kind
from erstwhile.records.vocabulary import Vocabulary

MEMBER = np.dtype(
    [
        ("start", np.int32),  # its group's members
        ("stop", np.int32),
        ("given", np.int32),
        ("year", np.int32),  # of birth
        ("seen", np.int32),  # in the same steps as `year`
        ("given_share", np.float32),
        ("year_share", np.float32),
    ]
)
NO_MEMBERS = np.zeros(0, MEMBER)


def list_members(records: Records, group: Array) -> tuple[Array, Array]:
    """The members of all groups, each group's together, and each record's place among them."""
    sizes = np.append(tally(group, group.max() + 1), 0)[group]
    rows = np.flatnonzero((sizes > 1) & (sizes <= LARGEST_GROUP))
    rows = rows[stable_order(group[rows])]
    members, place = np.zeros(len(rows), MEMBER), np.full(len(records), MISSING, np.int32)
    place[rows] = np.arange(len(rows))
    members["start"] = np.searchsorted(group[rows], group[rows])
    members["stop"] = members["start"] + sizes[rows]
    members["seen"] = np.nan_to_num(records.time[rows], nan=1e6) * YEAR_STEPS
    for name, kind in (("given", Kind.GIVEN), ("year", Kind.YEAR)):
        members[name] = MISSING
        if (f := records.find(kind)) >= 0:
            members[name], values = records.codes[f][rows], records.categories[f]
            counts = np.append(tally(values, values.max() + 1), 0)
            unseen = constants.UNSEEN_PEOPLE * constants.PRIORS[kind].share
            people = counts.sum() + constants.UNSEEN_PEOPLE
            members[f"{name}_share"] = (counts[values[rows]] + unseen) / people
    return members, place


@step
def housemate_odds(members: Array, vocabulary: Vocabulary, a: int, b: int, masks: Array) -> float:
    """How much likelier `b`'s housemates are if about half were `a`'s than if all are strangers."""
    odds, others = 1.0, members[a].stop - members[a].start - 1
    for j in range(members[b].start, members[b].stop):
        if j == b or members[j].year > members[a].seen:
            continue
        fit = 0.0
        for i in range(members[a].start, members[a].stop):
            if i != a:
                fit += _member_odds(members, vocabulary, i, j, masks)
        odds *= 0.5 + 0.5 * fit / others
    return odds


@inline
def _member_odds(members: Array, vocabulary: Vocabulary, i: int, j: int, masks: Array) -> float:
    x, y, odds = members[i], members[j], 1.0
    if min(x.year, y.year) >= 0:
        years = abs(x.year - y.year) / YEAR_STEPS
        if years > 7.5:
            return 0.0
        odds = (0.85 / 5 if years < 2.5 else 0.15 / 10) / y.year_share
    if min(x.given, y.given) < 0:
        return odds
    if x.given == y.given:
        return odds * 0.8 / y.given_share
    if is_unlike(vocabulary.values[x.given], vocabulary.values[y.given]):
        return 0.0
    level, share = text_level(vocabulary, x.given, y.given, x.given_share, y.given_share, masks)
    share = 0.07 if level == levels.INITIAL else share + 0.003
    return odds * 0.1 / share if level <= levels.SIMILAR else 0.0
