"""Give each phrase's facts to a person, a couple or a family."""

import re
from collections.abc import Iterator

from erstwhile.read.book.people import OPPOSITE_SEX, Fact, Marriage, Person, read_name
from erstwhile.read.book.phrases import Phrase
from erstwhile.read.book.tokens import Token, codes_of
from erstwhile.read.book.words import ORDINALS

_SEX_OF_SLOT = {"male": "M", "groom": "M", "father": "M", "female": "F", "mother": "F"}
_PARENT_SLOTS = ("parent", "father", "mother", "descent")
_SUPERSCRIPTS = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹", "0123456789")


class Families:
    """The people and facts found so far."""

    def __init__(self) -> None:
        self.people: list[Person] = []
        self.facts: list[Fact] = []

    def add_person(self, phrase: Phrase) -> Person:
        """The person that a phrase names, with whatever else it says of them."""
        slot = next(slot for slot in ("name", "given", "groom") if slot in phrase.slots)
        person = self._mention(phrase, slot)
        self.describe(person, phrase)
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

    def parents_of_list(self, head: Person | None, phrase: Phrase | None) -> list[Person]:
        """The couple whose children follow, given the words that open their list."""
        slots = phrase.slots if phrase else {}
        named = [read_name(slots[slot]) for slot in _PARENT_SLOTS if slot in slots]
        if phrase and len(named) == 2:
            known = [head, *head.spouses] if head else []
            if not head or not any(map(head.answers_to, named)):
                return self._parents(phrase)
            couple = [
                next((each for each in known if each.answers_to(name)), None)
                or self._mention(phrase, slot)
                for slot, name in zip(("father", "mother"), named, strict=True)
            ]
            for parent, sex in zip(couple, "MF", strict=True):
                parent.suggest_sex(sex)
            if couple[1] not in [couple[0], *couple[0].spouses]:
                couple[0].marry(Marriage(couple[1]))
            return list(dict.fromkeys(couple))
        if head is None:
            return []
        spouses = head.spouses
        if phrase and (order := _order(phrase)):
            numbered = enumerate(head.marriages, start=1)
            spouses = [m.spouse for n, m in numbered if m.spouse and (m.order or n) == order]
        elif named and len(spouses) > 1:
            by_surname = [each for each in spouses if each.name.keys[-1:] == named[0].keys[-1:]]
            spouses = by_surname or [each for each in spouses if each.answers_to(named[0])]
        if "family" in slots:
            surname = [slots["family"][-1].text.lower()]
            fathers = [each for each in [head, *spouses] if each.name.keys[-1:] == surname]
            if len(fathers) == 1:
                fathers[0].suggest_sex("M")
                spouses = spouses if fathers[0] is head else fathers
        return [head, *spouses] if len(spouses) == 1 else [head]

    def _parents(self, phrase: Phrase) -> list[Person]:
        parents = [self._mention(phrase, slot) for slot in _PARENT_SLOTS if slot in phrase.slots]
        if tokens := phrase.slots.get("parent_serial"):
            parents[0].facts["serial"] = self._note(parents[0], "serial", tokens)
        if len(parents) == 2:
            father, mother = parents
            father.marry(Marriage(mother))
            if _lacks_surname(father, mother):
                father.shares_surname_with = mother
        return parents

    def _mention(self, phrase: Phrase, slot: str) -> Person:
        tokens = phrase.slots[slot]
        name = read_name(_nearest_ancestor(tokens) if slot == "descent" else tokens)
        person = Person(name, slot in ("given", "descent"), _SEX_OF_SLOT.get(slot))
        self.people.append(person)
        return person

    def _note(self, person: Person | None, fact: str, tokens: list[Token], value: str = "") -> str:
        value = value or (_date_text(tokens) if fact.endswith("_date") else _as_text(tokens))
        self.facts.append(Fact(person, fact, value, tokens[0].start, tokens[-1].end))
        return value


def names_parents(phrase: Phrase) -> bool:
    return not phrase.slots.keys().isdisjoint(_PARENT_SLOTS)


def sex_named(phrase: Phrase) -> str | None:
    return next((_SEX_OF_SLOT[slot] for slot in ("male", "female") if slot in phrase.slots), None)


def sex_of(person: Person) -> str | None:
    """The person's sex, or else the opposite of a spouse's."""
    opposites = (OPPOSITE_SEX[each.sex] for each in person.spouses[:5] if each.sex)
    return person.sex or next(opposites, None)


def _lacks_surname(father: Person, mother: Person) -> bool:
    words = father.name.words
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
        for found in re.finditer(r"([TNGI][TNGIp]*J?)[,.]?(\^)?", codes_of(descent)):
            mark = descent[found.start(2)].text.translate(_SUPERSCRIPTS) if found[2] else ""
            digits = re.search(r"\d+", mark)
            yield int(digits[0]) if digits else 0, descent[found.start(1) : found.end(1)]

    line = list(ancestors())
    numbers = [number for number, _ in line if number]
    runs_down = numbers[:1] < numbers[-1:] or (numbers == [1] and line[0][0] == 1)
    return line[-1 if runs_down else 0][1]


def _date_text(tokens: list[Token]) -> str:
    """A date with its year last, or nothing if the print or the author leaves it in doubt."""
    codes = codes_of(tokens)
    if re.search(r"[XIR?]|9_|.Z|Z.", codes.lstrip("i")):
        return ""
    if re.match("Y,?M", codes):
        tokens = [*tokens[1:], tokens[0]]
    return " ".join(each.text for each in tokens if each.code not in "iuf_" and each.text != "day")


def _as_text(tokens: list[Token]) -> str:
    text = " ".join(token.text for token in tokens)
    return re.sub(r" (?=[,.)?])|(?<=\() ", "", text)
