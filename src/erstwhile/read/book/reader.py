"""Walk through the blocks of a book, keeping track of whom the text is about."""

import re
from dataclasses import dataclass, field

from erstwhile.read.book.family import Families, names_parents, sex_named, sex_of
from erstwhile.read.book.people import Person, read_name
from erstwhile.read.book.phrases import Phrase, PhraseFinder
from erstwhile.read.book.tokens import Block

_FILLER = re.compile(r",?(?:f[NGIL,]{1,8})?[,u(]{0,4}")
_BETWEEN_ITEMS = re.compile(r"[,:;&u]*")
_MOST_WORDS_BEFORE_PARENTS = 2
_MOST_MARRIAGES = 12


@dataclass
class _ChildList:
    parents: list[Person]
    family_name: str | None = None
    is_open: bool = False  # to items with no number
    indent: int | None = None
    counts_from_one: bool = False

    def add(self, child: Person) -> None:
        child.family_name = self.family_name
        child.parents = child.parents or self.parents
        # The first of a line is nobody's child, so such a list gives only the order of birth.
        self.counts_from_one |= child.facts.get("serial") == "1"
        if self.counts_from_one:
            child.facts.pop("serial", None)


@dataclass
class _Talk:
    """Whom a record is about: `head` throughout, `subject` in this sentence, `focus` just now."""

    head: Person | None = None
    subject: Person | None = None
    focus: Person | None = None
    is_by_pronoun: bool = False
    run_on: list[_ChildList] = field(default_factory=list)

    def turn_to(self, person: Person | None) -> None:
        self.subject = self.focus = person
        self.is_by_pronoun = False


