"""Read the dates of family trees and books as intervals."""

import polars as pl

from erstwhile.read.months import MONTH_NUMBERS

BEFORE_CHRIST = r"(?i)\d\W*b\.? ?c\.?(?: ?e)?\b"

_QUALIFIERS = {
    "abt": "about|abt|ab|around|approx|circa|ca|cir|c|estimated|est|calculated|calc|cal|"
    "probably|prob|say|vers|um|~",
    "bef": "before|bef|prior to|by|to|avant|vor|<",
    "aft": "after|aft|from|apres|nach|>",
}
_QUALIFIER = "|".join(f"(?<{name}>{words})" for name, words in _QUALIFIERS.items())
_ISO = r"\d{4}(?:-\d\d){0,2}"
_ENDS = (
    rf"^(?:(?:int|on|in|between|betw|bet|btw|either|{_QUALIFIER}) )?"
    r"(?<first>.+?)(?: (?:and|to|or|&|-) (?<last>.+))?$"
)
_POINT = (
    r"^(?<julian>julian )?(?:(?<day>[0-9]{1,2})[ -]?(?:of )?)??"
    r"(?:(?<month>\p{L}{3,})[ -]?(?:(?<late_day>[0-9]{1,2}) )?)?"
    r"\b(?<year>[0-9]{3,4})(?: ?[/-] ?(?<dual>[0-9]{1,4}))?$"
)
_ISO_POINT = r"^(?<year>[0-9]{4})[-/ ](?<month>0[1-9]|1[0-2])(?:[-/ ](?<day>[0-9]{2}))?$"
_NUMERIC_POINT = r"^(?<a>[0-9]{1,2})[-/ ](?<b>[0-9]{1,2})[-/ ](?<year>[0-9]{4})$"
_LAST_YEAR = 2999


def normalise_dates(written: pl.Series) -> pl.Series:
    """Each date in one spelling and the Gregorian calendar; null if unreadable or BC.

    >>> normalise_dates(pl.Series(["June 14, 1842", "EST 1842", "BET 1760 AND 1765"])).to_list()
    ['1842-06-14', 'abt 1842', '1760/1765']
    """
    written = written.cast(pl.String)
    distinct = written.drop_nulls().unique()
    if distinct.is_empty():
        return written
    parts = distinct.to_frame("text").select(_plain(pl.col("text")).str.extract_groups(_ENDS))
    parts = parts.unnest("text")
    bounds = _bounds(pl.concat([parts["first"], parts["last"]]))
    first, last = bounds[: parts.height], bounds[parts.height :]
    parts = parts.with_columns(start=first["start"], end=first["end"], last_end=last["end"])
    start, end, last_end = pl.col("start"), pl.col("end"), pl.col("last_end")
    normal = (
        pl.when(pl.col("last").is_not_null())
        .then(_interval(start, last_end))
        .when(pl.col("bef").is_not_null())
        .then("bef " + end)
        .when(pl.col("aft").is_not_null())
        .then("aft " + start)
        .when(pl.col("abt").is_not_null() & (start == end))
        .then("abt " + start)
        .otherwise(_interval(start, end))
    )
    readings = parts.select(normal).to_series()
    return written.replace_strict(distinct, readings, default=None, return_dtype=pl.String)


def _plain(text: pl.Expr) -> pl.Expr:
    """Lower-case words between single spaces, with one way to mark a calendar or a range."""
    text = text.str.normalize("NFKD").str.to_lowercase()
    for pattern, replacement in [
        (r"\p{M}|@#dgregorian@|gregorian", ""),
        (r"@#djulian@", "julian "),
        (r"\p{Pd}", "-"),
        (r"^\s*\((.*)\)\s*$", "$1"),
        (r"\([^\d)][^)]*\)\s*$|(^\s*int .*?)\(.*", "$1"),
        (r"(\d)(?:st|nd|rd|th|d)\b", "$1"),
        (r"(\p{L})(\d)|([~<>])", "$1$3 $2"),
        (r"[\s.,\[\]]+", " "),
        (r"^ | $| n s ?$", ""),
        (r"^(.*) o s$", "julian $1"),
        (r"^(\d{3,4}) ?\?$", "abt $1"),
        (rf"^({_ISO})/(\d{{4}}(?:-\d\d){{1,2}})$", "$1 - $2"),
        (r"^(\d{4}(?:-\d\d){1,2})/(\d{4})$", "$1 - $2"),
    ]:
        text = text.str.replace_all(pattern, replacement)
    return text


