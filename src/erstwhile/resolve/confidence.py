"""From doubts to decisions: which links stand, how sure each is, and how many are false."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from erstwhile.candidates.pairs import NO_PAIRS, Pairs, joined
from erstwhile.kernels import Array, stable_order
from erstwhile.methods.reasons import Reasons
from erstwhile.parts import Kept
from erstwhile.resolve.search import Division

_FEWEST_LINKS = 50
"""With fewer links than this, the scores rest on the priors and not on the table."""


@dataclass(frozen=True)
class Linkage:
    """What any method makes of the records."""

    person: Array
    """The first record of each one's person."""
    score: Array
    """NaN for a person of one record."""
    scored: Sequence[Kept[tuple[Pairs, Array]]]
    """Parts of the pairs that came into question, with their scores."""
    false_share: float | None = None
    """The expected share of linked pairs that are not one person."""
    refused: Pairs = NO_PAIRS
    """Pairs that would have matched, but for a red flag."""
    reasons: Callable[[Pairs], Reasons] | None = None
    certain: float = 0.99
    """The score from which a match is near certain."""
    false_pairs: Array = field(default_factory=lambda: np.zeros(0))
    """Each record's part in the expected number of false pairs, if the method can tell."""

    @cached_property
    def pairs(self) -> Pairs:
        return joined(part()[0] for part in self.scored)

    @cached_property
    def pair_score(self) -> Array:
        return np.concatenate([part()[1] for part in self.scored])


def decide(division: Division, threshold: float) -> tuple[Array, Array, Array]:
    """Undo the links that are no likelier than `threshold`, and score those that stand.

    Gives each record's person, score and false pairs.
    """
    count, most_doubt = len(division.person), 1 / threshold - 1
    order = np.flatnonzero(np.bincount(division.person)[division.person] > 1)
    order = order[stable_order(division.person[order])]
    alone, cut = (division.doubts[name][order].astype(np.float64) for name in ("alone", "cut"))
    piece = np.cumsum((division.person[order] == order) | (cut >= most_doubt))
    stays = alone < most_doubt
    order, piece, alone, cut = order[stays], piece[stays], alone[stays], cut[stays]

    is_first = np.diff(piece, prepend=0) != 0
    piece = np.cumsum(is_first) - 1
    start = np.flatnonzero(is_first)[piece]
    size, before = np.bincount(piece)[piece], np.arange(len(order)) - start
    cut[is_first] = 0
    # A cut casts doubt on the records of its smaller side, and on both sides of an even one.
    doubt = np.zeros(len(order) + 1)
    head, tail = cut * (2 * before <= size), cut * (2 * before >= size)
    doubt[:-1] += tail - head
    doubt += np.bincount(start, head, len(doubt)) - np.bincount(start + size, tail, len(doubt))
    doubt = np.maximum(np.cumsum(doubt)[:-1], 0) + alone

    person, score = np.arange(count, dtype=np.int32), np.full(count, np.nan)
    person[order], score[order] = order[start], np.where(size > 1, 1 / (1 + doubt), np.nan)
    false = np.zeros(count, np.float32)
    false[order] = cut / (1 + cut) * before * (size - before) + alone / (1 + alone) * (size - 1)
    return person, score, false


def false_share(person: Array, false_pairs: Array, unforeseen: float) -> float | None:
    """`unforeseen` is a share of links known to be false that the doubts do not account for."""
    sizes = np.bincount(person)
    sizes = sizes[sizes > 1]
    if (sizes - 1).sum() < _FEWEST_LINKS:
        return None
    linked = (sizes * (sizes - 1) // 2).sum()
    return min(float(false_pairs.sum(dtype=np.float64) / linked) + unforeseen, 1.0)


def pair_scores(division: Division, pairs: Pairs) -> Array:
    odds, others = division.pair_doubts, division.doubts["any"]
    together = division.person[pairs.earlier] == division.person[pairs.later]
    rivals = np.maximum(others[pairs.earlier], others[pairs.later])
    return np.where(together, 1 / (1 + odds), odds / (1 + np.maximum(rivals, odds)))
