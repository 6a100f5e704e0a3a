"""Find the phrases of a block: at each place, the longest that a template matches."""

import re
from collections import defaultdict
from dataclasses import dataclass

from erstwhile.read.book.templates import Template
from erstwhile.read.book.tokens import Block, Token

_FILLER = re.compile(r",?(?:f[NGIL,]{1,8})?[,uo(]{0,4}")


@dataclass(slots=True)
class Phrase:
    template: Template
    start: int
    end: int
    slots: dict[str, list[Token]]


class PhraseFinder:
    def __init__(self, templates: list[Template]) -> None:
        self._starting: dict[tuple[str, str], list[Template]] = defaultdict(list)
        for template in templates:
            for code in set(template.first_codes):
                self._starting[template.kind, code].append(template)

    def longest(self, kind: str, block: Block, start: int) -> Phrase | None:
        best: tuple[Template, re.Match[str]] | None = None
        end = start
        for template in self._starting.get((kind, block.codes[start : start + 1]), ()):
            found = template.pattern.match(block.codes, start)
            if found and found.end() > end:
                best, end = (template, found), found.end()
        if best is None:
            return None
        template, found = best
        slots = {
            slot: block.tokens[found.start(slot) : found.end(slot)]
            for slot, codes in found.groupdict().items()
            if codes
        }
        return Phrase(template, start, end, slots)

    def fact_after(self, block: Block, phrase: Phrase) -> Phrase | None:
        """The fact that comes next, perhaps after a home town or a word such as "was"."""
        filler = _FILLER.match(block.codes, phrase.end)
        return self.longest("fact", block, filler.end() if filler else phrase.end)
