"""From doubts to decisions: which links stand, how sure each is, and how many are false."""

import numpy as np

from erstwhile.default.search import Division
from erstwhile.kernels import Array, stable_order
from erstwhile.linkage.pairs import Pairs

_FEWEST_LINKS = 50
"""With fewer links than this, the scores rest on the priors and not on the table."""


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
