"""Rows as codes, in input order: what cleaning makes of the text, and a register stores."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from erstwhile.kernels import Array
from erstwhile.parts import Held
from erstwhile.records.align import Aligned
from erstwhile.records.coded import Coded
from erstwhile.records.fields import Column, Feed, Kind, build_columns, coded_columns
from erstwhile.records.layout import nothing_to_compare
from erstwhile.records.roles import Role
from erstwhile.records.timeline import births, observed_years


@dataclass(frozen=True)
class Cleaned:
    columns: list[Column]
    time: Array
    born: Array
    source: Coded

    def __len__(self) -> int:
        return len(self.time)


def clean_rows(aligned: Aligned, day_first: bool | None, may_be_blank: bool = False) -> Cleaned:
    time = observed_years(aligned, day_first)
    born = births(aligned, time, day_first)
    columns = build_columns(aligned, born)
    if not columns and not may_be_blank:
        raise nothing_to_compare(aligned.tables)
    source = aligned.coded(Role.SOURCE) if aligned.slots(Role.SOURCE) else Coded.blank(len(time))
    return Cleaned(columns, time, born.year, source)


def chained(parts: Sequence[Cleaned]) -> Cleaned:
    """One after another, as if they had been cleaned together."""
    found = [{(column.name, column.kind): column for column in part.columns} for part in parts]
    numeric, feeds = [], dict[tuple[str, Kind], list[Feed]]()
    for field, example in {field: own[field] for own in found for field in own}.items():
        own = [
            columns.get(field)
            or replace(example, codes=Held(Coded.blank(len(part)).index), values=None)
            for columns, part in zip(found, parts, strict=True)
        ]
        if example.values is None:
            numeric.append(Column.of(*field, np.concatenate([each.codes() for each in own])))
        else:
            feeds[field] = [Feed(each.codes, _with_null(each.values)) for each in own]
    return Cleaned(
        [*numeric, *coded_columns(feeds, lambda own: np.concatenate([*own]))],
        np.concatenate([part.time for part in parts]),
        np.concatenate([part.born for part in parts]),
        Coded.chained([part.source for part in parts]),
    )


def _with_null(values: pl.Series | None) -> pl.Series:
    return Coded.blank(0).values if values is None else values.extend_constant(None, 1)
