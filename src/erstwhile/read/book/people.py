"""A mention of a person, and what the book says of them."""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

from erstwhile.read.book.tokens import Token, codes_of

_NAME_PART = re.compile(r'\(.*?\)|".*?"|,II|.')
OPPOSITE_SEX = {"M": "F", "F": "M"}
_SEX_OF_TITLE = {"mr": "M", "sir": "M", "mrs": "F", "miss": "F"}


class Name(NamedTuple):
    """A name as printed. `words` leaves out titles, brackets and generation numbers."""

    words: list[str]
    aliases: list[tuple[int, str]]  # each with the number of words before it
    generation_at: int | None  # likewise
    titles: list[str]
    suffix: str | None
    start: int
    end: int
    keys: list[str]  # the words in lower case, without blanks


def read_name(tokens: list[Token]) -> Name:
    """Sort the tokens of a name. A blank in place of a word gives an empty word."""
    words: list[str] = []
    aliases, titles = [], []
    generation_at = suffix = None
    end = tokens[0].end
    for part in _NAME_PART.finditer(codes_of(tokens)):
        token, code = tokens[part.start()], part[0][0]
        if code in '("':
            inner = tokens[part.start() + 1 : part.end() - 1]
            aliases.append((len(words), " ".join(each.text for each in inner if each.code != "r")))
        elif code == "^":
            generation_at = len(words)
        elif code == "T":
            titles.append(token.text.lower().rstrip("."))
        elif code in "JR":
            suffix = suffix if token.text.lower().startswith("esq") else token.text
        elif code == "_":
            if not words or token.start > end:
                words.append("")
        elif code not in ",.":
            words.append(token.text)
        if code not in "^,.":
            end = tokens[part.end() - 1].end
    keys = [word.lower() for word in words if word]
    return Name(words, aliases, generation_at, titles, suffix, tokens[0].start, end, keys)


@dataclass(eq=False, slots=True)
class Marriage:
    spouse: "Person | None"
    order: int | None = None
    facts: dict[str, str] = field(default_factory=dict)


@dataclass(eq=False, slots=True)
class Person:
    name: Name
    is_listed: bool = False  # by given names, as a child is
    sex: str | None = None
    sex_is_inferred: bool = False
    shares_surname_with: "Person | None" = None  # the wife, in "John and Ann Lee"
    family_name: str | None = None  # of a listed child, as the list's heading gives it
    facts: dict[str, str] = field(default_factory=dict)
    parents: list["Person"] = field(default_factory=list)
    marriages: list[Marriage] = field(default_factory=list)

    def __post_init__(self) -> None:
        for title in self.name.titles:
            self.suggest_sex(_SEX_OF_TITLE.get(title))

    @property
    def spouses(self) -> list["Person"]:
        return [marriage.spouse for marriage in self.marriages if marriage.spouse]

    def suggest_sex(self, sex: str | None) -> None:
        if sex and not self.sex:
            self.sex, self.sex_is_inferred = sex, True

    def state_sex(self, sex: str) -> None:
        if not self.sex or self.sex_is_inferred:
            self.sex, self.sex_is_inferred = sex, False

    def marry(self, marriage: Marriage) -> None:
        self.marriages.append(marriage)
        if marriage.spouse:
            marriage.spouse.marriages.append(Marriage(self, None, marriage.facts))

    def answers_to(self, name: Name) -> bool:
        """Whether a later, perhaps shorter, name could be this person's."""
        mine, theirs = self.name.keys, name.keys
        if not mine or not theirs:
            return False
        if len(theirs) == 1:
            return theirs[0] in mine
        is_initial = len(theirs[0].rstrip(".")) == 1 and theirs[0][0] == mine[0][0]
        return theirs[0] == mine[0] or (is_initial and theirs[-1] == mine[-1])


class Fact(NamedTuple):
    """Something read from `text[start:end]`. It has no person where nobody fitted."""

    person: Person | None
    fact: str
    value: str
    start: int
    end: int
