"""Say how much of a book the templates matched, and what they left."""

import re
from collections import Counter

import polars as pl

from erstwhile.read.book.phrases import Phrase
from erstwhile.read.book.templates import Template
from erstwhile.read.book.tokens import Block

_SHOWN = 15
_SHAPE_WORDS = 8
_SHAPE_PART = re.compile(
    r"(?P<DATE>Y,?M9?|9?M[9,]{0,3}Y|Y)|(?P<Name>[TNGIL][TNGILp^]*)|(?P<number>[9XZ])|."
)
_CLAUSE = re.compile(r"[^.;:,()][^.;]{1,40}")


class Coverage:
    def __init__(self, text: str) -> None:
        self._text = text
        self._matches: Counter[Template] = Counter()
        self._characters: Counter[Template] = Counter()
        self._shapes: Counter[str] = Counter()
        self._first_seen: dict[str, tuple[int, int]] = {}

    def add(self, block: Block, phrases: list[Phrase]) -> None:
        position = 0
        for phrase in phrases:
            tokens = block.tokens[phrase.start : phrase.end]
            self._matches[phrase.template] += 1
            self._characters[phrase.template] += sum(each.end - each.start for each in tokens)
            self._count_shapes(block, position, phrase.start)
            position = phrase.end
        self._count_shapes(block, position, len(block.codes))

    def describe(self, name: str, people: int, facts: pl.DataFrame) -> str:
        printed = sum(map(len, self._text.split()))
        share = min(self._characters.total() / printed, 1)
        lines = [
            f"{name}: {people:,} mentions of people; templates matched {share:.0%} of the text."
        ]
        lines += ["", "  Text  Phrases  Template"]
        lines += [
            f"{characters / printed:6.1%} {self._matches[each]:8,}  {each.kind}: {each.example}"
            for each, characters in self._characters.most_common()
        ]
        shapes = [
            f"{count:6,}  {shape}  ({self._place(*self._first_seen[shape])})"
            for shape, count in self._shapes.most_common(_SHOWN)
            if count > 1
        ]
        unread = facts.filter(pl.col("value").is_null())
        unplaced = facts.filter(pl.col("record_id").is_null() & (pl.col("fact") != "sex"))
        for title, items in [
            ("Frequent shapes that no template matched", shapes),
            (f"Unread dates ({unread.height:,})", self._quote(unread)),
            (f"Facts that fit no named person ({unplaced.height:,})", self._quote(unplaced)),
        ]:
            if items:
                lines += ["", f"{title}:", *items]
        return "\n".join(lines)

    def _count_shapes(self, block: Block, start: int, end: int) -> None:
        """Count the opening of each unmatched clause, up to its last name or date."""
        for clause in _CLAUSE.finditer(block.codes, start, end):
            parts = list(_SHAPE_PART.finditer(block.codes, *clause.span()))[:_SHAPE_WORDS]
            while parts and parts[-1].lastgroup not in ("Name", "DATE"):
                parts.pop()
            words = [part.lastgroup or block.tokens[part.start()].text for part in parts]
            if {*words} - {"Name", "number", ","}:  # or else it is an index, or an address
                shape = " ".join(words).replace(" ,", ",")
                self._shapes[shape] += 1
                span = block.tokens[clause.start()].start, block.tokens[parts[-1].end() - 1].end
                self._first_seen.setdefault(shape, span)

    def _quote(self, facts: pl.DataFrame) -> list[str]:
        spans = facts.select("start", "end").head(_SHOWN).iter_rows()
        rest = [f"  and {facts.height - _SHOWN:,} more, in the table of facts"]
        return [f"  {self._place(*span)}" for span in spans] + rest * (facts.height > _SHOWN)

    def _place(self, start: int, end: int) -> str:
        line = self._text.count("\n", 0, start) + 1
        return f"line {line}: {' '.join(self._text[start:end].split())}"
