"""Find the head of each record, and group the records into families."""

from erstwhile.read.book.family import ChildList, Families, names_parents
from erstwhile.read.book.people import Person, read_name
from erstwhile.read.book.phrases import Phrase, PhraseFinder
from erstwhile.read.book.talk import Talk
from erstwhile.read.book.tokens import Block


class Reader:
    """Reads the blocks of one book, in order."""

    def __init__(self, finder: PhraseFinder) -> None:
        self.families = Families()
        self._finder = finder
        self._talk = Talk(finder, self.families, None)
        self._entry: Person | None = None
        self._entry_indent = 0
        self._children: ChildList | None = None
        self._grandchildren: ChildList | None = None
        self._listed_serials: set[str] = set()
        self._henry_line: dict[str, Person] = {}

    def read(self, block: Block) -> list[Phrase]:
        """The phrases of the block that were used."""
        head = self._find_head(block)
        if head:
            self._talk = Talk(self._finder, self.families, self._start_record(block, head))
        elif block.follows_gap or self._finder.longest("children", block, 0):
            self._talk = Talk(self._finder, self.families, self._entry)
            if self._children and self._children.members:
                self._children.is_open = False
        phrases = self._talk.read(block, head)
        if self._talk.head is self._entry:
            self._open_list(block, phrases)
        return phrases

    def _find_head(self, block: Block) -> Phrase | None:
        entry, child = (self._finder.longest(kind, block, 0) for kind in ("entry", "child"))
        entry = entry if entry and self._is_entry(block, entry) else None
        child = child if child and self._is_child(block, child) else None
        if not entry or not child:
            return entry or child
        if entry.end != child.end:
            return entry if entry.end > child.end else child
        return child if self._continues_list(block, child) else entry

    def _is_entry(self, block: Block, entry: Phrase) -> bool:
        if "name" not in entry.slots:
            return True
        name = read_name(entry.slots["name"])
        fact = self._finder.fact_after(block, entry)
        if entry.end > len(entry.slots["name"]):
            # An index has "Lee (Leigh)", and a list of vicars has "1801. John Lee".
            is_indexed = len(name.words) == 1 and block.codes[0] in "NG"
            is_dated = block.codes[0] == "Y" and entry.slots.keys() == {"serial", "name"}
            return bool(fact) or not (is_indexed or is_dated)
        if fact and names_parents(fact):
            return True
        is_continued = self._entry and self._entry.name.keys == name.keys
        return bool(fact and block.follows_gap and len(name.words) > 1 and not is_continued)

    def _is_child(self, block: Block, child: Phrase) -> bool:
        children, fact = self._children, self._finder.fact_after(block, child)
        is_expected = children and children.is_open and children.indent in (None, block.indent)
        if len(child.slots) > 1:
            is_dated = block.codes[0] == "Y" and not fact
            return bool(is_expected or ((self._entry or children) and not is_dated))
        is_set_off = (
            block.codes[child.end : child.end + 1] in ",.;" or "^" in block.codes[: child.end]
        )
        return bool(is_expected and (fact or is_set_off))

    def _continues_list(self, block: Block, child: Phrase) -> bool:
        """Whether a head that could start an entry is rather the next child."""
        children, fact = self._children, self._finder.fact_after(block, child)
        keys = read_name(child.slots["given"]).keys if "given" in child.slots else []
        serial = child.slots["serial"][0].text if "serial" in child.slots else None
        is_founder = serial == "1" and len(keys) > 1 and not self._henry_line
        if is_founder or (fact and names_parents(fact)):
            return False
        if "number" in child.slots or (children and children.is_open and not children.members):
            return True
        if block.indent > self._entry_indent:
            return True
        if not children or not children.is_open or children.indent != block.indent:
            return False
        if serial:
            return len(keys) == 1 or serial not in self._listed_serials
        return all(keys[-1:] != parent.name.keys[-1:] for parent in children.parents)

    def _start_record(self, block: Block, head: Phrase) -> Person:
        person = self.families.add_person(head)
        has_own_parents = bool(person.parents)
        if head.template.kind == "entry":
            self._entry, self._entry_indent, self._children = person, block.indent, None
            self._grandchildren = None
        else:
            self._add_child(person, block, has_numeral="number" in head.slots)
        parent = self._parent_by_number(person)
        if parent and not has_own_parents and parent not in person.parents:
            person.parents = self.families.child_list(parent, None).parents
        return person

    def _add_child(self, child: Person, block: Block, *, has_numeral: bool) -> None:
        children = self._children = self._children or self.families.child_list(self._entry, None)
        count = None if has_numeral else child.facts.get("serial")
        # The first of a line is nobody's child, so a list from 1 gives only the order of birth.
        if count == "1" and children.members and not children.counts_from_one:
            self._grandchildren = self.families.child_list(children.members[-1], None)
        if self._grandchildren and count == str(len(self._grandchildren.members) + 1):
            children = self._grandchildren
        else:
            self._grandchildren = None
        children.counts_from_one |= count == "1"
        if count and children.counts_from_one:
            del child.facts["serial"]
        children.add(child)
        children.is_open, children.indent = True, block.indent
        self._listed_serials.add(child.facts.get("serial", ""))

    def _parent_by_number(self, person: Person) -> Person | None:
        """In the Henry and d'Aboville systems, 123 and 1.2.3 are children of 12 and 1.2."""
        if not (serial := person.facts.get("serial")):
            return None
        parent = self._henry_line.get(serial.rpartition(".")[0] or serial[:-1])
        line = self._henry_line.items() if parent else ()
        self._henry_line = {key: each for key, each in line if serial.startswith(key)}
        self._henry_line[serial] = person
        return parent if serial[-1].isdigit() else None

    def _open_list(self, block: Block, phrases: list[Phrase]) -> None:
        last = phrases[-1] if phrases and phrases[-1].template.kind == "children" else None
        is_heading = last and block.tokens[last.start].text[0].isupper()
        if is_heading or (self._entry and block.codes[-1] == ":"):
            children = (
                self._talk.run_on[-1] if last else self.families.child_list(self._entry, None)
            )
            self._children, self._grandchildren = children, None
            children.is_open = bool(children.parents)
