"""Cut a book into classed tokens, and the tokens into blocks: paragraphs and items of lists."""

import re
from collections.abc import Iterator, Mapping, Set
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple
from unicodedata import normalize

from erstwhile.read.book.lines import Line, find_lines
from erstwhile.read.book.ocr import Mender
from erstwhile.read.book.words import (
    ABBREVIATIONS,
    CLASS_OF_WORD,
    MONTH_WORDS,
    PLACE_PREFIXES,
    classify,
)

_ACCENT = r"[\u0300-\u036f]"  # some systems store it apart from its letter
_LETTER = rf"(?:[^\W\d_¹²³⁰-⁹]|{_ACCENT})"
_ALPHANUMERIC = rf"(?:[^\W_¹²³⁰-⁹]|{_ACCENT})"
TOKEN = re.compile(
    r"(?! )(?:[A-Za-z]{1,40}+(?=[ ,.;])|,(?= )|"  # the commonest, for speed
    rf"(?P<raised>(?=\d)(?:(?<={_LETTER}{{3}})|(?<=[a-z]{{2}},)"
    rf"|(?<= [A-Z]\.)|(?<=\.,)|(?<=\d{{4}}[.,]))\d\d?\b"
    r"|(?<=\S)\[\d{1,3}\])"
    r"|\^\{?\w\w?(?:-\d)?\}?|[¹²³⁰⁴-⁹]+|[\dlI][\dlO]{0,3}(?:[-/]\d{1,4}){1,3}"
    r"|\d\d?(?:\.\d\d?\b){1,30}"
    rf"|[A-Z]{_LETTER}{{2,30}}(?=\d\d?\b)"
    rf"|{_ALPHANUMERIC}{{1,40}}(?:['\u2019-]{_LETTER}{{1,40}}){{0,3}}(?:-$)?"
    r"|[-_—]{2,}|\.{3,}|\. \. \.|,,|[^\s_])"
)
_LIST_ITEM = re.compile(r"(?:[9YXZ]\.?R?|R)\.?T*[NGI_]|\+|[9YXZ]\.?$")
_LONE_SERIAL = re.compile(r"(?:No\.)?\d[\d.]*[A-Za-z]?\.?")
_FOLLOWS_NAME = re.compile(r"[NGIM_)J][,.]?$")
_STATE_INITIALS = re.compile(r"[NGL]\.?,I\.I\.$")
_SENTENCE_END = re.compile(r'[.:][)"^]?$')
_MID_PHRASE = re.compile("(?:Y,|[if&u])$")
_DATED_ROW = re.compile(r'(?:[YZ],|[D"])M\.?[9_]')
_UNFINISHED_DATE = re.compile(r"M\.?(?:9[,.]?)?$")
_LONGEST_WORD = 40
_SHORT_LINE = 0.7  # of the usual width


@dataclass(slots=True)
class Token:
    text: str
    code: str
    start: int
    end: int


class Block(NamedTuple):
    tokens: list[Token]
    codes: str
    indent: int
    follows_gap: bool


def codes_of(tokens: list[Token]) -> str:
    return "".join([token.code for token in tokens])


