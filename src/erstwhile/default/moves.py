"""Dividing the records of one or two people anew, and what that gains."""

from typing import NamedTuple

import numpy as np

from erstwhile.compare.pairs import Comparable
from erstwhile.default.score import Scorer, Scratch, weigh
from erstwhile.kernels import Array, inline, step

NOBODY = -1
_HOPELESS = -20.0

MEMBER = np.dtype(
    [
        ("next", np.int32),  # the person's next record
        ("examined", np.int32),  # a person is due for examining in sweeps up to this one
        ("weight", np.float64),  # of the record, given the person's records before it
        ("trial", np.float64),  # that weight in the division on trial
        ("hold", np.float32),  # what the person would lose without this record
        ("pull", np.float32),  # the record's best pair with the other person
        ("met", np.int32),  # the last person who was examined against this one
        ("doubtful", np.bool_),
    ],
    align=True,
)


class People(NamedTuple):
    """A person is a chain of records in order of date, and is known by the first."""

    person: Array
    members: Array
    side: Array
    """0 or 1: where each record goes in the division on trial."""


@inline
def gather(people: People, a: int, b: int, buffer: Array) -> int:
    """List the records of persons `a` and `b` (who may be nobody) in order, and count them."""
    count = 0
    while a != NOBODY or b != NOBODY:
        if a == NOBODY or NOBODY != b < a:
            a, b = b, a
        buffer[count] = a
        count, a = count + 1, people.members[a].next
    return count


@step
def gain(
    data: Comparable,
    scorer: Scorer,
    people: People,
    records: Array,
    chains: Array,
    work: Scratch,
    forced: bool,
) -> float:
    """The change in log likelihood if `records` were divided as `people.side` says.

    `chains` has room for the records of each side. Unless the division is `forced`, it is given
    up once it is hopeless.
    """
    last_first = 0
    for record in records:
        last_first = max(last_first, people.person[record])
    total, length, unbroken, other_length, other_unbroken, side = 0.0, 0, 0, 0, 0, 0
    for record in records:
        if people.side[record] != side:
            side = people.side[record]
            length, unbroken, other_length, other_unbroken = (
                other_length,
                other_unbroken,
                length,
                unbroken,
            )
        member, chain = people.members[record], chains[side]
        follows = length > 0 and people.members[chain[length - 1]].next == record
        unbroken = unbroken + 1 if follows else 0
        if length == 0:
            member.trial = 0.0
        elif unbroken >= scorer.history or (
            unbroken == length and people.person[record] == chain[0]
        ):
            member.trial = member.weight
        else:
            member.trial = weigh(data, scorer, chain[:length], record, work)
        total += member.trial - member.weight
        if total < _HOPELESS and record >= last_first and not forced:
            break
        chain[length] = record
        length += 1
    return total


@inline
def divide(people: People, records: Array, sweep: int) -> None:
    """Carry out the division whose gain was found last."""
    for side in range(2):
        first = last = NOBODY
        for record in records:
            if people.side[record] == side:
                member = people.members[record]
                member.next, member.weight, member.examined = NOBODY, member.trial, sweep + 1
                member.hold = 0
                if last == NOBODY:
                    first = record
                else:
                    people.members[last].next = record
                people.person[record], last = first, record
