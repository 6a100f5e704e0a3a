"""Mend the usual slips of OCR, where the book itself shows what the word should be."""

import re
from collections import Counter
from collections.abc import Set

_SLIPS = (("rn", "m"), ("m", "rn"), ("ni", "m"), ("1", "l"), ("1", "i"), ("0", "o"), ("I", "l"))
_MAY_BE_DAMAGED = re.compile(r"rn|ni|.[m10I]|[m10I].")
_DIGITS = str.maketrans("lIiO", "1110")
_DAMAGED_NUMBER = re.compile(r"l[lO]?|(?=.*\d)[\dlIi][\dlIO]{1,3}(?:st|nd|rd|th|d|[-/]\d+)?")
_COMMONER = 3  # how many times commoner a reading must be than the word as printed


class Mender:
    """Knows how often the book uses each word, and the words that templates look for."""

    def __init__(self, text: str, keywords: Set[str]) -> None:
        self._uses = Counter(re.findall(r"[^\W_]+", text.lower()))
        self._keywords = keywords

    def mend(self, word: str) -> str:
        if _DAMAGED_NUMBER.fullmatch(word):
            return word.translate(_DIGITS)
        if not _MAY_BE_DAMAGED.search(word) or word.isdigit() or word.lower() in self._keywords:
            return word
        readings = [word.replace(printed, meant) for printed, meant in _SLIPS]
        readings += [
            word[: slip.start()] + meant + word[slip.end() :]
            for printed, meant in _SLIPS
            for slip in re.finditer(printed, word)
        ]
        needed = _COMMONER * self._uses[word.lower()] if word.isalpha() else 1
        for reading in readings:
            lower = reading.lower()
            if reading.isalpha() and (lower in self._keywords or self._uses[lower] >= needed):
                return reading.upper() if word.isupper() else reading
        return word

    def is_split(self, left: str, right: str) -> bool:
        """Whether two pieces are better read as one word."""
        whole, left, right = (left + right).lower(), left.lower(), right.lower()
        if whole in self._keywords:
            return left not in self._keywords or right not in self._keywords
        uses = self._uses[whole]
        return uses > 0 and right not in self._keywords and uses >= self._uses[right] / _COMMONER
