"""The fields that records are compared on, each cleaned from the columns that feed it."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import reduce
from typing import NamedTuple

import numpy as np
import polars as pl

from erstwhile.kernels import Array, taken, tally
from erstwhile.parts import Kept, in_tasks, keep
from erstwhile.records import names, places
from erstwhile.records.align import Aligned
from erstwhile.records.coded import MISSING, Coded, merged
from erstwhile.records.events import date_words
from erstwhile.records.roles import Role
from erstwhile.records.text import clean, clean_list
from erstwhile.records.timeline import Births

YEAR_STEPS = 24
"""A year of birth is coded in this many steps."""


class Kind(StrEnum):
    """Fields of one kind are compared alike and start from the same priors."""

    SEX = "sex"
    YEAR = "year"
    MONTH = "month"
    DAY = "day"
    GIVEN = "given"
    FAMILY = "family"
    MIDDLE = "middle"
    FURTHER = "further"  # middle names after the first
    NAME_LENGTH = "name_length"  # whether there are middle and further names
    SUFFIX = "suffix"
    ALIAS = "alias"
    REGION = "region"
    POSTCODE = "postcode"
    STREET = "street"
    UNIT = "unit"
    ORIGIN = "origin"
    EVENT = "event"
    PARENT = "parent"
    RELATIVE = "relative"
    MATCHED = "matched"  # the person that a relative was found to be
    IDENTIFIER = "identifier"
    OTHER = "other"
    HOUSEMATES = "housemates"  # the other members of the record's group
    KEY = "key"  # a source's own id for a person, which is a rule and not evidence


NAME_PARTS = (Kind.GIVEN, Kind.MIDDLE, Kind.FURTHER, Kind.FAMILY)
NAMES = (*NAME_PARTS, Kind.PARENT, Kind.RELATIVE)
"""The kinds whose values may be nicknames."""
ADDRESS = ("country", "state", "county", "city", "postcode", "street", "unit")
"""The fields of an address, each lying within the one before."""
BIRTH = ("birth_year", "birth_month", "birth_day")


@dataclass(frozen=True)
class Column:
    """One field of every row, in input order."""

    name: str
    kind: Kind
    codes: Kept[Array]
    uses: Array
    """How many rows have each code."""
    values: pl.Series | None
    """The text that each code stands for. The parts of a name share theirs."""

    @classmethod
    def of(cls, name: str, kind: Kind, codes: Array, values: pl.Series | None = None) -> "Column":
        uses = tally(codes, codes.max(initial=-1) + 1 if values is None else len(values))
        return cls(name, kind, keep(codes), uses, values)


class Feed(NamedTuple):
    """Text for a field, as `Coded` holds it."""

    codes: Kept[Array]
    values: pl.Series


def _whole(
    cleaner: Callable[[pl.Series], pl.Series],
) -> Callable[[pl.Series], dict[str, pl.Series]]:
    return lambda values: {"": cleaner(values)}


# How each role's column is parsed into fields, and the kind of the field named after the column.
_PARSERS: dict[Role, tuple[Callable[[pl.Series], dict[str, pl.Series]], Kind | None]] = {
    Role.SEX: (_whole(names.clean_sex), Kind.SEX),
    Role.SUFFIX: (_whole(names.clean_suffix), Kind.SUFFIX),
    Role.MIDDLE: (names.parse_middle, None),
    Role.GIVEN: (names.parse_given, None),
    Role.FAMILY: (names.parse_family, None),
    Role.NAME: (names.parse_whole, None),
    Role.COUNTRY: (_whole(clean), Kind.REGION),
    Role.STATE: (_whole(clean), Kind.REGION),
    Role.COUNTY: (_whole(clean), Kind.REGION),
    Role.CITY: (_whole(clean), Kind.REGION),
    Role.POSTCODE: (_whole(places.clean_postcode), Kind.POSTCODE),
    Role.UNIT: (_whole(places.clean_unit), Kind.UNIT),
    Role.STREET: (places.parse_street, None),
    Role.BIRTH_PLACE: (_whole(places.clean_place), Kind.ORIGIN),
    Role.PLACE: (_whole(clean), Kind.REGION),
    Role.IDENTIFIER: (
        _whole(lambda values: clean(values).str.replace_all(" ", "")),
        Kind.IDENTIFIER,
    ),
    Role.LIFE_PLACE: (_whole(places.clean_place), Kind.ORIGIN),
    **dict.fromkeys(
        (Role.CHRISTENING_DATE, Role.MARRIAGE_DATE, Role.DEATH_DATE, Role.BURIAL_DATE),
        (_whole(date_words), Kind.EVENT),
    ),
    **dict.fromkeys((Role.FATHER, Role.MOTHER), (_whole(clean), Kind.PARENT)),
    **dict.fromkeys((Role.SPOUSE, Role.CHILD), (_whole(clean), Kind.RELATIVE)),
    Role.SERIAL: (_whole(clean), Kind.IDENTIFIER),
    Role.KEY: (_whole(lambda values: values.str.strip_chars().replace("", None)), Kind.KEY),
    Role.HOUSEHOLD: (_whole(clean), Kind.OTHER),
    Role.RELATION: (_whole(clean), Kind.OTHER),
    Role.LIST: (_whole(clean_list), Kind.OTHER),
    Role.EVIDENCE: (_whole(clean), Kind.OTHER),
}


def build_columns(aligned: Aligned, born: Births) -> list[Column]:
    """Every field that has a value."""

    def parse(task: tuple[Role, str]) -> list[tuple[str, Kind, Feed]]:
        role, slot = task
        parser, kind = _PARSERS[role]
        column = aligned.coded(slot)
        index = keep(column.index)
        return [
            (part or slot, kind or Kind(part), Feed(index, values))
            for part, values in parser(column.values).items()
            if values.null_count() < len(values)
        ]

    tasks = [(role, slot) for role in _PARSERS for slot in sorted(aligned.slots(role))]
    feeds: dict[tuple[str, Kind], list[Feed]] = defaultdict(list)
    for parts in reversed(in_tasks(parse, reversed(tasks))):
        for name, kind, feed in parts:
            feeds[name, kind].append(feed)
    columns = [*_birth_columns(born), *coded_columns(feeds, _first_present), *_aliases(aligned)]
    return [column for column in columns if column.uses.any()]


def coded_columns(
    feeds: Mapping[tuple[str, Kind], Sequence[Feed]], combine: Callable[[Iterator[Array]], Array]
) -> list[Column]:
    """Number each field's values in sorted order, and `combine` its feeds' numbers."""

    def code(fields: list[tuple[str, Kind, Sequence[Feed]]]) -> list[Column]:
        values, places = merged([feed.values for *_, own in fields for feed in own])
        place = iter(places)
        return [
            Column.of(name, kind, combine(taken(next(place), feed.codes()) for feed in own), values)
            for name, kind, own in fields
        ]

    sharing = defaultdict(list)
    for (name, kind), own in feeds.items():
        sharing["" if kind in NAME_PARTS else name].append((name, kind, own))
    largest_first = sorted(sharing.values(), key=lambda fields: -len(fields[0][2][0].values))
    return [column for own in in_tasks(code, largest_first) for column in own]


def _first_present(alternatives: Iterator[Array]) -> Array:
    return reduce(lambda codes, other: np.where(codes < 0, other, codes), alternatives)


def in_order(columns: list[Column]) -> list[Column]:
    """With the field that others imply, in an order that does not depend on the input's."""
    return sorted(
        [*columns, *_name_length(columns)],
        key=lambda column: (list(Kind).index(column.kind), _rank(column.name), column.name),
    )


