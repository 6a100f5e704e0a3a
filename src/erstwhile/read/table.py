"""The rows of one file, sheet or frame, in memory or left on disk."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from uuid import uuid4

import numpy as np
import polars as pl

from erstwhile.errors import ErstwhileError
from erstwhile.kernels import Array, in_threads, spans
from erstwhile.read.limits import MAX_CELL_BYTES, find_overlong_cell

LARGE = 1_000_000
"""Input of more rows than this stays on disk, and is read a piece at a time."""


def is_large(rows: int) -> bool:
    return rows > LARGE


class OnDisk:
    """Rows in Parquet files. A column that one of them lacks is null there."""

    def __init__(self, paths: Sequence[Path], name: str) -> None:
        self.paths, self.name = [path.resolve() for path in paths], name
        self.stamps = self._stamps()
        scans = [pl.scan_parquet(path, glob=False) for path in self.paths]
        self.schema = self._collect(pl.concat(scans, how="diagonal").head(0)).schema
        self.height: int = self._collect(self._scan().select(pl.len())).item()

    def read(self, span: slice, columns: Sequence[str]) -> pl.DataFrame:
        if self._stamps() != self.stamps:
            raise ErstwhileError(
                f"{self.name} has changed since it was read, or a worker cannot see it: "
                "link it again, from a folder that is shared and left alone."
            )
        start, stop, _ = span.indices(self.height)
        wanted = pl.nth([self.schema.names().index(column) for column in columns])
        return self._collect(self._scan().slice(start, stop - start).select(wanted))

    def _stamps(self) -> list[tuple[int, int]]:
        found = (path.stat() for path in self.paths if path.exists())
        return [(stat.st_size, int(stat.st_mtime)) for stat in found]

    def _scan(self) -> pl.LazyFrame:
        return pl.scan_parquet(self.paths, glob=False, schema=self.schema, missing_columns="insert")

    def _collect(self, query: pl.LazyFrame) -> pl.DataFrame:
        try:
            return query.collect()
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
            raise damaged(self.name) from error


def damaged(name: str) -> ErstwhileError:
    return ErstwhileError(f"{name} is damaged or cut short: fetch it again.")


@dataclass(frozen=True)
class RowNumbers:
    """Where each row stands in its file, held as runs of consecutive numbers."""

    starts: Array
    numbers: Array
    count: int

    @classmethod
    def of(cls, numbers: pl.Series) -> "RowNumbers":
        values = numbers.cast(pl.Int64).to_numpy()
        starts = np.flatnonzero(np.diff(values, prepend=-1) != 1)
        return cls(starts, values[starts], len(values))

    @classmethod
    def chained(cls, parts: Sequence["RowNumbers"]) -> "RowNumbers":
        offsets = np.cumsum([0, *(part.count for part in parts)])
        starts = [part.starts + offset for part, offset in zip(parts, offsets, strict=False)]
        numbers = [part.numbers for part in parts]
        return cls(np.concatenate(starts), np.concatenate(numbers), int(offsets[-1]))

    def __getitem__(self, index: int) -> int:
        run = np.searchsorted(self.starts, index, side="right") - 1
        return int(self.numbers[run] + index - self.starts[run])


@dataclass(frozen=True)
class Table:
    """A family tree keeps its text, in UTF-8, as `gedcom`, and a book as `book`."""

    name: str
    path: Path | None
    rows: pl.DataFrame | OnDisk
    row_numbers: RowNumbers | None = field(default=None, repr=False)
    warnings: tuple[str, ...] = ()
    gedcom: bytes | None = field(default=None, repr=False)
    book: str | None = field(default=None, repr=False)

    def __len__(self) -> int:
        return self.rows.height

    @property
    def columns(self) -> list[str]:
        return self.rows.schema.names()

    @cached_property
    def frame(self) -> pl.DataFrame:
        """All rows, in memory."""
        return self.read(slice(None))

    def read(self, span: slice, columns: Sequence[str] | None = None) -> pl.DataFrame:
        if isinstance(self.rows, OnDisk):
            rows = self.rows.read(span, self.columns if columns is None else columns)
            self.check_cells(rows, span.start or 0)
            return rows
        rows = self.rows[span]
        return rows if columns is None else pl.DataFrame([rows[column] for column in columns])

    def column(self, name: str) -> pl.Series:
        return self.read(slice(None), [name]).to_series()

    def check_cells(self, rows: pl.DataFrame, first: int = 0) -> None:
        if overlong := find_overlong_cell(rows):
            index, column = overlong
            raise ErstwhileError(
                f"{self.row_name(first + index)}: the cell in {column!r} is over the limit of "
                f"{MAX_CELL_BYTES:,} bytes; shorten it or remove the column."
            )

    def put_aside(self, folder: Path) -> "Table":
        """The same table, with its rows on disk."""
        if isinstance(self.rows, OnDisk):
            return self
        path = folder / f"{uuid4().hex}.parquet"
        try:
            self.rows.write_parquet(path, compression="lz4", statistics=False)
        except pl.exceptions.ComputeError as error:  # How Polars reports a full disk here.
            raise OSError(str(error)) from error
        return replace(self, rows=OnDisk([path], self.name))

    def spans(self) -> list[slice]:
        return spans(len(self), LARGE // 4) if is_large(len(self)) else [slice(0, len(self))]

    def sample(self) -> pl.DataFrame:
        """All rows of a small table, and evenly spaced rows of a large one."""
        if not is_large(len(self)):
            return self.read(slice(None))
        step = 4 * len(self) // LARGE
        return pl.concat(in_threads(lambda own: self.read(own).gather_every(step), self.spans()))

    def row_name(self, index: int) -> str:
        """Where the row `index` is, numbered as a spreadsheet would show it."""
        number = index + 1 if self.row_numbers is None else self.row_numbers[index]
        return f"{self.name}, {'line' if self.gedcom else 'row'} {number}"