def _interval(start: pl.Expr, end: pl.Expr) -> pl.Expr:
    in_order = (start < end) | start.str.starts_with(end)
    return pl.when(start == end).then(start).when(in_order).then(start + "/" + end)


def _bounds(points: pl.Series) -> pl.DataFrame:
    """The `start` and `end` of single dates, which differ only where the year is uncertain."""
    text = pl.col("text")
    fields = points.to_frame("text").select(
        named=text.str.extract_groups(_POINT),
        iso=text.str.extract_groups(_ISO_POINT),
        numeric=text.str.extract_groups(_NUMERIC_POINT),
    )

    def number(form: str, field: str) -> pl.Expr:
        return pl.col(form).struct[field].cast(pl.Int32)

    named, a, b = pl.col("named").struct, number("numeric", "a"), number("numeric", "b")
    settled = (a > 12) | (b > 12) | (a == b)  # Of 3/4/1842, only the year is sure.
    fields = fields.select(
        year=pl.coalesce(number(form, "year") for form in ("iso", "numeric", "named")),
        month=pl.coalesce(
            number("iso", "month"),
            pl.when(settled).then(pl.min_horizontal(a, b)),
            pl.when(named["month"].is_not_null()).then(
                named["month"].replace_strict(MONTH_NUMBERS, default=0, return_dtype=pl.Int32)
            ),
        ),
        day=pl.coalesce(
            number("iso", "day"),
            pl.when(settled).then(pl.max_horizontal(a, b)),
            number("named", "day"),
            number("named", "late_day"),
        ),
        dual=pl.when(number("iso", "year").is_null()).then(named["dual"]),
        julian=named["julian"].is_not_null(),
        two_days=named["day"].is_not_null() & named["late_day"].is_not_null(),
    )
    year, dual = pl.col("year"), pl.col("dual")
    span = pl.lit(10).pow(dual.str.len_bytes())
    gap = ((dual.cast(pl.Int32) - year) % span).cast(pl.Int32).fill_null(0)
    second_year = pl.when(gap < span.fill_null(1) / 2).then(year + gap)
    # Until 1752 the English year began in March, so 11 Feb 1731/32 is in our 1732.
    is_new_style = (second_year == year + 1) & (pl.col("month") <= 3)
    first_year = pl.when(is_new_style).then(second_year).otherwise(year)
    return pl.DataFrame(
        {
            "start": _iso(fields.with_columns(year=first_year)),
            "end": _iso(fields.with_columns(year=second_year)),
        }
    )


def _iso(fields: pl.DataFrame) -> pl.Series:
    year, month, day, julian = map(pl.col, ("year", "month", "day", "julian"))
    fields = fields.with_columns(
        pl.when(year.is_between(1, _LAST_YEAR) & ~pl.col("two_days")).then(year)
    ).with_columns(first_day=pl.date(year, pl.when(month.is_between(1, 12)).then(month), 1))
    first_day = pl.col("first_day")
    is_leap_day = julian & (month == 2) & (day == 29) & (year % 4 == 0)
    exists = day.is_between(1, first_day.dt.month_end().dt.day()) | is_leap_day
    century = (year - (month <= 2).cast(pl.Int32)) // 100
    lag = pl.when(julian).then(century - century // 4 - 2).otherwise(0)
    return fields.select(
        pl.when(day.is_not_null())
        .then(pl.when(exists).then(first_day + pl.duration(days=day - 1 + lag)).cast(pl.String))
        .when(month.is_not_null())
        .then(first_day.cast(pl.String).str.head(7))
        .otherwise(year.cast(pl.String).str.zfill(4))
    ).to_series()
