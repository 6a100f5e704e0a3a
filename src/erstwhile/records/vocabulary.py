"""The text behind the codes, laid out in flat arrays for the kernels."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
import polars as pl

from erstwhile.kernels import Array, in_threads, kernel
from erstwhile.records.coded import number
from erstwhile.records.names import formal_names

LONGEST = 63
"""Spelling is compared over this many letters."""
_COMMON_WORD = 0.05
_UNSEEN_ROWS = 300
"""Keeps the words of a tiny table from all seeming common."""
_SPACE = ord(" ")
# Consonants that sound alike share a digit, and vowels have none.
_SOUNDS = np.zeros(256, np.uint8)
for _digit, _letters in enumerate(["BP", "FV", "CGJKQ", "SXZ", "DT", "L", "MN", "R"], start=1):
    _SOUNDS[list(_letters.encode())] = _digit

VALUE = np.dtype(
    [
        ("start", np.int32),  # in `letters`
        ("first_word", np.int32),  # in `words`
        ("alphabet", np.uint32),  # a bit for each letter used
        ("word_bits", np.uint32),  # a bit for each word, but for the common words of a phrase
        ("sound", np.int32),  # 0 for a value with digits
        ("hash", np.uint32),
        ("length", np.uint8),
        ("word_count", np.uint8),
        ("initial", np.uint8),
        ("is_phrase", np.bool_),
    ],
    align=True,
)


class Vocabulary(NamedTuple):
    """The words of a value are its own and, for a given name, the formal names it stands for."""

    values: Array
    letters: Array
    words: Array
    """A hash of each word of each value."""
    word_shares: Array
    """For each of `words`, the share of rows that use it."""


_EMPTY = Vocabulary(*(np.zeros(0, kind) for kind in (VALUE, np.uint8, np.uint32, np.float32)))


def build_vocabulary(groups: Sequence[tuple[pl.Series, Array, bool]]) -> Vocabulary:
    """Join groups of (distinct text, rows that use each, whether they are personal names)."""
    return joined(in_threads(lambda group: _of_group(*group), groups))


def joined(parts: Sequence[Vocabulary]) -> Vocabulary:
    """The codes of each part come after those of the one before."""
    whole = Vocabulary(*map(np.concatenate, zip(_EMPTY, *parts, strict=True)))
    at = letters = words = 0
    for part in parts:
        own = whole.values[at : at + len(part.values)]
        own["start"] += letters
        own["first_word"] += words
        at, letters, words = at + len(own), letters + len(part.letters), words + len(part.words)
    return whole


def _of_group(distinct: pl.Series, uses: Array, are_names: bool) -> Vocabulary:
    words = distinct.str.split(" ")
    own = words.list.len().to_numpy()
    if are_names:
        formal = distinct.to_frame("name").join(
            _stands_for(), "name", "left", maintain_order="left"
        )
        words = words.list.concat(formal["formal"].fill_null([]))
    counts = words.list.len().to_numpy().astype(np.int64) if are_names else own.astype(np.int64)
    hashes = words.explode(empty_as_null=False).hash().to_numpy()
    values, word = np.zeros(len(distinct), VALUE), number(hashes, np.ones(len(hashes), bool))[0]
    first = np.cumsum(counts) - counts
    values["first_word"], values["word_count"] = first, np.minimum(counts, 255)
    is_own = np.arange(len(word)) < np.repeat(first + own, counts)
    shares = np.bincount(word, np.repeat(uses, counts) * is_own) / (uses.sum() + _UNSEEN_ROWS)
    letters = np.frombuffer(distinct.str.join("").cast(pl.Binary).item(), np.uint8).copy()
    vocabulary = Vocabulary(
        values, letters, hashes.astype(np.uint32), shares.astype(np.float32).take(word)
    )
    _describe(vocabulary, distinct.str.len_bytes().to_numpy().astype(np.int64), _SOUNDS)
    return vocabulary


@cache
def _stands_for() -> pl.DataFrame:
    nicknames = formal_names().filter(pl.col("name") != pl.col("formal"))
    return nicknames.group_by("name").agg("formal")


@kernel
def _describe(vocabulary: Vocabulary, lengths: Array, sounds: Array) -> None:
    start = 0
    for index in range(len(lengths)):
        value = vocabulary.values[index]
        value.start, value.length = start, min(lengths[index], LONGEST)
        value.initial = vocabulary.letters[start]
        hashed, sound, last, has_digit = 2166136261, 1, 0, False
        for letter in vocabulary.letters[start : start + lengths[index]]:
            hashed = ((hashed ^ letter) * 16777619) & 0xFFFFFFFF
            value.is_phrase |= letter == _SPACE
            value.alphabet |= 1 << (letter % 32)
            has_digit |= _SPACE < letter < ord("A")
            if sounds[letter] and sounds[letter] != last:
                sound = (sound * 9 + sounds[letter]) & 0x3FFFFFFF
            last = sounds[letter]
        value.hash, value.sound = hashed, 0 if has_digit else sound
        for i in range(value.first_word, value.first_word + value.word_count):
            if vocabulary.word_shares[i] < _COMMON_WORD or not value.is_phrase:
                value.word_bits |= 1 << (vocabulary.words[i] % 32)
        start += lengths[index]
