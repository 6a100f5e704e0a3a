"""The text behind the codes, laid out in flat arrays for the kernels."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from erstwhile.kernels import Array, in_threads, kernel
from erstwhile.records.coded import Coded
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
    word_shares: Array


def build_vocabulary(groups: Sequence[tuple[pl.Series, Array, bool]]) -> Vocabulary:
    """Join groups of (distinct text, rows that use each, whether they are personal names)."""
    text = pl.concat([pl.Series([], dtype=pl.String), *(values for values, _, _ in groups)])
    values = np.zeros(len(text), VALUE)
    lengths = text.str.len_bytes().to_numpy().astype(np.int64)
    letters = np.frombuffer((text.str.join("").item() or " ").encode(), np.uint8).copy()
    owners, words, shares = [np.zeros(0, np.int64)], [np.zeros(0, np.int32)], [np.zeros(0)]
    first_value = first_word = 0
    split = in_threads(lambda group: _words(*group), groups)
    for (distinct, _, _), (owner, word, share) in zip(groups, split, strict=True):
        owners.append(owner + first_value)
        words.append(word + first_word)
        shares.append(share)
        first_value, first_word = first_value + len(distinct), first_word + len(share)
    counts = np.bincount(np.concatenate(owners), minlength=len(text))
    values["first_word"], values["word_count"] = np.cumsum(counts) - counts, np.minimum(counts, 255)
    vocabulary = Vocabulary(
        values, letters, np.concatenate(words), np.concatenate(shares).astype(np.float32)
    )
    _describe(vocabulary, lengths, _SOUNDS)
    return vocabulary


def _words(distinct: pl.Series, uses: Array, are_names: bool) -> tuple[Array, Array, Array]:
    """Each (value, word) in order of value, and the share of rows that use each word."""
    table = distinct.to_frame("text").with_row_index("owner")
    own = table.select("owner", word=pl.col("text").str.split(" ")).explode("word")
    entries = own.with_columns(uses=uses[own["owner"].to_numpy()])
    if are_names:
        formal = table.join(formal_names(), left_on="text", right_on="name")
        formal = formal.filter(pl.col("formal") != pl.col("text"))
        formal = formal.select("owner", word="formal", uses=pl.lit(0, entries["uses"].dtype))
        entries = pl.concat([entries, formal]).sort("owner", "word")
    word = Coded.of(entries["word"]).index
    share = np.bincount(word, entries["uses"].to_numpy()) / (uses.sum() + _UNSEEN_ROWS)
    return entries["owner"].to_numpy().astype(np.int64), word, share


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
        for word in vocabulary.words[value.first_word : value.first_word + value.word_count]:
            if vocabulary.word_shares[word] < _COMMON_WORD or not value.is_phrase:
                value.word_bits |= 1 << (word % 32)
        start += lengths[index]
