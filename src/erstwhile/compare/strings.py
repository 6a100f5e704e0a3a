"""How alike two values of the vocabulary are."""

from typing import Any

import numpy as np

from erstwhile.compare import levels
from erstwhile.kernels import Array, inline, step
from erstwhile.records.vocabulary import Vocabulary


@inline
def _more_than_three(bits: int) -> bool:
    bits &= bits - 1
    bits &= bits - 1
    return bits & (bits - 1) != 0


@inline
def is_unlike(a: Any, b: Any) -> bool:
    """A quick test that holds for most unrelated values, and for no close ones."""
    if a.word_bits & b.word_bits:
        return False
    only_a, only_b = int(a.alphabet & ~b.alphabet), int(b.alphabet & ~a.alphabet)
    if a.initial != b.initial:
        return bool(only_a and only_b and _more_than_three(only_a | only_b))
    return bool(only_a and only_b and a.sound != b.sound and _more_than_three(max(only_a, only_b)))


@step
def edit_distance(letters: Array, a: Any, b: Any, masks: Array) -> int:
    """Insertions, deletions, replacements and swaps of neighbours, by Hyyrö's bit vectors.

    `masks` is 128 zeros, and is left so.
    """
    for i in range(a.length):
        masks[letters[a.start + i]] |= 1 << i
    rises, falls, diagonal, before, distance = -1, 0, 0, 0, np.int64(a.length)
    last = 1 << (a.length - 1)
    for j in range(b.length):
        here = masks[letters[b.start + j]]
        swaps = ((~diagonal & here) << 1) & before
        diagonal = (
            (np.int64(np.uint64(here & rises) + np.uint64(rises)) ^ rises) | here | falls | swaps
        )
        up, down = falls | ~(diagonal | rises), diagonal & rises
        distance += int(up & last != 0) - int(down & last != 0)
        up = up << 1 | 1
        rises, falls, before = down << 1 | ~(diagonal | up), up & diagonal, here
    for i in range(a.length):
        masks[letters[a.start + i]] = 0
    return int(distance)


@inline
def _is_shortened(letters: Array, short: Any, full: Any) -> bool:
    """The start of the full value, or a contraction that keeps its first and last letters."""
    matched, is_start = 0, False
    for i in range(full.length):
        if matched < short.length and letters[short.start + matched] == letters[full.start + i]:
            matched += 1
            is_start = matched == short.length == i + 1
    same_end = letters[short.start + short.length - 1] == letters[full.start + full.length - 1]
    return bool(is_start or (matched == short.length <= 4 and same_end))


@inline
def _shared_words(vocabulary: Vocabulary, a: Any, b: Any) -> tuple[int, float]:
    """How many words two values share, and the share of records that use the rarest."""
    count, rarest = 0, 1.0
    for i in range(a.first_word, a.first_word + a.word_count):
        for j in range(b.first_word, b.first_word + b.word_count):
            if vocabulary.words[i] == vocabulary.words[j]:
                count += 1
                rarest = min(rarest, max(vocabulary.word_shares[i], vocabulary.word_shares[j]))
                break
    return count, rarest


@inline
def has_word(vocabulary: Vocabulary, phrase: int, word: int) -> bool:
    """Whether one name is the other, one of its words, or a nickname for it."""
    if phrase == word or min(phrase, word) < 0:
        return phrase == word and word >= 0
    a, b = vocabulary.values[phrase], vocabulary.values[word]
    may_share = a.is_phrase or b.is_phrase or a.word_bits & b.word_bits != 0
    return bool(may_share and _shared_words(vocabulary, a, b)[0] > 0)


@step
def text_level(
    vocabulary: Vocabulary, x: int, y: int, x_share: float, y_share: float, masks: Array
) -> tuple[int, float]:
    """The level of two unequal values, and how common the thing that they have in common is."""
    short, full, short_share = vocabulary.values[x], vocabulary.values[y], x_share
    if short.length > full.length:
        short, full, short_share = full, short, y_share
    same_start, common = short.initial == full.initial, max(x_share, y_share)
    if short.length == 1:
        return (levels.INITIAL if same_start else levels.DIFFERENT), short_share

    shared, rarest = _shared_words(vocabulary, short, full)
    is_phrase = short.is_phrase or full.is_phrase
    if shared and not is_phrase:
        return levels.NICKNAME, common
    edits = edit_distance(vocabulary.letters, short, full, masks)
    if edits <= 1 and full.length > 2:
        return (levels.TYPO if min(x_share, y_share) < 0.1 * common else levels.VARIANT), common
    if shared and (shared == short.word_count or not short.is_phrase):
        return levels.CONTAINED, rarest
    if same_start and _is_shortened(vocabulary.letters, short, full):
        return levels.SHORTENED, common
    same_sound = same_start and short.sound == full.sound and short.sound > 81
    if (edits == 2 and full.length > 5) or (same_sound and 2 * edits <= full.length):
        return levels.SIMILAR, common
    if shared and rarest < 0.05:
        return levels.OVERLAPPING, rarest
    if short.length > 2 and edits * (2 if same_start else 3) <= full.length:
        return levels.LOOSE, common
    return levels.DIFFERENT, common
