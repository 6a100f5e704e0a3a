"""The dates of life events, which may be vague: as spans of years, and as evidence."""

from typing import NamedTuple

import numpy as np
import polars as pl

from erstwhile.kernels import Array
from erstwhile.read.life_dates import normalise_dates
from erstwhile.records.coded import Coded
from erstwhile.records.dates import as_iso, parse_dates
from erstwhile.records.text import apply, tidy

_ABOUT = 5.0
_WIDEST_GUESS = 10
_text = pl.first()


class Span(NamedTuple):
    """The years within which an event lies, for each row. An open or unknown end is infinite."""

    low: Array
    high: Array
    digits: Array
    """The date as written, such as 18420614 or 18420000, and 0 if it is vague."""

    def take(self, rows: Array) -> "Span":
        return Span(*(part[rows] for part in self))


def read_dates(values: pl.Series, day_first: bool | None = None) -> pl.Series:
    """Dates as `normalise_dates` writes them, from genealogists' spellings or from a table's."""
    tabular = as_iso(parse_dates(values, day_first=day_first).parts)
    is_numeric = values.str.contains(r"^\d{1,2}[-/.]\d{1,2}[-/.]\d+$").fill_null(False)
    return tabular.zip_with(is_numeric, normalise_dates(values).fill_null(tabular))


def first_dates(values: pl.Series, day_first: bool | None = None) -> pl.Series:
    """The first of each list of dates."""
    return read_dates(values.str.extract("^([^;]*)"), day_first)


def best_guess(dates: pl.Series) -> pl.Series:
    """An ISO date of some precision, or null where too little is known."""
    start, end = (_text.str.extract(r"^(\d+)\S*/(\d+)", end).cast(pl.Int32) for end in (1, 2))
    middle = pl.when(end - start <= _WIDEST_GUESS).then(((start + end) // 2).cast(pl.String))
    return apply(dates, pl.coalesce(_text.str.extract(r"^(?:abt )?([\d-]+)$"), middle.str.zfill(4)))


def date_words(values: pl.Series) -> pl.Series:
    """A word for each precision of each date, so that a coarse date is contained in a fine one."""
    listed = (
        values.str.split(";").to_frame("date").with_row_index().explode("date", empty_as_null=True)
    )
    dates = Coded.of(listed["date"].str.strip_chars()).map(read_dates).map(best_guess).texts()
    year = _text.str.head(4).cast(pl.Int32)
    words = pl.concat_str(
        pl.format("A{} B{} Y{}", year // 6, (year + 3) // 6, year),
        "M" + _text.str.extract(r"^(\d+-\d+)"),
        "D" + _text.str.extract(r"^(\d+-\d+-\d+)"),
        separator=" ",
        ignore_nulls=True,
    )
    listed = listed.with_columns(date=apply(dates, tidy(words.str.replace_all("-", ""))))
    joined = listed.group_by("index", maintain_order=True).agg(pl.col("date").sort().str.join(" "))
    return apply(joined["date"], tidy(_text))


def span_of(dates: Coded) -> Span:
    """From dates as `read_dates` gives them."""

    def edge(pattern: str, is_end: bool) -> pl.Expr:
        text = _text.str.extract(pattern)
        year, month, day = (
            text.str.slice(*part).cast(pl.Float64, strict=False)
            for part in ((0, 4), (5, 2), (8, 2))
        )
        within_month = ((day - 1 + is_end) / 31).fill_null(int(is_end))
        return year + ((month - 1 + within_month) / 12).fill_null(int(is_end))

    slack = _text.str.starts_with("abt") * _ABOUT
    low = (edge(r"^(?:abt |aft )?([\d-]+)", False) - slack).fill_null(-np.inf)
    high = (edge(r"^(?:abt |bef |\S+/)?([\d-]+)$", True) + slack).fill_null(np.inf)
    digits = (
        _text.str.extract(r"^([\d-]+)$").str.replace_all("-", "").str.pad_end(8, "0").fill_null("0")
    )
    return Span(
        *(dates.holding(apply(dates.values, part)).numbers() for part in (low, high, digits))
    )
