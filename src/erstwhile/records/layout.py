"""How one table's columns give the text of each role, and the id of each record."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from erstwhile.errors import ErstwhileError
from erstwhile.kernels import Array
from erstwhile.parts import in_tasks
from erstwhile.read.personas import PERSONA_COLUMNS
from erstwhile.read.table import Table
from erstwhile.records.dates import date_in_name
from erstwhile.records.roles import FRAMING, JOINED, REPEATABLE, Role, header_words, is_removed
from erstwhile.records.text import as_text

REMOVED = " (removed)"
"""Removed rows are a source of their own: someone may have one beside a current row."""


@dataclass(frozen=True)
class Layout:
    table: Table
    roles: Mapping[str, Role]
    columns: Mapping[str, list[str]]
    """The columns that feed each slot."""
    date: str | None
    """Of the whole table, in place of any column."""
    missing: Sequence[str]
    source: str | None = None
    """Of the whole table, unless it has a column."""
    id_scopes: Sequence[Role] = ()
    """What goes in front of ids that recur."""
    id_prefix: str = ""
    fixed_ids: pl.Series | None = None

    @property
    def slots(self) -> list[str]:
        own = [slot for slot in self.columns if slot not in (Role.RECORD_ID, Role.STATUS)]
        own += [Role.OBSERVED.value] * (self.date is not None)
        own += [Role.SOURCE.value] * (self.source is not None or Role.STATUS in self.columns)
        return list(dict.fromkeys(own))

    def text(self, span: slice, slots: Sequence[str]) -> pl.DataFrame:
        """Null in the `slots` that this table lacks."""
        feeding = [*slots, Role.STATUS] if Role.SOURCE in slots else slots
        rows = self.table.read(span, [c for slot in feeding for c in self.columns.get(slot, ())])
        text = pl.DataFrame({slot: self._slot(rows, slot, span) for slot in slots})
        if self.missing:
            fillers = [str(value).strip().upper() for value in self.missing]
            is_filler = pl.all().str.strip_chars().str.to_uppercase().is_in(fillers)
            text = text.select(pl.when(~is_filler).then(pl.all()))
        return text

    def _slot(self, rows: pl.DataFrame, slot: str, span: slice) -> pl.Series:
        text = self._as_written(rows, slot, span)
        if slot == Role.SOURCE and Role.STATUS in self.columns:
            has_left = is_removed(self._as_written(rows, Role.STATUS, span))
            return (text.fill_null("") + REMOVED).zip_with(has_left, text)
        return text

    def _as_written(self, rows: pl.DataFrame, slot: str, span: slice) -> pl.Series:
        if slot not in self.columns or (slot == Role.OBSERVED and self.date is not None):
            constants: dict[str, str | None] = {Role.OBSERVED: self.date, Role.SOURCE: self.source}
            return pl.repeat(
                constants.get(slot), span.stop - span.start, dtype=pl.String, eager=True
            )
        text, *further = (as_text(rows[column]) for column in self.columns[slot])
        for more in further:
            text = text.fill_null("") + " " + more.fill_null("")
        return text

    def ids(self, span: slice) -> pl.Series:
        if self.fixed_ids is not None:
            return self.fixed_ids[span].rename("record_id")
        slots = [Role.RECORD_ID, *self.id_scopes]
        rows = self.table.read(span, [c for slot in slots for c in self.columns.get(slot, ())])
        ids = self._as_written(rows, Role.RECORD_ID, span)
        if ids.has_nulls():
            numbers = pl.int_range(span.start + 1, span.stop + 1, eager=True).cast(pl.String)
            ids = ids.fill_null("row-" + numbers) if Role.RECORD_ID in self.columns else numbers
        for scope in self.id_scopes:
            ids = self._as_written(rows, scope, span).fill_null("") + ":" + ids
        return (self.id_prefix + ids if self.id_prefix else ids).rename("record_id")

    def distinct(self, slot: str) -> pl.Series:
        parts = (self.text(span, [slot]).to_series().unique() for span in self.table.spans())
        return pl.concat(parts).unique()

    def only_date(self) -> str | None:
        dates = self.distinct(Role.OBSERVED)
        return dates[0] if len(dates) == 1 else None

    def with_name_in_ids(self) -> "Layout":
        return replace(self, id_prefix=f"{self.table.name}:")


def lay_out(
    table: Table, roles: Mapping[str, Role], date: str | None, missing: Sequence[str]
) -> Layout:
    columns: dict[str, list[str]] = defaultdict(list)
    birth_places = list(roles.values()).count(Role.BIRTH_PLACE)
    for column, role in roles.items():
        if role == Role.IGNORE:
            continue
        slot = role.value
        if role == Role.BIRTH_PLACE and birth_places == 1:
            slot = "birth_place:birth_place"  # one field, whatever the files call it
        elif role not in JOINED and role in REPEATABLE:
            slot = f"{role}:{'_'.join(header_words(column))}"
            slot = f"{role}:{column}:{len(columns)}" if slot in columns else slot
        elif role not in JOINED and slot in columns:
            raise ErstwhileError(f"{table.name}: only one column can have the role {role}.")
        columns[slot].append(column)
    if not columns.keys() - FRAMING:
        raise nothing_to_compare([table])
    if date is None and Role.OBSERVED not in columns and not is_genealogy(table):
        date = date_in_name(table.name)
    return Layout(table, roles, dict(columns), date, missing)


def is_genealogy(table: Table) -> bool:
    return set(PERSONA_COLUMNS) <= set(table.columns)


def nothing_to_compare(tables: Sequence[Table]) -> ErstwhileError:
    return ErstwhileError(
        f"{', '.join(table.name for table in tables)}: no column describes a person. "
        "Check the header row, or name one with --role COLUMN=ROLE."
    )


def name_records(layouts: Sequence[Layout]) -> list[Layout]:
    """Make the ids unique: within each table by date and source, and between tables by name."""
    layouts = [_with_unique_ids(layout) for layout in layouts]
    # Ids that collide mostly do so in the first two tables, which spares reading the rest.
    if len(layouts) > 1 and any(_first_repeat(layouts[:n]) for n in sorted({2, len(layouts)})):
        return [layout.with_name_in_ids() for layout in layouts]
    return layouts


def _with_unique_ids(layout: Layout) -> Layout:
    scopes = [Role.OBSERVED, Role.SOURCE]
    while Role.RECORD_ID in layout.columns and (row := _first_repeat([layout])):
        scopes = [scope for scope in scopes if len(layout.distinct(scope)) > 1]
        if not scopes:
            repeated = replace(layout, id_scopes=()).ids(slice(row, row + 1))[0]
            raise ErstwhileError(
                f"{layout.table.row_name(row)}: the record id {repeated!r} is repeated within "
                "one date. Make the ids unique, or give their column another role with --role."
            )
        layout = replace(layout, id_scopes=[*layout.id_scopes, scopes.pop(0)])
    return layout


def _first_repeat(layouts: Iterable[Layout]) -> int:
    """A row whose id an earlier row has, or 0 if there is none."""
    pieces = [(layout, span) for layout in layouts for span in layout.table.spans()]

    def hashes() -> list[Array]:
        return in_tasks(lambda piece: piece[0].ids(piece[1]).hash().to_numpy(), pieces)

    ordered = np.concatenate(hashes())
    ordered.sort()
    repeated = ordered[1:][ordered[1:] == ordered[:-1]]
    return int(np.flatnonzero(np.concatenate(hashes()) == repeated[0])[1]) if len(repeated) else 0
