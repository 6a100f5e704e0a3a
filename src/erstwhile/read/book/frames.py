"""Lay out what was read as a table of personas and a table of facts."""

from collections import defaultdict
from collections.abc import Iterable

import polars as pl

from erstwhile.read.book.family import Families, sex_of
from erstwhile.read.book.names import NameUsage
from erstwhile.read.book.people import Person
from erstwhile.read.life_dates import normalise_dates
from erstwhile.read.personas import EVENTS, LIST_SEPARATOR, persona_frame

_EVENT_COLUMNS = [f"{event}_{part}" for event in EVENTS for part in ("date", "place")]
_SPAN = {"start": pl.Int64(), "end": pl.Int64()}
_PERSONA_SCHEMA: dict[str, pl.DataType] = {
    **dict.fromkeys(["record_id", "given_name", "surname", "suffix", "sex"], pl.String()),
    **dict.fromkeys(["married_names", "other_names", "spouse_ids", "child_ids"], pl.String()),
    **dict.fromkeys([*_EVENT_COLUMNS, "marriage_dates", "marriage_places"], pl.String()),
    **dict.fromkeys(["father_id", "mother_id", "serial", "inferred"], pl.String()),
    **_SPAN,
}
_FACT_SCHEMA = {**dict.fromkeys(["record_id", "fact", "value"], pl.String()), **_SPAN}


def build_frames(families: Families, name: str) -> tuple[pl.DataFrame, pl.DataFrame]:
    """One row for each person named, and one for each fact. An unread date's value is null."""
    named = sorted((each for each in families.people if each.name.keys), key=lambda p: p.name.start)
    ids: dict[Person | None, str] = {person: f"{name}:{person.name.start}" for person in named}
    written = pl.Series(
        [f.value for f in families.facts if f.fact.endswith("_date")], dtype=pl.String
    )
    dates = dict(zip(written, normalise_dates(written), strict=True))

    def value_of(fact: str, text: str) -> str | None:
        return dates[text] if fact.endswith("_date") else text

    usage = NameUsage(named)
    children: dict[Person, list[str]] = defaultdict(list)
    for person in named:
        for parent in person.parents:
            children[parent].append(ids[person])
    rows = []
    for person in named:
        parts, sex = usage.split(person), sex_of(person)
        father, mother = usage.father_and_mother(person.parents)
        lists: dict[str, Iterable[str | None]] = {
            "married_names": [parts.married_name],
            "other_names": parts.other_names,
            "spouse_ids": map(ids.get, person.spouses),
            "child_ids": children[person],
            **{
                f"{fact}s": [
                    value_of(fact, m.facts[fact]) for m in person.marriages if fact in m.facts
                ]
                for fact in ("marriage_date", "marriage_place")
            },
        }
        rows.append(
            {
                "record_id": ids[person],
                "given_name": parts.given_name,
                "surname": parts.surname,
                "suffix": person.name.suffix,
                "sex": sex,
                "father_id": ids.get(father),
                "mother_id": ids.get(mother),
                "inferred": "sex" if sex and (person.sex_is_inferred or not person.sex) else None,
                "start": person.name.start,
                "end": person.name.end,
                **{fact: value_of(fact, text) for fact, text in person.facts.items()},
                **{key: LIST_SEPARATOR.join(filter(None, each)) for key, each in lists.items()},
            }
        )
    facts: list[tuple[str | None, str, str | None, int, int]] = [
        (ids[each], "name", " ".join(filter(None, each.name.words)), each.name.start, each.name.end)
        for each in named
    ]
    facts += [
        (ids.get(person), fact, value_of(fact, text), start, end)
        for person, fact, text, start, end in families.facts
    ]
    return (
        persona_frame(pl.DataFrame(rows, _PERSONA_SCHEMA)),
        pl.DataFrame(facts, _FACT_SCHEMA, orient="row").sort("start", maintain_order=True),
    )
