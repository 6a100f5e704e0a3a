"""Turn marked examples into templates: patterns over the classes of tokens."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from difflib import get_close_matches
from typing import NamedTuple

from erstwhile.errors import ErstwhileError
from erstwhile.read.book.tokens import TOKEN
from erstwhile.read.book.words import CLASS_OF_WORD, classify
from erstwhile.read.personas import EVENTS

_KINDS = ("entry", "child", "children", "item", "subject", "fact")
NAME_SLOTS = ("name", "given", "groom")
_EVENTS = (*EVENTS, "marriage")
_LONGEST_EXAMPLE = 40  # pieces
_MOST_GAPS = 2


class _Piece(NamedTuple):
    pattern: str
    first_codes: str


_DAY_OF = "[9o](?:w?f)?"
_DAY_MONTH_YEAR = (
    rf"[YZ],?M[9X_]?+(?![,.]?Y)|(?:{_DAY_OF}|[X_])?M[,.]?(?:[9oXIR_][,.]?)?i?[YZ]"
    rf"|[NGw][,.]?9,?Y|9[NGw],?Y|(?:{_DAY_OF})?M[,.]?[9oX_](?:,?[9X][_?]?)?|{_DAY_OF}M|[YZ]|9[_?]"
)
_DATE = rf"i?u?q?(?:_,?)?(?:{_DAY_MONTH_YEAR})(?:[r&](?:{_DAY_MONTH_YEAR}|9))?(?:\(\?\)|\?)?"
_ALIAS = r'\(r?[NG]{1,2}\)|"[NG]"'
_GIVEN = rf"T{{0,3}}(?=[Ip]{{0,4}}[NG_(])[NGIp_](?:[NGIp_^]|{_ALIAS}){{0,9}}"
_NAME_END = r"(?!L)(?:[,.]\^)?(?:,?J|R)?(?:,II(?![NGL]))?(?:[,.]?\^)?"
_NAME = rf'(?>{_GIVEN}(?<![)p"])){_NAME_END}'
_PLACE_PART = r"(?>I{2,3}L?|[NGLIT][NGLp]{0,4}(?:\([NG]{1,2}\))?)"
_NOT_A_PERSON = r"(?!T|G[GI]*[NGI(](?![NG]*L)|I{1,2}[NG]|_)"
_PLACE = rf"{_PLACE_PART}(?:(?:\.?,i?|i){_NOT_A_PERSON}{_PLACE_PART}){{0,4}}"
_NAME_CODES, _DATE_CODES, _PLACE_CODES = "TNGIp_", "iuq_YZ9oXMNGw", "NGLIT"
_SLOTS = {
    **dict.fromkeys(["name", "father", "mother", "parent", "spouse"], _Piece(_NAME, _NAME_CODES)),
    **dict.fromkeys(["given", "twin"], _Piece(f"(?>{_GIVEN}){_NAME_END}", _NAME_CODES)),
    "groom": _Piece(f"(?=T*[NGI][NGIp]){_NAME}", _NAME_CODES),
    "family": _Piece("[NGp]{1,3}", "NGp"),
    "descent": _Piece(r"(?=[9.,]{0,2}T{0,2}[NGI])[TNGIJp9X_w#^,.;]{1,120}+", "9TNGI"),
    **dict.fromkeys(["serial", "parent_serial"], _Piece("[9YXZ]", "9YXZ")),
    "number": _Piece("[9Ro]", "9Ro"),
    "order": _Piece(r"(?:\(9\)|o(?!M,?Y)|9(?=\)).)?+", "(o9"),
    **{f"{event}_date": _Piece(f"(?>{_DATE})", _DATE_CODES) for event in _EVENTS},
    **{f"{event}_place": _Piece(_PLACE, _PLACE_CODES) for event in _EVENTS},
}
_SEXES = ("male", "female")
_MARKS = {";": ";?+", ".": r"\.?+", ":": "[:;]"}
_BETWEEN = "[,u^]{0,4}+"
_ANY_WORDS = ".{0,20}?"


@dataclass(frozen=True)
class Template:
    kind: str
    example: str
    origin: str
    pattern: re.Pattern[str]
    first_codes: str


@dataclass
class Templates:
    """The templates of one or more examples files. Where two match alike, the later file wins."""

    all: list[Template] = field(default_factory=list)
    keywords: dict[str, str] = field(default_factory=dict)
    abbreviations: set[str] = field(default_factory=set)
    _synonyms: dict[str, list[str]] = field(default_factory=dict)

    def add(self, text: str, name: str) -> None:
        lines = list(_read_lines(text, name))
        for kind, example, origin in lines:
            if kind == "same":
                phrases = [phrase.strip() for phrase in example.lower().split(",")]
                if len(phrases) < 2 or not all(map(TOKEN.search, phrases)):
                    raise ErstwhileError(f"{origin}: give two or more words, with commas between.")
                self._synonyms |= dict.fromkeys(phrases, phrases)
        self.all[:0] = [self._compile(*line) for line in lines if line[0] != "same"]

    def _compile(self, kind: str, example: str, origin: str) -> Template:
        pieces: list[_Piece] = []
        slots: list[str] = []
        for index, part in enumerate(re.split(r"\{([^{}]*)\}", example)):
            if index % 2 == 0:
                if "{" in part or "}" in part:
                    raise ErstwhileError(f"{origin}: a brace has no partner; write {{name: Ann}}.")
                pieces += self._literal(part)
                continue
            slot, _, sample = (each.strip() for each in part.partition(":"))
            _check_choice(slot, [*_SLOTS, *_SEXES], origin, "mark")
            if slot in slots or not TOKEN.search(sample):
                raise ErstwhileError(f"{origin}: use {{{slot}: ...}} once, around some text.")
            piece = _sequence(self._literal(sample)) if slot in _SEXES else _SLOTS[slot]
            pattern = piece.pattern
            # Only its shape tells a place from a person where no word comes between.
            if slot.endswith("_place") and not (pieces and pieces[-1].first_codes in ("i", "f")):
                follows_date = slots and slots[-1].endswith("_date")
                pattern = ("(?!G(?![NG]*L))" if follows_date else "") + _NOT_A_PERSON + pattern
            elif slot == "spouse" and slots and slots[-1] == "marriage_place":
                pattern = rf"(?=[TG_]|[NI]+[NG]){pattern}"
            pieces.append(_Piece(f"(?P<{slot}>{pattern})", piece.first_codes))
            slots.append(slot)
        gaps = [piece.pattern for piece in pieces].count(_ANY_WORDS)
        if not pieces or not pieces[0].first_codes or len(pieces) > _LONGEST_EXAMPLE:
            raise ErstwhileError(f"{origin}: give a short example that starts with a word or mark.")
        if gaps > _MOST_GAPS:
            raise ErstwhileError(f"{origin}: use ... at most {_MOST_GAPS} times in an example.")
        is_named = not {*slots}.isdisjoint(NAME_SLOTS)
        if not is_named and kind in ("entry", "child", "item"):
            raise ErstwhileError(f"{origin}: mark the person's name, as in {{name: Ann Lee}}.")
        if is_named and kind in ("children", "fact"):
            raise ErstwhileError(
                f"{origin}: an example that names its person is an entry or child."
            )
        whole = _sequence(pieces)
        return Template(kind, example, origin, re.compile(whole.pattern), whole.first_codes)

    def _literal(self, text: str) -> list[_Piece]:
        pieces = []
        for word in _words(text.lower()):
            if word in _MARKS:
                pieces.append(_Piece(_MARKS[word], ""))
            elif word.startswith(".."):
                pieces.append(_Piece(_ANY_WORDS, ""))
            elif word != "," and CLASS_OF_WORD.get(word) != "u":  # these may come anywhere
                choices = [
                    "".join(map(self._code, _words(phrase)))
                    for phrase in self._synonyms.get(word, [word])
                ]
                pattern = "|".join(map(re.escape, sorted(set(choices), key=len, reverse=True)))
                pieces.append(_Piece(f"(?>{pattern})", "".join({each[0] for each in choices})))
        return pieces

    def _code(self, word: str) -> str:
        bare = word.removesuffix(".") or word
        if bare != word:
            self.abbreviations.add(bare)
        if bare.isalpha() and CLASS_OF_WORD.get(bare, "w") == "w":
            self.keywords.setdefault(bare, chr(0x100 + len(self.keywords)))
        return classify(bare, self.keywords)


def _words(text: str) -> list[str]:
    """The tokens of an example, each abbreviation with its full stop."""
    words: list[str] = []
    for found in TOKEN.finditer(text):
        if found[0] == "." and words and text[found.start() - 1].isalpha():
            words[-1] += "."
        else:
            words.append(found[0])
    return words


def _sequence(pieces: list[_Piece]) -> _Piece:
    first_codes = pieces[0].first_codes if pieces else ""
    return _Piece(_BETWEEN.join(piece.pattern for piece in pieces), first_codes)


def _read_lines(text: str, name: str) -> Iterator[tuple[str, str, str]]:
    for number, line in enumerate(text.splitlines(), start=1):
        if line.strip() and not line.lstrip().startswith("#"):
            kind, _, example = (part.strip() for part in line.partition(":"))
            origin = f"{name}, line {number}"
            _check_choice(kind, [*_KINDS, "same"], origin, "kind of example")
            yield kind, example, origin


def _check_choice(word: str, choices: list[str], origin: str, what: str) -> None:
    if word not in choices:
        near = get_close_matches(word, choices, n=1) or choices
        raise ErstwhileError(f"{origin}: {word[:40]!r} is no {what}; try {', '.join(near)}.")
