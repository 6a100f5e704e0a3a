"""From the changes that were not made: which links stand, how sure each is, how many are false."""

from typing import NamedTuple

import numpy as np

from erstwhile.default.alternatives import PART, PERSON, RECORD
from erstwhile.default.search import Division
from erstwhile.kernels import Array
from erstwhile.linkage.pairs import Pairs
from erstwhile.records.coded import number


class Doubts(NamedTuple):
    """For each record, the summed odds of the changes that would take it from its person."""

    alone: Array
    with_part: Array
    around: Array
    """The same for all changes that touch its person."""


class Verdict(NamedTuple):
    person: Array
    score: Array
    false_pairs: Array


def find_doubts(division: Division, rows: Array) -> Doubts:
    """A change casts doubt on the smaller side of the person that it parts, or on equal sides."""
    person, part, changes, _ = division
    count, odds = len(person), np.exp(np.minimum(changes["gain"], 20), dtype=np.float64)
    pushed = np.flatnonzero(changes["displaced"] >= 0)
    record = np.append(changes["moved"], changes["displaced"][pushed])
    unit, parting = (
        np.append(changes["unit"], [RECORD] * len(pushed)),
        np.append(odds, odds[pushed]),
    )
    total = np.bincount(person, rows)[person[record]]
    side = 2 * np.where(unit == PART, np.bincount(part, rows)[part[record]], rows[record])
    parting[(unit == PERSON) | (side == 2 * total)] = 0
    own, others = parting * (side <= total), parting * (side >= total)
    alone = np.bincount(record, (own - others) * (unit == RECORD), count)
    alone += np.bincount(person[record], others * (unit == RECORD), count)[person]
    with_part = np.bincount(part[record], (own - others) * (unit == PART), count)[part]
    with_part += np.bincount(person[record], others * (unit == PART), count)[person]
    around = np.bincount(person[changes["moved"]], odds, count)
    around += np.bincount(person[changes["target"]], odds * (changes["target"] >= 0), count)
    return Doubts(alone.clip(0), with_part.clip(0), around[person])


def decide(
    division: Division, doubts: Doubts, rows: Array, of_copies: Array, threshold: float
) -> Verdict:
    """Undo the links that are no likelier than `threshold`, and score those that stand.

    `of_copies` is the odds that each record's copies are different people.
    """
    person, part, most = division.person, division.part, 1 / threshold - 1
    alone, with_part = doubts.alone + of_copies, doubts.with_part
    is_out = alone + with_part >= most
    if is_out.any():
        label = np.where(alone >= most, np.arange(len(person)), part) + np.int64(len(person))
        numbers, firsts = number(
            np.where(is_out, label + len(person) * (alone >= most), person), person >= 0
        )
        person, with_part = firsts[numbers], with_part * ~is_out
    total, in_part = (np.bincount(own, rows)[own] for own in (person, part))
    alone = np.where(total > rows, alone, of_copies)
    with_part = with_part * (total > rows)
    parted = alone * _pairs_across(rows, total) + with_part * _pairs_across(
        np.minimum(in_part, total), total
    )
    false = rows * (parted + of_copies * (rows - 1) / 2) / (1 + alone + with_part)
    score = np.where(total > 1, 1 / (1 + alone + with_part), np.nan)
    return Verdict(person, score, (false * (of_copies < most)).astype(np.float32))


def _pairs_across(side: Array, total: Array) -> Array:
    """For each row of a side. Two equal sides are both in doubt, and so count half each."""
    return (total - side) / (1 + (2 * side == total))


def pair_scores(division: Division, doubts: Doubts, pairs: Pairs) -> Array:
    """The chance that each pair is one person."""
    person, part, (a, b) = division.person, division.part, pairs
    parting = doubts.alone + doubts.with_part
    is_couple = np.bincount(person)[person[a]] == 2
    parting = np.where(part[a] == part[b], doubts.alone[[a, b]], parting[[a, b]])
    parting = np.where(is_couple, parting.max(axis=0), parting.sum(axis=0))
    rivals = np.maximum(np.maximum(doubts.around[a], doubts.around[b]), division.joining)
    return np.where(person[a] == person[b], 1 / (1 + parting), division.joining / (1 + rivals))
