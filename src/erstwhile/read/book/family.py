"""Give each phrase's facts to a person, a couple or a family."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from erstwhile.read.book.people import OPPOSITE_SEX, Fact, Marriage, Person, read_name
from erstwhile.read.book.phrases import Phrase
from erstwhile.read.book.templates import NAME_SLOTS
from erstwhile.read.book.tokens import Token, codes_of
from erstwhile.read.book.words import ORDINALS

_SEX_OF_SLOT = {"male": "M", "groom": "M", "father": "M", "female": "F", "mother": "F"}
_PARENT_SLOTS = ("parent", "father", "mother", "descent")
_ANCESTOR = re.compile(r"T*[NGI_][NGIp]*J?(?:\^[NGp]{1,3}(?![,.]?\^)(?=[,;]|$)|[,.]?\^)?")
_DOUBTFUL_DATE = re.compile(r"[XR?]|9_|.Z|Z.")
_SUPERSCRIPTS = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹", "0123456789")


@dataclass
class ChildList:
    parents: list[Person]
    family_name: str | None
    members: list[Person] = field(default_factory=list)
    is_open: bool = False  # to items with no number
    indent: int | None = None
    counts_from_one: bool = False

    def add(self, child: Person) -> None:
        child.family_name = self.family_name
        child.parents = child.parents or self.parents
        self.members.append(child)


class Families:
    """The people and facts found so far."""

    def __init__(self) -> None:
        self.people: list[Person] = []
        self.facts: list[Fact] = []

    def add_person(self, phrase: Phrase) -> Person:
        """The person that a phrase names, with whatever else it says of them."""
        slot = next(slot for slot in NAME_SLOTS if slot in phrase.slots)
        person = self._mention(phrase, slot)
        self.describe(person, phrase)
        if "twin" in phrase.slots:
            twin = self._mention(phrase, "twin")
            twin.facts, twin.parents = dict(person.facts), person.parents
            twin.facts.pop("serial", None)
        return person

    def describe(self, person: Person | None, phrase: Phrase) -> Person | None:
        """Record a phrase's facts, and return the spouse that it names."""
        marriage = Marriage(None, _order(phrase))
        for slot, tokens in phrase.slots.items():
            if slot in ("male", "female"):
                if person:
                    person.state_sex(_SEX_OF_SLOT[slot])
                self._note(person, "sex", tokens, _SEX_OF_SLOT[slot])
            elif slot.startswith("marriage"):
                marriage.facts[slot] = self._note(person, slot, tokens)
            elif slot.endswith(("date", "place")) or slot == "serial":
                value = self._note(person, slot, tokens)
                if person:
                    person.facts.setdefault(slot, value)
        if names_parents(phrase):
            parents = self._parents(phrase)
            if person and not person.parents:
                person.parents = parents
        if "spouse" in phrase.slots:
            marriage.spouse = self._mention(phrase, "spouse")
        if person and (marriage.spouse or marriage.facts):
            person.marry(marriage)
        return marriage.spouse

    def child_list(self, head: Person | None, opening: Phrase | None) -> ChildList:
        """An empty list for the couple that its opening words point to."""
        slots = opening.slots if opening else {}
        family_name = slots["family"][-1].text.lower() if "family" in slots else None
        if opening and "father" in slots and "mother" in slots:
            return ChildList(self._named_couple(head, opening), family_name)
        if head is None:
            return ChildList([], family_name)
        spouses = _spouses_meant(head, opening) if opening else head.spouses
        fathers = [each for each in [head, *spouses] if family_name in each.name.keys[-1:]]
        if len(fathers) == 1:
            fathers[0].suggest_sex("M")
            spouses = spouses if fathers[0] is head else fathers
        return ChildList([head, *spouses] if len(spouses) == 1 else [head], family_name)

    def _named_couple(self, head: Person | None, opening: Phrase) -> list[Person]:
        names = {slot: read_name(opening.slots[slot]) for slot in ("father", "mother")}
        own = next((slot for slot, name in names.items() if head and head.answers_to(name)), None)
        if not head or not own:
            return self._parents(opening)
        other = "mother" if own == "father" else "father"
        spouse = next((each for each in head.spouses if each.answers_to(names[other])), None)
        if spouse is None:
            spouse = self._mention(opening, other)
            head.marry(Marriage(spouse))
        head.suggest_sex(_SEX_OF_SLOT[own])
        return [head, spouse]

    def _parents(self, phrase: Phrase) -> list[Person]:
        parents = [self._mention(phrase, slot) for slot in _PARENT_SLOTS if slot in phrase.slots]
        if tokens := phrase.slots.get("parent_serial"):
            parents[0].facts["serial"] = self._note(parents[0], "serial", tokens)
        if len(parents) == 2:
            father, mother = parents
            is_one_surname = father.name.keys[-1:] == mother.name.keys[-1:]
            if is_one_surname and father.name.aliases and not mother.name.aliases:
                mother, father = parents  # "Ann (Lee) Gray and John Gray"
                father.sex, mother.sex = "M", "F"
            father.marry(Marriage(mother))
            if _lacks_surname(father, mother):
                father.shares_surname_with = mother
        return parents

    def _mention(self, phrase: Phrase, slot: str) -> Person:
        tokens = phrase.slots[slot]
        name = read_name(_nearest_ancestor(tokens) if slot == "descent" else tokens)
        person = Person(name, slot in ("given", "twin", "descent"))
        person.suggest_sex(_SEX_OF_SLOT.get(slot))
        self.people.append(person)
        return person

    def _note(self, person: Person | None, fact: str, tokens: list[Token], value: str = "") -> str:
        value = value or (_date_text(tokens) if fact.endswith("_date") else _as_text(tokens))
        self.facts.append(Fact(person, fact, value, tokens[0].start, tokens[-1].end))
        return value


