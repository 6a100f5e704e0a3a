"""How alike two raw values are, from 0 to 1."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from erstwhile.baselines.temporal.spelling import Spelling, spell
from erstwhile.errors import ErstwhileError
from erstwhile.kernels import Array, inline, step
from erstwhile.linkage.pairs import Pairs, distinct_pairs

Comparison = str | Callable[[str, str], float]
COMPARISONS = ("jaro_winkler", "levenshtein", "exact", "number")
_JARO_WINKLER, _LEVENSHTEIN, _EXACT, _NUMBER, _LOOKED_UP = range(5)


class Comparer(NamedTuple):
    spelling: Spelling
    """With letters numbered from 0."""
    kinds: Array
    """How each column is compared."""
    asked: Array
    answers: Array
    """What the user's own functions said of the pairs of values in `asked`."""

    def scratch(self) -> Array:
        """Working space for one thread's calls of `value_similarity`."""
        longest = np.diff(self.spelling.start).max(initial=0)
        return np.full((4, max(longest, self.spelling.letters.max(initial=0)) + 1), -1, np.int32)


def build_comparer(
    table: pl.DataFrame, comparisons: Sequence[Comparison], pairs: Callable[[], Pairs]
) -> Comparer:
    """A Python function is called now, once for each two values that `pairs` bring together."""
    spelling, values = spell(table)
    rank = np.cumsum(np.bincount(spelling.letters) > 0, dtype=np.int32) - 1
    asked, answers = [np.empty(0, np.int64)], list[float]()
    for codes, name, compare in zip(spelling.codes.T, table.columns, comparisons, strict=True):
        if callable(compare):
            low, high = np.sort([codes[ends] for ends in pairs()], axis=0)
            low, high = distinct_pairs(low[low >= 0], high[low >= 0])
            asked.append(high.astype(np.int64) << 32 | low)
            answers += map(compare, values.gather(low), values.gather(high))
            if not all(0 <= answer <= 1 for answer in answers):
                raise ErstwhileError(f"The comparison of {name} must give a number from 0 to 1.")
    kinds = [_LOOKED_UP if callable(each) else COMPARISONS.index(each) for each in comparisons]
    return Comparer(
        spelling._replace(letters=rank[spelling.letters]),
        np.array(kinds),
        np.concatenate(asked),
        np.array(answers, np.float64),
    )


@inline
def value_similarity(comparer: Comparer, column: int, x: int, y: int, scratch: Array) -> float:
    kind, spelling = comparer.kinds[column], comparer.spelling
    if kind == _LOOKED_UP:
        return comparer.answers[_position(comparer.asked, np.int64(max(x, y)) << 32 | min(x, y))]
    if x == y:
        return 1.0
    letters, start = spelling.letters, spelling.start
    a, b = letters[start[x] : start[x + 1]], letters[start[y] : start[y + 1]]
    if kind == _JARO_WINKLER:
        return _jaro_winkler(a, b, scratch)
    if kind == _LEVENSHTEIN:
        return _levenshtein(a, b, scratch[1])
    difference = abs(spelling.numbers[x] - spelling.numbers[y])
    return 1 / (difference + 1) if kind == _NUMBER and difference >= 0 else 0.0


@step
def _position(ascending: Array, key: np.int64) -> int:
    low, high = 0, len(ascending) - 1
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if ascending[middle] < key else (low, middle)
    return low


@step
def _jaro_winkler(a: Array, b: Array, scratch: Array) -> float:
    """In linear time: the places in `b` of each letter form a chain, which is used up in order."""
    first, following, matched, is_taken = scratch[0], scratch[1], scratch[2], scratch[3]
    for j in range(len(b) - 1, -1, -1):
        following[j], is_taken[j] = first[b[j]], 0
        first[b[j]] = j
    reach, count = max(max(len(a), len(b)) // 2 - 1, 0), 0
    for i, letter in enumerate(a):
        place = first[letter]
        while 0 <= place < i - reach:
            place = following[place]
        if 0 <= place <= i + reach:
            is_taken[place], matched[count] = 1, letter
            place, count = following[place], count + 1
        first[letter] = place
    misplaced = at = 0
    for j, letter in enumerate(b):
        first[letter] = -1
        misplaced += is_taken[j] & (matched[at] != letter)
        at += is_taken[j]
    if count == 0:
        return 0.0
    jaro = (count / len(a) + count / len(b) + (count - misplaced // 2) / count) / 3
    prefix = 0
    while jaro > 0.7 and prefix < min(4, len(a), len(b)) and a[prefix] == b[prefix]:
        prefix += 1
    return jaro + prefix * 0.1 * (1 - jaro)


@step
def _levenshtein(a: Array, b: Array, row: Array) -> float:
    for j in range(len(b) + 1):
        row[j] = j
    for i in range(len(a)):
        diagonal, row[0] = row[0], i + 1
        for j in range(len(b)):
            least = min(diagonal + (a[i] != b[j]), row[j] + 1, row[j + 1] + 1)
            diagonal, row[j + 1] = row[j + 1], least
    return 1 - row[len(b)] / max(len(a), len(b))
