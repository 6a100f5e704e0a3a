"""Tables lined up by role: raw text, with an id and a date for each row."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl

from erstwhile.errors import ErstwhileError
from erstwhile.kernels import Array
from erstwhile.read.table import Table
from erstwhile.records.coded import MISSING, Coded, positions
from erstwhile.records.inference import infer_roles
from erstwhile.records.layout import Layout, is_genealogy, lay_out, name_records
from erstwhile.records.roles import FRAMING, KINSHIP, Role


class Piece(NamedTuple):
    """Some rows of one table."""

    layout: Layout
    span: slice
    rows: slice
    """Their places among the rows of all tables."""


@dataclass(frozen=True)
class Aligned:
    """The rows of all tables, in input order. Text is read from them when it is asked for."""

    layouts: Sequence[Layout]
    column_roles: dict[str, Role]
    """The role of each column of the input."""
    is_kept: Array | None = field(default=None, repr=False)
    """Marks the rows to read, if not all."""
    edited: pl.DataFrame | None = field(default=None, repr=False)
    """Text to use in place of the tables' own."""

    def __len__(self) -> int:
        if self.is_kept is None:
            return sum(map(len, self.tables))
        return int(np.count_nonzero(self.is_kept))

    @property
    def tables(self) -> list[Table]:
        return [layout.table for layout in self.layouts]

    @property
    def are_personas(self) -> bool:
        """Whether the rows come from a tree or a book, or name their relatives."""
        return any(map(is_genealogy, self.tables)) or bool(KINSHIP & {*self.column_roles.values()})

    @property
    def has_own_ids(self) -> bool:
        return all(Role.RECORD_ID in layout.columns for layout in self.layouts)

    def slots(self, role: Role | None = None) -> list[str]:
        """A slot is named for its role, or `role:header` where there can be several."""
        if self.edited is not None:
            names = self.edited.columns
        else:
            names = list(dict.fromkeys(slot for layout in self.layouts for slot in layout.slots))
        return [slot for slot in names if role in (None, slot.partition(":")[0])]

    def pieces(self) -> Iterator[Piece]:
        start = 0
        for layout in self.layouts:
            for span in layout.table.spans():
                yield Piece(layout, span, slice(start + span.start, start + span.stop))
            start += len(layout.table)

    def kept(self, piece: Piece, rows: pl.DataFrame) -> pl.DataFrame:
        return rows if self.is_kept is None else rows.filter(self.is_kept[piece.rows])

    def _column(self, slot: str) -> Iterator[pl.Series]:
        if self.edited is not None:
            yield self.edited[slot]
            return
        for piece in self.pieces():
            yield self.kept(piece, piece.layout.text(piece.span, [slot])).to_series()

    def coded(self, slot: str) -> Coded:
        return Coded.chained([Coded.of(part) for part in self._column(slot)])

    @cached_property
    def text(self) -> pl.DataFrame:
        """Every slot, in memory."""
        return pl.DataFrame(
            {slot: pl.concat(self._column(slot)) for slot in self.slots()}
        ).rechunk()

    @cached_property
    def record_ids(self) -> pl.Series:
        ids = (self.kept(p, p.layout.ids(p.span).to_frame()) for p in self.pieces())
        return pl.concat(ids).to_series()

    def first_id(self) -> str:
        return self.layouts[0].ids(slice(0, 1))[0]

    def rows_named(self, ids: pl.Series) -> Array:
        """The input row that has each id, and -1 where there is none."""
        rows = np.full(len(ids), MISSING)
        for piece in self.pieces():
            found = positions(ids, piece.layout.ids(piece.span))
            rows = np.where(found < 0, rows, found + piece.rows.start)
        return rows

    def with_text(self, text: pl.DataFrame) -> "Aligned":
        return replace(self, edited=text)

    def input_rows(self, rows: Array) -> Array:
        return rows if self.is_kept is None else np.flatnonzero(self.is_kept)[rows]

    def row_name(self, row: int) -> str:
        row = int(self.input_rows(np.array(row)))
        piece = next(piece for piece in self.pieces() if row < piece.rows.stop)
        return piece.layout.table.row_name(row - piece.rows.start + piece.span.start)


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
    layouts = []
    for table in tables:
        if not len(table):
            raise ErstwhileError(f"{table.name} has no people in it: leave it out.")
        roles = {
            column: role if used is None or column in used or role in FRAMING else Role.IGNORE
            for column, role in infer_roles(table.sample(), stated).items()
        }
        layouts.append(lay_out(table, roles, dates.get(table.name), missing))
    return replace(aligned := together(layouts), layouts=name_records(aligned.layouts))


def together(layouts: Sequence[Layout]) -> Aligned:
    """Tables that were laid out one by one, as one input."""
    column_roles: dict[str, Role] = {}
    for layout in layouts:
        column_roles |= {
            column: role
            for column, role in layout.roles.items()
            if column_roles.get(column, Role.IGNORE) == Role.IGNORE
        }
    if len(layouts) > 1 and not are_dated_apart([layout.only_date() for layout in layouts]):
        layouts = [replace(layout, source=layout.table.name) for layout in layouts]
    return Aligned(layouts, column_roles)


def are_dated_apart(dates: Sequence[str | None]) -> bool:
    """Whether files are snapshots, each of its own date, rather than sources."""
    return None not in dates and len(set(dates)) == len(dates)
