"""Put personas that have no GEDCOM behind them into GEDCOM lines."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import polars as pl

from erstwhile.read.gedcom.people import EVENT_TAGS
from erstwhile.read.life_dates import normalise_dates
from erstwhile.read.personas import LIST_SEPARATOR, persona_frame

_MONTHS = ("JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC")
_Persona = dict[str, str]
_Couple = tuple[int | None, int | None]


class _Line(NamedTuple):
    level: int
    tag: str
    value: str | None = None
    pointer: str | None = None
    xref: str | None = None


def persona_lines(frame: pl.DataFrame) -> pl.DataFrame:
    """Inferred values, and whatever else has no sure place in a tree, become notes."""
    rows = persona_frame(frame).select(pl.exclude(pl.List, pl.Struct).cast(pl.String))
    personas = [{k: v for k, v in row.items() if v} for row in rows.iter_rows(named=True)]
    sexes = [persona.get("sex") for persona in personas]
    notes = [_take_inferred(persona) for persona in personas]
    children, marriages = _take_families(personas, sexes)
    ties: defaultdict[int, list[_Line]] = defaultdict(list)
    families = []
    for number, couple in enumerate(children, 1):
        members = [*zip(("HUSB", "WIFE"), couple, strict=True)]
        families.append(_Line(0, "FAM", xref=f"F{number}"))
        for role, row in members + [("CHIL", child) for child in children[couple]]:
            if row is not None:
                families.append(_Line(1, role, pointer=f"I{row + 1}"))
                ties[row].append(_Line(1, "FAMC" if role == "CHIL" else "FAMS", None, f"F{number}"))
        for date, place in marriages[couple]:
            families += _event("MARR", date, place)
    lines = []
    for row, persona in enumerate(personas):
        lines += [_Line(0, "INDI", xref=f"I{row + 1}"), *_take_facts(persona), *ties[row]]
        rest = [f"{column}: {text}" for column, text in persona.items()]
        lines.append(_Line(1, "NOTE", "\n".join(rest + notes[row])))
    schema = dict.fromkeys(_Line._fields, pl.String) | {"level": pl.Int8, "tag": pl.Categorical}
    return _with_gedcom_dates(pl.DataFrame(lines + families, schema, orient="row"))


def _items(text: str | None) -> list[str]:
    return text.split(LIST_SEPARATOR) if text else []


def _take_inferred(persona: _Persona) -> list[str]:
    columns = set(_items(persona.pop("inferred", None)))
    inferred = [column for column in persona if column in columns]
    return [f"{column} (inferred): {persona.pop(column)}" for column in inferred]


def _take_facts(persona: _Persona) -> Iterator[_Line]:
    given, suffix = persona.pop("given_name", ""), persona.pop("suffix", "")
    surname = persona.pop("surname", "")
    if given or surname or suffix:
        yield _name(given, surname, suffix)
    for married in _items(persona.pop("married_names", None)):
        yield from (_name(given, married, ""), _Line(2, "TYPE", "married"))
    for other in _items(persona.pop("other_names", None)):
        yield from (_Line(1, "NAME", _name_part(other)), _Line(2, "TYPE", "aka"))
    if persona.get("sex") in ("M", "F"):
        yield _Line(1, "SEX", persona.pop("sex"))
    for event, tags in EVENT_TAGS.items():
        date, place = (persona.pop(f"{event}_{part}", None) for part in ("date", "place"))
        yield from _event(tags[0], date, place)


def _name(given: str, surname: str, suffix: str) -> _Line:
    return _Line(1, "NAME", "{} /{}/ {}".format(*map(_name_part, (given, surname, suffix))).strip())


def _name_part(text: str) -> str:
    return " ".join(text.replace("/", "\N{DIVISION SLASH}").split())


def _event(tag: str, date: str | None, place: str | None) -> list[_Line]:
    stated = {"DATE": date, "PLAC": place}
    details = [_Line(2, part, " ".join(text.split())) for part, text in stated.items() if text]
    return [_Line(1, tag), *details] if details else []


def _take_families(
    personas: list[_Persona], sexes: list[str | None]
) -> tuple[dict[_Couple, list[int]], dict[_Couple, dict[tuple[str | None, str | None], None]]]:
    """Each couple's children, and their marriage where it is plain whose it is."""
    rows = {persona.get("record_id"): row for row, persona in enumerate(personas)}
    parents: list[list[int | None]] = [[None, None] for _ in personas]
    children: defaultdict[_Couple, list[int]] = defaultdict(list)
    marriages: dict[_Couple, dict[tuple[str | None, str | None], None]] = defaultdict(dict)

    def take(persona: _Persona, column: str) -> list[int]:
        ids = _items(persona.pop(column, None))
        if strangers := [each for each in ids if each not in rows]:
            persona[column] = LIST_SEPARATOR.join(strangers)
        return [rows[each] for each in ids if each in rows]

    for row, persona in enumerate(personas):
        for side, column in enumerate(("father_id", "mother_id")):
            parents[row][side] = next(iter(take(persona, column)), None)
    for row, persona in enumerate(personas):
        for child in take(persona, "child_ids"):
            side = sexes[row] == "F"
            if parents[child][side] is None and row not in parents[child]:
                parents[child][side] = row
    for row, (father, mother) in enumerate(parents):
        if (father, mother) != (None, None):
            children[father, mother].append(row)
    for row, persona in enumerate(personas):
        spouses = take(persona, "spouse_ids")
        for spouse in spouses:
            one, other = sorted(
                (row, spouse), key=lambda at: (sexes[at] == "F", sexes[at] != "M", at)
            )
            couple = (other, one) if (other, one) in children else (one, other)
            children.setdefault(couple, [])
            columns = ("marriage_dates", "marriage_places")
            if len(spouses) == 1 and all(len(_items(persona.get(each))) < 2 for each in columns):
                marriages[couple][persona.pop(columns[0], None), persona.pop(columns[1], None)] = (
                    None
                )
    return children, marriages


def _with_gedcom_dates(lines: pl.DataFrame) -> pl.DataFrame:
    dated = (lines["tag"] == "DATE").arg_true()
    written = lines["value"].gather(dated)
    dates = [
        _gedcom_date(date) if date else f"({text})"
        for date, text in zip(normalise_dates(written), written, strict=True)
    ]
    return lines.with_columns(lines["value"].scatter(dated, pl.Series(dates, dtype=pl.String)))


def _gedcom_date(date: str) -> str:
    def spelt(point: re.Match[str]) -> str:
        year, month, day = point.groups()
        parts = (day and day.lstrip("0"), month and _MONTHS[int(month) - 1], year)
        return " ".join(filter(None, parts))

    text = re.sub(r"(\d{4})(?:-(\d\d))?(?:-(\d\d))?", spelt, date).upper()
    return "BET " + text.replace("/", " AND ") if "/" in text else text
