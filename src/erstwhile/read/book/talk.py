"""Follow the sentences of a record, keeping track of whom they are about."""

import re

from erstwhile.read.book.family import ChildList, Families, names_parents, sex_named, sex_of
from erstwhile.read.book.people import Person, read_name
from erstwhile.read.book.phrases import Phrase, PhraseFinder
from erstwhile.read.book.tokens import Block

_BETWEEN_NAMES = re.compile(r"[,:;&u]*")
_MOST_WORDS_BEFORE_PARENTS = 2
_MOST_MARRIAGES = 12


class Talk:
    """A record is about its `head`, a sentence about its subject, and a clause about its focus."""

    def __init__(self, finder: PhraseFinder, families: Families, head: Person | None) -> None:
        self.head = head
        self.run_on: list[ChildList] = []  # the head's children, and perhaps one child's
        self._finder = finder
        self._families = families
        self._subject: Person | None = None
        self._focus: Person | None = None
        self._is_by_pronoun = False

    def read(self, block: Block, head: Phrase | None) -> list[Phrase]:
        """The phrases of a block, whose facts have been given to their people."""
        phrases, position = ([head], head.end) if head else ([], 0)
        if head:
            self._turn_to(self.head)
        while position < len(block.codes):
            code = block.codes[position]
            if code == "." and self._subject:
                self._turn_to(self.head)
            elif code == ";" and not self._is_by_pronoun:
                self._focus = self._subject
            elif code != "," and (phrase := self._read_phrase(block, position, phrases[-1:])):
                phrases.append(phrase)
                position = phrase.end - 1
            position += 1
        return phrases

    def _turn_to(self, person: Person | None) -> None:
        self._subject = self._focus = person
        self._is_by_pronoun = False

    def _read_phrase(self, block: Block, start: int, last: list[Phrase]) -> Phrase | None:
        find = self._finder.longest
        skipped = block.codes[max(last[0].end if last else 0, start - 30) : start]
        item = find("item", block, start) if self.run_on and self.run_on[0].parents else None
        if item and ("number" in item.slots or (last and self._expects_child(last[0], skipped))):
            child = self._families.add_person(item)
            self.run_on[0 if "number" in item.slots else -1].add(child)
            self._turn_to(child)
            return item
        if fact := find("fact", block, start):
            self._place(fact, skipped)
            return fact
        if opening := find("children", block, start):
            outer = self.run_on[:1] if self._is_about_child() else []
            parent = self._subject if outer else self.head
            self.run_on = [*outer, self._families.child_list(parent, opening)]
            return opening
        starts_sentence = start == 0 or block.codes[start - 1] == "."
        if (starts_sentence or block.codes[start] > "~") and (
            subject := find("subject", block, start)
        ):
            fact = self._finder.fact_after(block, subject)
            if "name" not in subject.slots:
                if fact:
                    self._follow_pronoun(subject, fact)
                return subject
            # A lone word between a stop and a comma is the end of a place: "Troy. Pa., m."
            if fact and block.codes[start + 1 : start + 2] != ",":
                self._follow_name(subject)
                return subject
        return None

    def _is_about_child(self) -> bool:
        parents = self._subject.parents if self._subject else None
        return any(parents is children.parents for children in self.run_on)

    def _expects_child(self, last: Phrase, skipped: str) -> bool:
        if last.template.kind in ("children", "item") and "number" not in last.slots:
            needs_colon = "parent" in last.slots  # "by Ann Lee: Tom", not "by Ann Lee, Boston"
            return bool(_BETWEEN_NAMES.fullmatch(skipped)) and (":" in skipped or not needs_colon)
        return skipped.endswith((";", ";&")) and self._is_about_child()

    def _couple(self) -> list[Person]:
        """The subject, then the spouses from the last to the first."""
        person = self._subject or self.head
        return [person, *person.spouses[::-1]] if person else []

    def _follow_name(self, subject: Phrase) -> None:
        name, couple = read_name(subject.slots["name"]), self._couple()
        if known := next((each for each in couple if each.answers_to(name)), None):
            self._turn_to(couple[0])
            self._focus = known
        else:
            self._turn_to(self._families.add_person(subject) if len(name.words) > 1 else None)

    def _follow_pronoun(self, pronoun: Phrase, fact: Phrase) -> None:
        if not (couple := self._couple()):
            return
        person, *spouses = couple
        own_sex = sex_of(person)
        is_spouse = pronoun.end - pronoun.start > 1 or (
            own_sex != sex_named(pronoun) if own_sex else _repeats(person, fact)
        )
        self._subject, self._is_by_pronoun = person, True
        self._focus = next(iter(spouses), None) if is_spouse else person
        # Of a couple whose sexes are unknown, either may be the one who died.
        if self._focus and (own_sex or is_spouse or not spouses or "spouse" in fact.slots):
            self._families.describe(self._focus, pronoun)

    def _place(self, fact: Phrase, skipped: str) -> None:
        """Give a phrase to the person that it is most likely about."""
        person, subject = self._focus, self._subject
        is_marriage = any(slot.startswith(("spouse", "marriage")) for slot in fact.slots)
        if is_marriage:
            person = self._who_married(fact)
        elif names_parents(fact) and skipped.count("w") > _MOST_WORDS_BEFORE_PARENTS:
            person = None
        elif person and _repeats(person, fact):
            others = [*subject.spouses[-1:], subject] if subject and not self._is_by_pronoun else []
            person = next((each for each in others if not _repeats(each, fact)), None)
        spouse = self._families.describe(person, fact)
        if is_marriage and person is subject:
            self._focus, self._is_by_pronoun = spouse or person, False

    def _who_married(self, fact: Phrase) -> Person | None:
        subject, focus = self._subject, self._focus
        if not subject or len(subject.marriages) >= _MOST_MARRIAGES:
            return None
        if "number" in fact.slots:
            return subject if subject.marriages else None
        if focus is subject or "order" in fact.slots:
            return subject
        # After "m. Ann, dau. of John Lee", a marriage with no number is as likely John's.
        return None if not focus or focus.parents or self._is_by_pronoun else subject


def _repeats(person: Person, fact: Phrase) -> bool:
    """Whether the phrase says something that is already known of the person."""
    return bool(person.facts.keys() & fact.slots.keys() or (person.parents and names_parents(fact)))