class Reader:
    def __init__(self, finder: PhraseFinder) -> None:
        self.families = Families()
        self._find = finder.longest
        self._entry: Person | None = None
        self._entry_indent = 0
        self._children: _ChildList | None = None
        self._listed: dict[str, Person] = {}
        self._talk = _Talk()

    def read(self, block: Block) -> list[Phrase]:
        """Read one block, and return the phrases that were used."""
        head = self._find_head(block)
        if head:
            self._start_record(block, head)
        elif block.follows_gap or self._find("children", block, 0):
            self._talk = _Talk(self._entry)
            if self._children and self._children.indent is not None:
                self._children.is_open = False
        phrases = self._read_body(block, [head] if head else [])
        if self._talk.head is self._entry:
            self._open_list(block, phrases)
        return phrases

    def _find_head(self, block: Block) -> Phrase | None:
        entry, child = self._find("entry", block, 0), self._find("child", block, 0)
        if entry and not self._is_entry(block, entry):
            entry = None
        if child and not self._is_child(block, child):
            child = None
        if not entry or not child:
            return entry or child
        if entry.end != child.end:
            return entry if entry.end > child.end else child
        return child if self._continues_list(block, entry) else entry

    def _is_entry(self, block: Block, entry: Phrase) -> bool:
        if len(entry.slots) > 1 or "name" not in entry.slots:
            return True
        name = read_name(entry.slots["name"])
        is_continued = self._entry and self._entry.name.keys == name.keys
        fact = self._fact_after(block, entry)
        if fact and names_parents(fact):
            return True
        return bool(fact and block.follows_gap and len(name.words) > 1 and not is_continued)

    def _is_child(self, block: Block, child: Phrase) -> bool:
        if len(child.slots) > 1:
            return self._entry is not None or self._children is not None
        children = self._children
        if not children or not children.is_open or children.indent not in (None, block.indent):
            return False
        return block.codes[child.end : child.end + 1] in ",.;" or bool(
            self._fact_after(block, child)
        )

    def _continues_list(self, block: Block, entry: Phrase) -> bool:
        """Whether a head that could start an entry is rather the next child."""
        children = self._children
        if children and children.is_open and children.indent is None:
            return True
        if block.indent != self._entry_indent:
            return block.indent > self._entry_indent
        if not children or not children.is_open or children.indent != block.indent:
            return False
        name = read_name(entry.slots.get("name") or block.tokens[: entry.end])
        if "serial" not in entry.slots:
            fact = self._fact_after(block, entry)
            surnames = [parent.name.keys[-1:] for parent in children.parents]
            return not (fact and names_parents(fact)) and name.keys[-1:] not in surnames
        return len(name.words) == 1 or entry.slots["serial"][0].text not in self._listed

    def _fact_after(self, block: Block, phrase: Phrase) -> Phrase | None:
        filler = _FILLER.match(block.codes, phrase.end)
        return self._find("fact", block, filler.end() if filler else phrase.end)

    def _start_record(self, block: Block, head: Phrase) -> None:
        person = self.families.add_person(head)
        if head.template.kind == "entry":
            self._entry, self._entry_indent, self._children = person, block.indent, None
        else:
            self._children = self._children or self._list_of(self._entry, None)
            self._children.add(person)
            self._children.is_open, self._children.indent = True, block.indent
            if serial := person.facts.get("serial"):
                self._listed[serial] = person
        self._talk = _Talk(person, person, person)

    def _open_list(self, block: Block, phrases: list[Phrase]) -> None:
        last = phrases[-1] if phrases and phrases[-1].template.kind == "children" else None
        is_heading = last and block.tokens[last.start].text[0].isupper()
        if is_heading or (self._entry and block.codes[-1] == ":"):
            self._children = self._talk.run_on[-1] if last else self._list_of(self._entry, None)
            self._children.is_open = bool(self._children.parents)

    def _list_of(self, parent: Person | None, opening: Phrase | None) -> _ChildList:
        family = opening.slots.get("family") if opening else None
        parents = self.families.parents_of_list(parent, opening)
        return _ChildList(parents, family[-1].text.lower() if family else None)

    def _read_body(self, block: Block, phrases: list[Phrase]) -> list[Phrase]:
        talk, codes = self._talk, block.codes
        position = phrases[-1].end if phrases else 0
        while position < len(codes):
            if phrase := self._read_phrase(block, position, phrases[-1] if phrases else None):
                phrases.append(phrase)
                position = phrase.end
                continue
            if codes[position] == "." and talk.subject:
                talk.turn_to(talk.head)
            elif codes[position] == ";" and not talk.is_by_pronoun:
                talk.focus = talk.subject
            position += 1
        return phrases

    def _read_phrase(self, block: Block, start: int, last: Phrase | None) -> Phrase | None:
        talk = self._talk
        skipped = block.codes[max(last.end if last else 0, start - 30) : start]
        if talk.run_on and (item := self._find("item", block, start)):
            is_numbered = "number" in item.slots
            is_next = last and last.template.kind in ("children", "item")
            if is_numbered or (is_next and _BETWEEN_ITEMS.fullmatch(skipped) and (
                last and "number" not in last.slots
            )):  # fmt: skip
                child = self.families.add_person(item)
                talk.run_on[0 if is_numbered else -1].add(child)
                talk.turn_to(child)
                return item
        if fact := self._find("fact", block, start):
            self._place(fact, skipped)
            return fact
        if opening := self._find("children", block, start):
            is_nested = (
                talk.subject and talk.run_on and talk.subject.parents is talk.run_on[0].parents
            )
            children = self._list_of(talk.subject if is_nested else talk.head, opening)
            talk.run_on = [talk.run_on[0], children] if is_nested else [children]
            return opening
        subject = self._find("subject", block, start)
        if subject and ("name" not in subject.slots or start == 0 or block.codes[start - 1] == "."):
            fact = self._fact_after(block, subject)
            if fact or "name" not in subject.slots:
                self._turn_to(subject, fact)
                return subject
        return None

    def _turn_to(self, subject: Phrase, fact: Phrase | None) -> None:
        talk = self._talk
        person = talk.subject or talk.head
        couple = [person, *person.spouses[::-1]] if person else []
        if "name" in subject.slots:
            name = read_name(subject.slots["name"])
            known = next((each for each in couple if each.answers_to(name)), None)
            if not known and len(name.words) > 1:
                talk.turn_to(self.families.add_person(subject))
            else:
                talk.turn_to(person if known else None)
                talk.focus = known
        elif person and fact:
            sex = sex_named(subject)
            own_sex = sex_of(person)
            is_repeated = not person.facts.keys().isdisjoint(fact.slots) or (
                names_parents(fact) and bool(person.parents)
            )
            is_spouse = subject.end - subject.start > 1 or (
                own_sex != sex if own_sex else is_repeated
            )
            talk.subject, talk.is_by_pronoun = person, True
            talk.focus = couple[1] if is_spouse and couple[1:] else None if is_spouse else person
            # With no spouse's pronoun to go by, only a marriage is surely the subject's.
            if talk.focus and (own_sex or is_spouse or "spouse" in fact.slots or not couple[1:]):
                self.families.describe(talk.focus, subject)

    def _place(self, fact: Phrase, skipped: str) -> None:
        """Give a phrase to the person that it is most likely about."""
        talk = self._talk
        person = talk.focus
        is_marriage = any(slot.startswith(("spouse", "marriage")) for slot in fact.slots)
        if is_marriage:
            person = self._who_married(fact)
        elif person and names_parents(fact):
            if person.parents and person is talk.subject and person.spouses:
                person = person.spouses[-1]
            if person.parents or skipped.count("w") > _MOST_WORDS_BEFORE_PARENTS:
                person = None
        elif person and not person.facts.keys().isdisjoint(fact.slots):
            others = [*talk.subject.spouses[-1:], talk.subject] if talk.subject else []
            free = (each for each in others if each.facts.keys().isdisjoint(fact.slots))
            person = None if talk.is_by_pronoun else next(free, None)
        spouse = self.families.describe(person, fact)
        if is_marriage and person is talk.subject:
            talk.focus, talk.is_by_pronoun = spouse or person, False

    def _who_married(self, fact: Phrase) -> Person | None:
        subject, focus = self._talk.subject, self._talk.focus
        if not subject or len(subject.marriages) >= _MOST_MARRIAGES:
            return None
        if "number" in fact.slots:
            return subject if subject.marriages else None
        if focus is subject or "order" in fact.slots:
            return subject
        # After "m. Ann, dau. of John Lee", a marriage with no number is as likely John's.
        return None if not focus or focus.parents or self._talk.is_by_pronoun else subject
