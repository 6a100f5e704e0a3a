"""When each record was made, and when its person was born."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from erstwhile.errors import ErstwhileError
from erstwhile.kernels import Array
from erstwhile.records.align import Aligned
from erstwhile.records.coded import Coded
from erstwhile.records.dates import as_iso, parse_dates
from erstwhile.records.roles import Role
from erstwhile.records.text import clean

_FILLER_YEARS = (1, 1753, 1800, 1900, 9999)
_OLDEST = 125


@dataclass(frozen=True)
class Births:
    """Floats, NaN where unknown."""

    year: Array
    """The middle of the year of birth, or of the twelve months that an age allows."""
    month: Array
    day: Array


def observed_years(aligned: Aligned, day_first: bool | None) -> Array:
    """The middle of each row's date observed, in years: 2012.5 for `2012`. NaN if it has none."""
    return coded_years(aligned, day_first).numbers()


def coded_years(aligned: Aligned, day_first: bool | None) -> Coded:
    if Role.OBSERVED not in aligned.slots():
        return Coded.blank(len(aligned))
    column = aligned.coded(Role.OBSERVED)
    dates = parse_dates(column.values, day_first=day_first)
    if dates.ambiguous:
        raise ErstwhileError(
            f"{aligned.tables[0].name}: dates observed such as {column.values.min()!r} can be read "
            "day first or month first. Say which with --day-first or --month-first."
        )
    month, day = pl.col("month"), pl.col("day")
    within_year = ((month - 1 + ((day - 0.5) / 31).fill_null(0.5)) / 12).fill_null(0.5)
    years = dates.parts.select(pl.col("year") + within_year).to_series()
    unread = (years.is_null() & clean(column.values).is_not_null()).to_numpy()
    if unread.any():
        row = int(unread.take(column.index).argmax())
        raise ErstwhileError(
            f"{aligned.row_name(row)}: {column.values[int(column.index[row])]!r} is not a date. "
            "Write it as 2012-03-31, list it with --missing, or give the column another role."
        )
    return column.holding(years)


def observed_dates(aligned: Aligned, day_first: bool | None) -> pl.Series:
    """Each row's date observed as ISO text, to the precision given: 2012, 2012-03 or 2012-03-31."""
    if Role.OBSERVED not in aligned.slots():
        return pl.repeat(None, len(aligned), dtype=pl.String, eager=True)
    column = aligned.coded(Role.OBSERVED)
    return column.holding(as_iso(parse_dates(column.values, day_first=day_first).parts)).texts()


def births(aligned: Aligned, observed: Array, day_first: bool | None) -> Births:
    """From the birth date, or else the birth year, or else the age at the date observed."""
    year = month = day = np.broadcast_to(np.nan, len(observed))
    dated = not np.isnan(observed).all()
    latest = int(np.nanmax(observed)) if dated else None
    if Role.AGE in aligned.slots():
        age = aligned.coded(Role.AGE).map(ages).numbers()
        # With no dates at all, ages are compared as if all were taken on one day.
        year = (observed if dated else 2000.0) - age - 0.5
    for role in (Role.BIRTH_YEAR, Role.BIRTH_DATE):
        if role in aligned.slots():
            column = aligned.coded(role)
            parts = parse_dates(column.values, day_first=day_first, latest_year=latest).parts
            is_filler = pl.col("year").is_in(_FILLER_YEARS) & (pl.col("month", "day") == 1)
            parts = parts.select(
                pl.when(~pl.all_horizontal(is_filler).fill_null(False)).then(pl.all())
            )
            stated, month, day = (column.holding(part).numbers() for part in parts)
            year = np.where(np.isnan(stated), year, stated + 0.5)
    return Births(np.where(year > 0, year, np.nan), month, day)


def ages(values: pl.Series) -> pl.Series:
    """Whole years. Infants are written `3/12` or `5 months`."""
    years = values.str.extract(r"^\s*(\d+)").cast(pl.Float64, strict=False)
    infant = values.str.contains(r"(?i)^\s*\d+\s*(/\s*12|mo|m\b|w|d)").fill_null(False)
    return years.set(infant, 0).set((years > _OLDEST).fill_null(False), None)