def _spouses_meant(head: Person, opening: Phrase) -> list[Person]:
    if order := _order(opening):
        numbered = enumerate(head.marriages, start=1)
        return [each.spouse for n, each in numbered if each.spouse and (each.order or n) == order]
    if "parent" not in opening.slots or len(head.spouses) < 2:
        return head.spouses
    name = read_name(opening.slots["parent"])
    by_surname = [each for each in head.spouses if each.name.keys[-1:] == name.keys[-1:]]
    return by_surname or [each for each in head.spouses if each.answers_to(name)]


def names_parents(phrase: Phrase) -> bool:
    return not phrase.slots.keys().isdisjoint(_PARENT_SLOTS)


def sex_named(phrase: Phrase) -> str | None:
    return next((_SEX_OF_SLOT[slot] for slot in ("male", "female") if slot in phrase.slots), None)


def sex_of(person: Person) -> str | None:
    """The person's sex, or else the opposite of a spouse's."""
    opposites = (OPPOSITE_SEX[each.sex] for each in person.spouses[:5] if each.sex)
    return person.sex or next(opposites, None)


def _lacks_surname(father: Person, mother: Person) -> bool:
    words = father.name.words or [""]
    is_given_only = len(words) == 1 or words[-1].endswith(".")
    return len(mother.name.words) > 1 and (is_given_only or bool(mother.name.aliases))


def _order(phrase: Phrase) -> int | None:
    for token in phrase.slots.get("order") or phrase.slots.get("number") or []:
        if token.code in "o9":
            return int(token.text) if token.text.isdecimal() else ORDINALS.get(token.text.lower())
    return None


def _nearest_ancestor(descent: list[Token]) -> list[Token]:
    """The ancestor with the highest generation number, or else the first."""

    def ancestors() -> Iterator[tuple[int, list[Token]]]:
        for found in _ANCESTOR.finditer(codes_of(descent)):
            tokens = descent[found.start() : found.end()]
            digits = re.search(r"\d\d?", _as_text(tokens).translate(_SUPERSCRIPTS))
            yield int(digits[0]) if digits else 0, tokens

    line = list(ancestors())
    numbers = [number for number, _ in line if number]
    runs_down = numbers[:1] < numbers[-1:] or (numbers == [1] and line[0][0] == 1)
    return line[-1 if runs_down else 0][1]


def _date_text(tokens: list[Token]) -> str:
    """A date with its year last, or nothing if the print or the author leaves it in doubt."""
    codes = codes_of(tokens)
    words = [each.text for each in tokens if each.code not in "iuf_" and each.text != "day"]
    if _DOUBTFUL_DATE.search(codes.lstrip("i")):
        return ""
    if re.match("Y,?M", codes):
        words = [*words[1:], words[0]]
    return " ".join("1" if word in ("I", "I.") else word for word in words)


def _as_text(tokens: list[Token]) -> str:
    text = " ".join([token.text for token in tokens])
    return text.replace(" ,", ",").replace(" .", ".").replace("( ", "(").replace(" )", ")")
