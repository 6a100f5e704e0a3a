"""Tables lined up by role: one frame of raw text, with an id and a date for each row."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from erstwhile.errors import ErstwhileError
from erstwhile.read.personas import PERSONA_COLUMNS
from erstwhile.read.tables import Table
from erstwhile.records.dates import date_in_name
from erstwhile.records.roles import (
    JOINED,
    KINSHIP,
    REPEATABLE,
    Role,
    header_words,
    infer_roles,
    is_removed,
)
from erstwhile.records.text import as_text

REMOVED, _STANDING = " (removed)", " (standing)"
"""The ends of the names of sources. At each date, the removed rows sort first."""
_FRAMING = {Role.RECORD_ID, Role.OBSERVED, Role.SOURCE, Role.STATUS}


@dataclass(frozen=True)
class Aligned:
    """The rows of all tables, in input order."""

    tables: Sequence[Table]
    column_roles: dict[str, Role]
    """The role of each column of the input."""
    text: pl.DataFrame
    """Raw text. A column is named for its role, or `role:header` where there can be several."""
    record_ids: pl.Series
    has_own_ids: bool

    @property
    def are_personas(self) -> bool:
        """Whether the rows come from a tree or a book, or name their relatives."""
        return any(map(is_genealogy, self.tables)) or bool(KINSHIP & {*self.column_roles.values()})

    def slots(self, role: Role) -> list[str]:
        return [slot for slot in self.text.columns if slot.partition(":")[0] == role]

    def row_name(self, row: int) -> str:
        ends = np.cumsum([len(table.frame) for table in self.tables])
        at = int(np.searchsorted(ends, row, side="right"))
        return self.tables[at].row_name(int(row - ends[at] + len(self.tables[at].frame)))


def align(
    tables: Sequence[Table],
    stated: Mapping[str, Role],
    dates: Mapping[str, str],
    used: Collection[str] | None = None,
    missing: Sequence[str] = (),
) -> Aligned:
    """Give each column its role and each table its date, unless `stated` or in `dates` by name.

    Only the `used` columns are evidence, and the values in `missing` are made null.
    """
    column_roles: dict[str, Role] = {}
    frames = []
    for table in tables:
        roles = {
            column: role if used is None or column in used or role in _FRAMING else Role.IGNORE
            for column, role in infer_roles(table.frame, stated).items()
        }
        column_roles |= {
            column: role
            for column, role in roles.items()
            if column_roles.get(column, Role.IGNORE) == Role.IGNORE
        }
        frames.append(_by_role(table, roles, dates.get(table.name)))
    if len(tables) > 1 and not _are_dated_apart(frames):
        frames = [
            frame if Role.SOURCE in frame.columns else frame.with_columns(source=pl.lit(table.name))
            for table, frame in zip(tables, frames, strict=True)
        ]
    frames = _with_one_birth_place(frames)
    text = _with_removed_apart(pl.concat(frames, how="diagonal", rechunk=True))
    if missing:
        fillers = [str(value).strip().upper() for value in missing]
        is_filler = pl.all().str.strip_chars().str.to_uppercase().is_in(fillers)
        text = text.select(pl.when(~is_filler).then(pl.all()))
    has_own_ids = all(Role.RECORD_ID in frame.columns for frame in frames)
    record_ids = _record_ids(tables, frames)
    return Aligned(
        tables, column_roles, text.drop("record_id", strict=False), record_ids, has_own_ids
    )


def _by_role(table: Table, roles: Mapping[str, Role], date: str | None) -> pl.DataFrame:
    if table.frame.is_empty():
        raise ErstwhileError(f"{table.name} has no people in it: leave it out.")
    slots: dict[str, pl.Series] = {}
    for column, role in roles.items():
        if role == Role.IGNORE:
            continue
        text = as_text(table.frame[column])
        slot = role.value
        if role in JOINED and slot in slots:
            text = slots[slot].fill_null("") + " " + text.fill_null("")
        elif role not in JOINED and role in REPEATABLE:
            slot = f"{role}:{'_'.join(header_words(column))}"
            slot = f"{role}:{column}:{len(slots)}" if slot in slots else slot
        elif slot in slots:
            raise ErstwhileError(f"{table.name}: only one column can have the role {role}.")
        slots[slot] = text
    if not slots.keys() - _FRAMING:
        raise nothing_to_compare([table])
    frame = pl.DataFrame(slots)
    if date is None and Role.OBSERVED not in slots and not is_genealogy(table):
        date = date_in_name(table.name)
    return frame if date is None else frame.with_columns(observed=pl.lit(date))


def is_genealogy(table: Table) -> bool:
    return set(PERSONA_COLUMNS) <= set(table.frame.columns)


def nothing_to_compare(tables: Sequence[Table]) -> ErstwhileError:
    return ErstwhileError(
        f"{', '.join(table.name for table in tables)}: no column describes a person. "
        "Check the header row, or name one with --role COLUMN=ROLE."
    )


def _with_one_birth_place(frames: list[pl.DataFrame]) -> list[pl.DataFrame]:
    """Where no table has two places of birth, theirs are one field, whatever the headers."""
    slots = [
        [slot for slot in frame.columns if slot.startswith(Role.BIRTH_PLACE)] for frame in frames
    ]
    if max(map(len, slots)) > 1:
        return frames
    return [
        frame.rename(dict.fromkeys(own, "birth_place:birth_place"))
        for frame, own in zip(frames, slots, strict=True)
    ]


def _with_removed_apart(text: pl.DataFrame) -> pl.DataFrame:
    """Removed rows are a source of their own: someone may have one beside a current row."""
    if Role.STATUS not in text.columns or not is_removed(text[Role.STATUS]).any():
        return text.drop(Role.STATUS, strict=False)
    source = pl.col(Role.SOURCE).fill_null("") if Role.SOURCE in text.columns else pl.lit("")
    apart = source + pl.when(is_removed(text[Role.STATUS])).then(pl.lit(REMOVED)).otherwise(
        pl.lit(_STANDING)
    )
    return text.with_columns(source=apart).drop(Role.STATUS)


def _are_dated_apart(frames: Sequence[pl.DataFrame]) -> bool:
    """Whether the files are snapshots, each of its own date, rather than sources."""
    if not all(Role.OBSERVED in frame.columns for frame in frames):
        return False
    dates = [frame[Role.OBSERVED].unique() for frame in frames]
    return sum(map(len, dates)) == pl.concat(dates).n_unique() == len(frames)


def _record_ids(tables: Sequence[Table], frames: Sequence[pl.DataFrame]) -> pl.Series:
    ids = [_table_ids(table, frame) for table, frame in zip(tables, frames, strict=True)]
    joined = pl.concat(ids)
    if len(tables) > 1 and joined.n_unique() < len(joined):
        joined = pl.concat([f"{table.name}:" + own for table, own in zip(tables, ids, strict=True)])
    return joined.rename("record_id")


def _table_ids(table: Table, frame: pl.DataFrame) -> pl.Series:
    if Role.RECORD_ID not in frame.columns:
        return pl.int_range(1, len(frame) + 1, eager=True).cast(pl.String)
    ids = frame[Role.RECORD_ID]
    if ids.has_nulls():
        numbers = pl.int_range(1, len(frame) + 1, eager=True).cast(pl.String)
        ids = ids.fill_null("row-" + numbers)
    if ids.hash().n_unique() == len(ids):
        return ids
    # An id may come again at another date or in another source, which then becomes its prefix.
    for scope in (Role.OBSERVED, Role.SOURCE):
        if scope in frame.columns and frame[scope].n_unique() > 1 and ids.is_duplicated().any():
            ids = frame[scope].fill_null("") + ":" + ids
    if ids.n_unique() == len(ids):
        return ids
    row = int((~ids.is_first_distinct()).arg_true()[0])
    raise ErstwhileError(
        f"{table.row_name(row)}: the record id {frame[Role.RECORD_ID][row]!r} is repeated within "
        "one date. Make the ids unique, or give their column another role with --role."
    )
