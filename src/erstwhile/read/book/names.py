"""Split names into their parts, by how the book uses each word."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from erstwhile.read.book.family import sex_of
from erstwhile.read.book.people import Person
from erstwhile.read.book.words import SURNAME_PREFIXES, given_names

_SURE = 1e9
_FEMININE_ENDINGS = ("a", "ah", "ie", "y", "ne", "te", "le", "je", "beth", "et", "ice", "ann")


class NameParts(NamedTuple):
    given_name: str
    surname: str
    married_name: str
    other_names: list[str]


class NameUsage:
    """How often each word comes first or last in a name, and for which sex."""

    def __init__(self, people: Sequence[Person]) -> None:
        self._lean_to_surname: Counter[str] = Counter()
        self._lean_to_female: Counter[str] = Counter()
        for person in people:
            keys = person.name.keys
            if person.is_listed or len(keys) > 1:
                self._lean_to_surname[keys[0]] -= 1
                self._lean_to_surname[keys[-1]] += not person.is_listed
                self._lean_to_female[keys[0]] += {"F": 1, "M": -1, None: 0}[sex_of(person)]

    def father_and_mother(self, parents: list[Person]) -> tuple[Person | None, Person | None]:
        if len(parents) == 2:
            father, mother = sorted(parents, key=self._femininity)
            return father, mother
        if not parents:
            return None, None
        return (None, parents[0]) if self._femininity(parents[0]) > 0 else (parents[0], None)

    def _femininity(self, person: Person) -> float:
        if sex := sex_of(person):
            return 2 * _SURE if sex == "F" else -2 * _SURE
        if not person.name.keys:
            return 0
        if self._maiden_name(person, len(person.name.words) - 1):
            return _SURE
        given = person.name.keys[0]
        return self._lean_to_female[given] + (0.5 if given.endswith(_FEMININE_ENDINGS) else -0.5)

    def split(self, person: Person) -> NameParts:
        name = person.name
        at = self._surname_start(person)
        given, surname = _joined(name.words[:at]), _joined(name.words[at:])
        maiden = self._maiden_name(person, at) if surname else ""
        others = [alias for _, alias in name.aliases if alias != maiden]
        has_husbands_name = any(each.shares_surname_with is person for each in person.spouses)
        married = ""
        if maiden or has_husbands_name or "mrs" in name.titles:
            married, surname = surname, maiden
        if wife := person.shares_surname_with:
            surname = _joined(wife.name.words[self._surname_start(wife) :])
        return NameParts(given, surname, married, others)

    def _maiden_name(self, person: Person, surname_start: int) -> str:
        """The Lee of "Ann (Lee) Gray", but not the Polly of "Mary (Polly) Gray"."""
        if person.sex != "M" and surname_start != person.name.generation_at:
            for position, alias in person.name.aliases:
                if position == surname_start and self._is_surname(alias.split()[-1]):
                    return alias
        return ""

    def _surname_start(self, person: Person) -> int:
        words, generation_at = person.name.words, person.name.generation_at
        last = words[-1].lower()
        if generation_at and generation_at < len(words):
            return generation_at
        if person.shares_surname_with or len(last.rstrip(".")) == 1:
            return len(words)
        if person.is_listed:
            if len(words) == 1 or last not in self._family_names(person):
                return len(words)
        elif len(words) == 1:
            is_titled = bool(person.name.titles) and self._is_surname(last)
            return 0 if is_titled or self._lean_to_surname[last] > 0 else 1
        start = len(words) - 1
        while start and words[start - 1].lower().rstrip(".") in SURNAME_PREFIXES:
            start -= 1
        return start

    def _family_names(self, child: Person) -> Iterator[str | None]:
        """What the surname of a listed child may be: the list's, or the father's if he has one."""
        person: Person | None = child
        for _ in range(2):
            if not person or not person.is_listed:
                return
            yield person.family_name
            person = self.father_and_mother(person.parents)[0]
            yield from person.name.keys[-1:] if person and not person.is_listed else ()

    def _is_surname(self, word: str) -> bool:
        lean = self._lean_to_surname[word.lower()]
        return lean > 0 if lean else word.lower() not in given_names()


def _joined(words: list[str]) -> str:
    return " ".join(filter(None, words))
