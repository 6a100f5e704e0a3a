"""What is shown of two records."""

import json
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from erstwhile.errors import ErstwhileError
from erstwhile.linkage.pairs import Pairs
from erstwhile.records.roles import Role
from erstwhile.register.archive import as_written
from erstwhile.register.state import State
from erstwhile.register.store import one
from erstwhile.write.report.bars import Waterfall

_BEFORE, _AFTER = 250, 350
_UNCOMPARED = ("person_id", "record_id", "score", "start", "end", "inferred")
_KIN_COLUMNS = ("father_id", "mother_id", "spouse_ids", "child_ids")


class Side(NamedTuple):
    record_id: str
    person_id: str
    history: pl.DataFrame
    place: int
    """The record's row in its history."""
    relatives: list[tuple[str, str]]
    passage: tuple[str, str, str] | None
    """The text before the mention, the mention, and the text after."""


def filled(rows: pl.DataFrame) -> pl.DataFrame:
    return pl.DataFrame([column for column in rows if column.null_count() < len(rows)])


def pair_content(state: State, numbers: list[int]) -> dict[str, Any]:
    index, linkage = state.index, state.linkage
    ends = np.sort(index.place[numbers])
    if ends[0] == ends[1]:
        raise ErstwhileError("That is one record: name two.")
    pair, numbers = Pairs(*ends[:, None]), index.numbers[ends].tolist()
    is_linked = bool(linkage.person[ends[0]] == linkage.person[ends[1]])
    sides = [_side(state, number) for number in numbers]
    if is_linked:  # one history, cut between the two
        cut = max(side.place for side in sides)
        sides = [
            side._replace(history=side.history[cut:], place=0)
            if side.place == cut
            else side._replace(history=side.history[:cut])
            for side in sides
        ]
    both = as_written(state.db, "record IN (?, ?)", *numbers)
    both = both[[both["record_id"].index_of(side.record_id) or 0 for side in sides]]
    shown = filled(both.drop(*_UNCOMPARED, *_KIN_COLUMNS, strict=False))
    scores = linkage.pair_score[linkage.pairs.packed() == pair.packed()[0]]
    return {
        "sides": sides,
        "fields": [(column.name, *column) for column in shown],
        "is_linked": is_linked,
        "score": scores[0] if len(scores) else None,
        "flag": index.flags.names(pair)[0] if index.flags else "",
        "evidence": Waterfall.of(state.reasons(pair), 0),
    }


def _side(state: State, number: int) -> Side:
    query = "SELECT record_id, person_id, file, data FROM linked WHERE record = ?"
    record_id, person_id, file, data = state.db.execute(query, (number,)).fetchone()
    history = as_written(state.db, "person_id = ?", person_id)
    place = history["record_id"].index_of(record_id) or 0
    history = filled(history.drop(*_UNCOMPARED, *_KIN_COLUMNS, "file", strict=False))
    passage = None
    if book := one(state.db, "SELECT book FROM files WHERE name = ?", file):
        start, end = (int(json.loads(data)[edge]) for edge in ("start", "end"))
        passage = (book[max(start - _BEFORE, 0) : start], book[start:end], book[end : end + _AFTER])
    return Side(record_id, person_id, history, place, [*_relatives(state, number)], passage)


def _relatives(state: State, number: int) -> Iterator[tuple[str, str]]:
    index = state.index
    if not index.flags or not index.aligned:
        return
    row, kinship = index.records.rows[index.place[number]], index.flags.personas.kinship
    slots = [
        s
        for s in (Role.NAME, Role.GIVEN, Role.FAMILY, Role.BIRTH_DATE)
        if s in index.aligned.slots()
    ]
    for tie, pairs in kinship.ties().items():
        for words in index.aligned.text.select(slots)[pairs[pairs[:, 0] == row, 1]].rows():
            yield tie, " ".join(filter(None, words))
