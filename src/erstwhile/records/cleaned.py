"""Rows as codes, in input order: what cleaning makes of the text, and a register stores."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from erstwhile.kernels import Array
from erstwhile.parts import Held
from erstwhile.records.align import Aligned
from erstwhile.records.coded import MISSING, Coded, first_present, sorted_values
from erstwhile.records.fields import Column, Feed, Kind, build_columns, coded_columns
from erstwhile.records.layout import nothing_to_compare
from erstwhile.records.roles import Role
from erstwhile.records.timeline import births, observed_years

_NO_TEXT = pl.Series([None], dtype=pl.String)


@dataclass(frozen=True)
class Cleaned:
    columns: list[Column]
    time: Array
    born: Array
    source: Coded

    def __len__(self) -> int:
        return len(self.time)

    def among(self, rows: Array) -> "Cleaned":
        """Those `rows` alone, with only the values that they use."""
        columns = []
        for column in self.columns:
            codes, values = column.codes()[rows], column.values
            if values is not None:
                used = np.unique(codes[codes >= 0])
                codes = np.where(codes < 0, MISSING, np.searchsorted(used, codes)).astype(np.int32)
                values = values.gather(used)
            columns.append(Column.of(column.name, column.kind, codes, values))
        source = replace(self.source, index=self.source.index[rows])
        return Cleaned(columns, self.time[rows], self.born[rows], source)


def clean_rows(aligned: Aligned, day_first: bool | None) -> Cleaned:
    time = observed_years(aligned, day_first)
    born = births(aligned, time, day_first)
    columns = build_columns(aligned, born)
    if not columns:
        raise nothing_to_compare(aligned.tables)
    if Role.SOURCE in aligned.slots():
        return Cleaned(columns, time, born.year, aligned.coded(Role.SOURCE))
    return Cleaned(columns, time, born.year, Coded(_absent(len(time)), _NO_TEXT))


def chained(parts: Sequence[Cleaned]) -> Cleaned:
    """One after another, as if they had been cleaned together."""
    found = [{(column.name, column.kind): column for column in part.columns} for part in parts]
    numeric, feeds = [], dict[tuple[str, Kind], list[Feed]]()
    for field, example in {field: own[field] for own in found for field in own}.items():
        own = [
            columns.get(field) or replace(example, codes=Held(_absent(len(part))), values=None)
            for columns, part in zip(found, parts, strict=True)
        ]
        if example.values is None:
            numeric.append(Column.of(*field, np.concatenate([each.codes() for each in own])))
        else:
            feeds[field] = [Feed(each.codes, _with_null(each.values)) for each in own]
    sources = sorted_values([part.source.values for part in parts])
    return Cleaned(
        [*numeric, *coded_columns(feeds, _end_to_end)],
        np.concatenate([part.time for part in parts]),
        np.concatenate([part.born for part in parts]),
        Coded(_end_to_end([part.source for part in parts], sources), _with_null(sources)),
    )


def _with_null(values: pl.Series | None) -> pl.Series:
    return _NO_TEXT if values is None else values.extend_constant(None, 1)


def _absent(count: int) -> Array:
    return np.full(count, MISSING, np.int32)


def _end_to_end(columns: Sequence[Coded], distinct: pl.Series) -> Array:
    starts = np.cumsum([0, *(len(column.values) for column in columns)])
    index = [
        np.where(column.index < 0, MISSING, column.index + np.int32(start))
        for column, start in zip(columns, starts, strict=False)
    ]
    values = pl.concat([column.values for column in columns])
    return first_present([Coded(np.concatenate(index), values)], distinct)
