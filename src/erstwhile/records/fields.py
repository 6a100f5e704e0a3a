"""The fields that records are compared on, each cleaned from the columns that feed it."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import StrEnum

import numpy as np
import polars as pl

from erstwhile.kernels import Array, in_threads
from erstwhile.records import names, places
from erstwhile.records.align import Aligned
from erstwhile.records.coded import MISSING, Coded, first_present, sorted_values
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


NAME_PARTS = (Kind.GIVEN, Kind.MIDDLE, Kind.FURTHER, Kind.FAMILY)
ADDRESS = ("country", "state", "county", "city", "postcode", "street", "unit")
"""The fields of an address, each lying within the one before."""
BIRTH = ("birth_year", "birth_month", "birth_day")


@dataclass(frozen=True)
class Column:
    """One field of every row, in input order."""

    name: str
    kind: Kind
    codes: Array
    values: pl.Series | None = None
    """The text that each code stands for. The parts of a name share theirs."""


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
    Role.HOUSEHOLD: (_whole(clean), Kind.OTHER),
    Role.RELATION: (_whole(clean), Kind.OTHER),
    Role.LIST: (_whole(clean_list), Kind.OTHER),
    Role.EVIDENCE: (_whole(clean), Kind.OTHER),
}


def build_columns(aligned: Aligned, born: Births) -> list[Column]:
    """Every field that has a value, in an order that does not depend on the order of columns."""

    def parse(task: tuple[Role, str]) -> list[tuple[str, Kind, Coded]]:
        role, slot = task
        parser, kind = _PARSERS[role]
        column = Coded.of(aligned.text[slot])
        return [
            (part or slot, kind or Kind(part), column.holding(values))
            for part, values in parser(column.values).items()
        ]

    tasks = [(role, slot) for role in _PARSERS for slot in sorted(aligned.slots(role))]
    feeds: dict[tuple[str, Kind], list[Coded]] = defaultdict(list)
    for parts in reversed(in_threads(parse, reversed(tasks))):
        for name, kind, coded in parts:
            feeds[name, kind].append(coded)
    name_feeds = [c for (_, kind), feed in feeds.items() if kind in NAME_PARTS for c in feed]
    name_values = sorted_values(name_feeds) if name_feeds else None

    def code(field: tuple[str, Kind]) -> Column:
        shared = name_values if field[1] in NAME_PARTS else None
        values = sorted_values(feeds[field]) if shared is None else shared
        return Column(*field, first_present(feeds[field], values), values)

    columns = [*_birth_columns(born), *in_threads(code, feeds), *_alias_columns(aligned)]
    columns = [column for column in columns if (column.codes >= 0).any()]
    columns += _name_length(columns)
    return sorted(columns, key=lambda column: list(Kind).index(column.kind))


def _birth_columns(born: Births) -> Iterator[Column]:
    parts = {
        Kind.YEAR: np.floor(born.year * YEAR_STEPS),
        Kind.MONTH: born.month,
        Kind.DAY: born.day,
    }
    for kind, numbers in parts.items():
        yield Column(f"birth_{kind}", kind, np.nan_to_num(numbers, nan=MISSING).astype(np.int32))


def _name_length(columns: list[Column]) -> list[Column]:
    """In some tables a middle name is often left out, and in others its absence is telling."""
    has = {column.kind: column.codes >= 0 for column in columns if column.kind in NAME_PARTS}
    if not {Kind.GIVEN, Kind.MIDDLE, Kind.FAMILY} <= has.keys():
        return []
    length = has[Kind.MIDDLE].astype(np.int32) + has.get(Kind.FURTHER, 0)
    codes = np.where(has[Kind.GIVEN] & has[Kind.FAMILY], length, np.int32(MISSING))
    return [Column("name_length", Kind.NAME_LENGTH, codes)]


def _alias_columns(aligned: Aligned) -> Iterator[Column]:
    """A further name counts only for the words that the record's other names lack."""
    aliases = sorted(aligned.slots(Role.ALIAS))
    if not aliases:
        return

    def words(slot: str) -> pl.Series:
        return Coded.of(aligned.text[slot]).map(names.name_words).texts().fill_null([])

    seen = pl.repeat([], len(aligned.text), dtype=pl.List(pl.String), eager=True)
    for role in (Role.GIVEN, Role.MIDDLE, Role.FAMILY, Role.NAME):
        for slot in aligned.slots(role):
            seen = seen.list.concat(words(slot))
    for slot in aliases:
        new = words(slot).list.set_difference(seen)
        seen = seen.list.concat(new)
        coded = Coded.of(new.list.sort().list.join(" ").replace("", None))
        values = sorted_values([coded])
        yield Column(slot, Kind.ALIAS, first_present([coded], values), values)
