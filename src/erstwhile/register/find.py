"""The people who best fit a description."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np
import polars as pl

from erstwhile.default import query
from erstwhile.errors import ErstwhileError
from erstwhile.kernels import using_threads
from erstwhile.read.table import Table
from erstwhile.records.align import together
from erstwhile.records.cleaned import Cleaned, clean_rows
from erstwhile.records.fields import Kind
from erstwhile.records.layout import lay_out
from erstwhile.records.roles import FRAMING, Role, header_words, role_from_header
from erstwhile.register.archive import as_written
from erstwhile.register.state import State
from erstwhile.register.store import LISTED

_LEAST_ODDS, _LEAST_SHARE = 1e-4, 1e-3
"""Nobody is shown with lower odds, or with a smaller share of the best odds."""


def find_people(state: State, values: Mapping[str, object], most: int) -> pl.DataFrame:
    """Each with the record that fits best. As likely as not, the person is in the register."""
    if most < 1:
        raise ErstwhileError("The limit must be 1 or more.")
    with using_threads(1):
        readings = _readings(state, _cleaned(state, values))
        tries = [query(state.model, state.folded_people, own) for own in readings]
    rows, odds, unseen = (np.hstack(part) for part in zip(*tries, strict=True))
    numbers = state.index.numbers[state.folding.first[rows]].tolist()
    named = f"SELECT record, person_id, record_id FROM linked WHERE record IN {LISTED}"
    who = {record: ids for record, *ids in state.db.execute(named, (json.dumps(numbers),))}
    best: dict[str, tuple[str, float]] = {}
    for i in np.argsort(-odds, kind="stable").tolist():
        person_id, record_id = who[numbers[i]]
        best.setdefault(person_id, (record_id, float(odds[i])))
    total = 1 + unseen.sum() + sum(own for _, own in best.values())
    least = max(_LEAST_ODDS, _LEAST_SHARE * odds.max(initial=0))
    chances = {name: own / total for name, own in [*best.values()][:most] if own > least}
    found = as_written(state.db, f"record_id IN {LISTED}", json.dumps(list(chances)))
    chance = pl.Series("probability", [chances[name] for name in found["record_id"]], pl.Float64)
    found = found.drop("score", "probability", strict=False).insert_column(1, chance.round(4))
    return found[chance.arg_sort(descending=True)]


def _readings(state: State, asked: Cleaned) -> Iterator[Cleaned]:
    """A persona has her own family name, and her married ones among her spouses' names."""
    yield asked
    names = {column.name for column in asked.columns}
    has_spouses = any(field.name == "spouse" for field in state.index.records.fields)
    if has_spouses and "family" in names and "spouse" not in names:
        as_married = [
            replace(own, name="spouse", kind=Kind.RELATIVE) if own.name == "family" else own
            for own in asked.columns
        ]
        yield replace(asked, columns=as_married)


def _cleaned(state: State, values: Mapping[str, object]) -> Cleaned:
    index = state.index
    known = {
        "_".join(header_words(column)): role
        for file in index.files
        for column, role in file.roles.items()
    }
    text = {name: str(value) for name, value in values.items() if value not in (None, "")}
    roles = {}
    for name in text:
        words = "_".join(header_words(name))
        role = known.get(words) or next((r for r in Role if r == words), role_from_header(name))
        if role in (None, Role.IGNORE, Role.RECORD_ID):
            usable = [
                column for column, own in known.items() if own not in (Role.IGNORE, Role.RECORD_ID)
            ]
            raise ErstwhileError(f"Cannot search by {name!r}: choose from {', '.join(usable)}.")
        roles[name] = Role(str(role))
    if not set(roles.values()) - FRAMING:
        raise ErstwhileError("Say something of the person, as in surname=Lee.")
    is_dated = not np.isnan(index.records.time[0])
    if Role.AGE in roles.values() and is_dated and Role.OBSERVED not in roles.values():
        raise ErstwhileError("An age needs its date: add one, as in observed=2014.")
    table = Table("The search", None, pl.DataFrame({name: [own] for name, own in text.items()}))
    aligned = together([lay_out(table, roles, None, ())])
    asked = clean_rows(aligned, index.settings.get("day_first"), may_be_blank=True)
    fields = {field.name for field in state.model.records.fields}
    if not (columns := [column for column in asked.columns if column.name in fields]):
        raise ErstwhileError(
            f"Cannot search by {' or '.join(text)}: the value is unreadable, or no record has one."
        )
    return replace(asked, columns=columns)
