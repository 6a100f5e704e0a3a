"""The lines of a book, without its running heads and page numbers."""

import re
from collections import Counter
from typing import NamedTuple

_LONGEST_HEADING = 70
_PAGE_NUMBER = re.compile(r"[-\[( ]*(?:(?:Page|Pg|p)\.? ?)?\d{1,4}[-\]) ]*")
_HEADING_WORD = re.compile(r"(?i)\b(?:family|genealog\w+|generation|descendants|history)\b")
_NUMBERED_HEADING = re.compile(r"\d{1,4} +[^\d,]+|[^\d,]+ \d{1,4}")
_STARTS_ENTRY = re.compile(r"[A-Z]{2}|[A-Z][\w. ]{1,40}[\^¹²³⁴-⁹\d]")


class Line(NamedTuple):
    start: int
    end: int
    indent: int
    follows_gap: bool


def find_lines(text: str) -> list[Line]:
    found = list(re.finditer(r"\S(?:[^\r\n\f]*\S)?", text))
    printed = [each.group() for each in found]
    is_heading = _find_headings(printed)
    lines: list[Line] = []
    previous_end, interrupted = 0, False
    for index, each in enumerate(found):
        space = text[previous_end : each.start()].replace("\r\n", "\n").replace("\r", "\n")
        previous_end = each.end()
        if is_heading[index] or _is_page_number(printed, is_heading, index):
            interrupted = True
            continue
        # A page may turn in the middle of a sentence.
        gap = text[lines[-1].end - 1] in ".:" if interrupted and lines else space.count("\n") > 1
        indent = len(space.rpartition("\n")[2].expandtabs())
        lines.append(Line(each.start(), each.end(), indent, gap or not lines))
        interrupted = False
    return lines


def _find_headings(printed: list[str]) -> list[bool]:
    titles = [line.strip("0123456789 .[]") for line in printed]
    uses = Counter(titles)

    def is_heading(line: str, title: str) -> bool:
        if len(line) > _LONGEST_HEADING or "," in line or ":" in line or " " not in title:
            return False
        is_paged = _NUMBERED_HEADING.fullmatch(line) is not None
        if _HEADING_WORD.search(title):
            return title.isupper() or title.istitle() or (is_paged and uses[title] > 1)
        return is_paged and title.isupper() and uses[title] > 2

    return list(map(is_heading, printed, titles))


def _is_page_number(printed: list[str], is_heading: list[bool], index: int) -> bool:
    """A number alone on its line is a serial if an entry follows, and a year if it was wrapped."""
    line = printed[index]
    if not _PAGE_NUMBER.fullmatch(line) or re.match(r"1[5-9]\d\d", line):
        return False
    following = printed[index + 1 : index + 3]
    if following and is_heading[index + 1]:
        following = following[1:] if _NUMBERED_HEADING.fullmatch(following[0]) else []
    return not (line.isdigit() and following and _STARTS_ENTRY.match(following[0]))