def _rank(name: str) -> int:
    roles: list[str] = list(_PARSERS)
    role = name.partition(":")[0]
    return roles.index(role) if role in roles else 0


def _birth_columns(born: Births) -> Iterator[Column]:
    parts = {
        Kind.YEAR: np.floor(born.year * YEAR_STEPS),
        Kind.MONTH: born.month,
        Kind.DAY: born.day,
    }
    for kind, numbers in parts.items():
        if not np.isnan(numbers).all():
            yield Column.of(f"birth_{kind}", kind, np.fmax(numbers, MISSING).astype(np.int32))


def _name_length(columns: list[Column]) -> list[Column]:
    """In some tables a middle name is often left out, and in others its absence is telling."""
    has = {column.kind: column.codes() >= 0 for column in columns if column.kind in NAME_PARTS}
    if not {Kind.GIVEN, Kind.MIDDLE, Kind.FAMILY} <= has.keys():
        return []
    length = has[Kind.MIDDLE].astype(np.int32) + has.get(Kind.FURTHER, 0)
    codes = np.where(has[Kind.GIVEN] & has[Kind.FAMILY], length, np.int32(MISSING))
    return [Column.of("name_length", Kind.NAME_LENGTH, codes)]


def _aliases(aligned: Aligned) -> Iterator[Column]:
    """A further name counts only for the words that the record's other names lack."""
    aliases = sorted(aligned.slots(Role.ALIAS))
    if not aliases:
        return

    def words(slot: str) -> pl.Series:
        return aligned.coded(slot).map(names.name_words).texts().fill_null([])

    seen = pl.repeat([], len(aligned), dtype=pl.List(pl.String), eager=True)
    for role in (Role.GIVEN, Role.MIDDLE, Role.FAMILY, Role.NAME):
        for slot in aligned.slots(role):
            seen = seen.list.concat(words(slot))
    for slot in aliases:
        new = words(slot).list.set_difference(seen)
        seen = seen.list.concat(new)
        coded = Coded.of(new.list.sort().list.join(" ").replace("", None))
        values, (place,) = merged([coded.values])
        yield Column.of(slot, Kind.ALIAS, place.take(coded.index), values)