def find_blocks(text: str, keywords: Mapping[str, str], abbreviations: Set[str]) -> Iterator[Block]:
    """Each paragraph or list item, as far as the layout tells them apart."""
    lines = find_lines(text)
    lexer = _Lexer(text, keywords, abbreviations | ABBREVIATIONS)
    widths = sorted(line.indent + line.end - line.start for line in lines)
    tokens: list[Token] = []
    last_column: list[Token] = []
    first = previous = Line(0, 0, 0, True)
    for line in lines:
        found = lexer.read(line)
        if not found:
            continue
        width = previous.indent + previous.end - previous.start
        is_short = width < _SHORT_LINE * widths[len(widths) * 9 // 10]
        if not tokens or _starts_block(tokens, found, line, first, is_short):
            if tokens:
                yield lexer.block(tokens + last_column, first)
            tokens, last_column, first = [], [], line
        elif previous is first and line.indent > first.indent:
            last_column = _take_last_column(text, tokens, first.start + line.indent - first.indent)
        tokens += found
        previous = line
    if tokens:
        yield lexer.block(tokens + last_column, first)


def _starts_block(
    before: list[Token], found: list[Token], line: Line, first: Line, after_short_line: bool
) -> bool:
    last = before[-1]
    if len(before) <= 4 and _LONE_SERIAL.fullmatch("".join(each.text for each in before)):
        return False
    ending, opening = codes_of(before[-4:]), codes_of(found[:8])
    is_open = _is_unfinished(before, line.follows_gap)
    if _DATED_ROW.match(opening):
        return True
    if _LIST_ITEM.match(opening):
        if opening[0] in "9YXZ" and _UNFINISHED_DATE.search(ending):
            return False
        is_clear = opening[0] in "+R" or opening[:2] in ("9.", "9R")
        is_clear |= 0 < line.indent <= first.indent or (last.code == "." and not _cites(before))
        return is_clear or line.follows_gap or after_short_line or not is_open
    is_hanging = line.indent > first.indent and not line.follows_gap
    if found[0].text[0].islower() or (is_hanging and last.code != ":"):
        return False
    if ending.endswith("I.") and 0 < line.indent == first.indent:
        return True
    if is_open:
        return after_short_line and (
            line.follows_gap or (opening[0] in "NGIT" and not _MID_PHRASE.search(ending))
        )
    return line.follows_gap or after_short_line or _SENTENCE_END.search(ending) is not None


def _is_unfinished(tokens: list[Token], before_gap: bool) -> bool:
    """Whether the words so far call for more. A full stop may only shorten a word."""
    if tokens[-1].code != "." or len(tokens) == 1:
        return tokens[-1].code not in '.:;)]"NGIYZX9_^'
    word = tokens[-2]
    if _STATE_INITIALS.search(codes_of(tokens[-7:])):
        return False
    if before_gap:
        return word.code in "MTq" or (word.text.islower() and len(word.text) == 1)
    return word.code in "MTqI" or _cites(tokens) or (word.text.islower() and len(word.text) < 5)


def _cites(tokens: list[Token]) -> bool:
    return [each.text for each in tokens[-2:]] == ["No", "."]


def _take_last_column(text: str, tokens: list[Token], cell_start: int) -> list[Token]:
    """Remove what is printed to the right of a table's cell that wraps."""
    if text[max(cell_start - 2, 0) : cell_start] == "  ":
        for index, token in enumerate(tokens):
            if token.start > cell_start and text[token.start - 3 : token.start] == "   ":
                column = tokens[index:]
                del tokens[index:]
                return column
    return []


def _may_be_surname(token: Token, last: Token) -> bool:
    """Whether a word such as Child or West, just after a name, is a part of it."""
    if token.text.lower() in PLACE_PREFIXES:
        return True
    return token.code > "~" and last.code != "I" and token.text[0].isupper()


class _Lexer:
    def __init__(self, text: str, keywords: Mapping[str, str], abbreviations: Set[str]) -> None:
        self._text = text
        self._year: Token | None = None
        self._abbreviations = abbreviations
        self._mender = Mender(text, {*keywords, *CLASS_OF_WORD, *MONTH_WORDS})

        @cache
        def read_word(printed: str) -> tuple[str, str]:
            word = self._mender.mend(re.sub("-(?=[a-z])", "", normalize("NFC", printed)))
            return word, classify(word, keywords)

        self._read_word = read_word

    def read(self, line: Line) -> list[Token]:
        return [
            Token(each[0], "^", *each.span())
            if each.lastgroup
            else Token(*self._read_word(each[0]), *each.span())
            for each in TOKEN.finditer(self._text, line.start, line.end)
        ]

    def block(self, tokens: list[Token], first: Line) -> Block:
        """Join split words, and decide the classes that depend on a token's neighbours."""
        if tokens[0].text in ("I", "V", "X") and re.match(r"I\.[NGT]", codes_of(tokens[:3])):
            tokens[0].code = "R"
        settled = tokens[:1]
        for token in tokens[1:]:
            last = settled[-1]
            if token.code == "." and self._is_abbreviation(last):
                last.end = token.end
                last.text += "."
            elif token.code not in ",.;9Y" and (whole := self._joined(last, token)):
                last.text, last.code = self._read_word(whole)
                last.end = token.end
            elif token.code != "^" or _FOLLOWS_NAME.search(codes_of(settled[-2:])):  # no footnote
                if last.code == "." and not (token.text[0].isupper() or token.code in '("_^'):
                    last.code = ","
                elif last.code in "NGI" and _may_be_surname(token, last):
                    token.code = "N"
                settled.append(token)
        self._fill_ditto(settled)
        codes = codes_of(settled)
        for undated in re.finditer(r"M(?![,.]?[9YZXo_]|[IR],?Y)", codes):
            token = settled[undated.start()]
            if not codes.endswith("9", 1, undated.start()):
                token.code = "G" if token.text[0].isupper() else "w"
        return Block(settled, codes_of(settled), first.indent, first.follows_gap)

    def _fill_ditto(self, tokens: list[Token]) -> None:
        opening = codes_of(tokens[:3])
        if re.match("[YZ],?M", opening):
            self._year = tokens[0]
        elif self._year and re.match('[D"]M', opening):
            tokens[0].text, tokens[0].code = self._year.text, self._year.code

    def _is_abbreviation(self, token: Token) -> bool:
        return token.code == "I" or token.text.lower() in self._abbreviations

    def _joined(self, left: Token, right: Token) -> str | None:
        if len(left.text) > _LONGEST_WORD:
            return None
        if left.text[-1] == "-" and left.text[0].isalpha() and right.text[0].isalpha():
            is_double_name = right.text.istitle()
            return (left.text if is_double_name else left.text[:-1]) + right.text
        if not left.text.isalpha():
            return None
        rest = "l" if right.code == "^" and right.text == "1" else right.text
        if rest.islower() or (rest.isupper() and right.code == "N"):
            return left.text + rest if self._mender.is_split(left.text, rest) else None
        return None
