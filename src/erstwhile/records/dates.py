"""Read dates of any precision, however they are spelt."""

import re
from dataclasses import dataclass
from datetime import date

import polars as pl

from erstwhile.read.months import ENGLISH_MONTH, MONTH_NUMBERS, ROMAN_MONTHS

_YEARS = (100, 2999)
_LIKELY_YEARS = (1800, 2100)
_SERIAL_DAY_ZERO = date(1899, 12, 30)
_LAST_SERIAL_DAY = 73_050  # The end of 2099.
_CLOCK = r"[t\s:]\d{1,2}:\d\d(?::\d\d(?:[.,]\d+)?)?(?:[\sa-z]*[+-]\d\d:?\d{0,2})?"
_COMPACT_CLOCK = r"(\d{8})t\d{4}.*$"

_YEAR, _MONTH, _DAY = "(?:1[5-9]|20)[0-9]{2}", "(?:0[1-9]|1[0-2])", "(?:0?[1-9]|[12][0-9]|3[01])"
_ISO, _ISO_SPANS = f"^{_YEAR}(-{_MONTH}(-[0-3][0-9])?)?$", ((0, 4), (5, 2), (8, 2))
_GAP = "[-_. ]"
_DATE_IN_NAME = "(?<![0-9])(?:{})(?![0-9])".format(
    "|".join(
        [
            f"{_YEAR}{_MONTH}[0-3][0-9]",
            f"{_YEAR}{_GAP}?{_MONTH}(?:{_GAP}[0-3][0-9])?",
            f"{_DAY}{_GAP}{_DAY}{_GAP}{_YEAR}(?!{_GAP}{_MONTH}(?![0-9]))",
            f"(?:{_DAY}{_GAP}?)?(?<![a-z]){ENGLISH_MONTH}{_GAP}?{_YEAR}",
            f"(?<![a-z]){ENGLISH_MONTH}{_GAP}{_DAY},?{_GAP}{_YEAR}",
            f"{_YEAR}(?:{_GAP}?{ENGLISH_MONTH}(?![a-z]))?",
        ]
    )
)


@dataclass(frozen=True)
class ParsedDates:
    """`parts` has Int32 year, month and day for each value, null where unknown.

    `ambiguous` says that the column reads differently day first and month first, and that
    nothing settled which. Its parts are then those of the month-first reading, unless the
    dates are written with dots.
    """

    parts: pl.DataFrame
    ambiguous: bool


def parse_dates(
    values: pl.Series, *, day_first: bool | None = None, latest_year: int | None = None
) -> ParsedDates:
    """Read one column's distinct values. What cannot be read is null.

    A date that fits only one order, such as 25/12/1980, is read in that order. The others
    follow `day_first` or, without it, the order that most such dates in the column have.
    A two-digit year gets the last century that keeps it at or before `latest_year`.
    """
    if values.str.contains(_ISO).all():  # the usual case, and much the quickest
        cut = (pl.first().str.slice(*span).cast(pl.Int32, strict=False) for span in _ISO_SPANS)
        named = dict(zip(("year", "month", "day"), cut, strict=True))
        return ParsedDates(_usable(values.to_frame("").select(**named)), False)
    # Other scripts' digits and marks, as in 1980年2月3日.
    digits = (
        values.str.extract_all(r"[\d--[0-9]]").explode(empty_as_null=True).drop_nulls().unique()
    )
    marks = {"年": "-", "月": "-", "日": ""} | {digit: str(int(digit)) for digit in digits}
    fields = _fields(values.str.replace_many(marks))
    first, second = pl.col("first"), pl.col("second")
    only_day_first = first.is_between(13, 31) & second.is_between(1, 12)
    only_month_first = second.is_between(13, 31) & first.is_between(1, 12)
    either = first.is_between(1, 12) & second.is_between(1, 12) & (first != second)
    ambiguous = False
    if day_first is None:
        for_day, for_month, undecided, dotted = fields.select(
            for_day=only_day_first.sum(),
            for_month=only_month_first.sum(),
            undecided=either.any(),
            dotted=pl.col("text").filter(either).str.contains(r"\d\.").all(),
        ).row(0)
        ambiguous = undecided and for_day == for_month
        day_first = dotted if for_day == for_month else for_day > for_month
    day_leads = only_day_first | (~only_month_first & pl.lit(day_first))
    parts = fields.select(
        year=_full_year(pl.col("year"), latest_year or date.today().year),
        month=pl.coalesce("month", pl.when(day_leads).then(second).otherwise(first)),
        day=pl.coalesce("day", pl.when(day_leads).then(first).otherwise(second)),
    )
    return ParsedDates(_usable(parts), ambiguous)


def _fields(values: pl.Series) -> pl.DataFrame:
    """The year as text, then either month and day, or `first` and `second` in unknown order."""
    text, name = pl.col("text"), pl.col("name")
    tokens = (
        pl.DataFrame({"text": values.cast(pl.String)})
        .select(_plain(text))
        .select(text=_without_serial_days(text))
        .with_columns(text=_spaced(text))
        .with_columns(name=_named_month(text), numbers=text.str.extract_all(r"[0-9]+"))
        .select(
            text,
            name,
            count=pl.col("numbers").list.len(),
            **{k: pl.col("numbers").list.get(i, null_on_oob=True) for i, k in enumerate("abc")},
        )
    )
    a, b, c, count = pl.col("a"), pl.col("b"), pl.col("c"), pl.col("count")
    named, three, two = name.is_not_null(), count == 3, count == 2
    all_short = ~named & three & _is_short(a) & _is_short(b) & _is_short(c)
    short_years_lead = (all_short & _is_year(a)).sum() > (all_short & _is_year(c)).sum()
    # Each spelling, as its test and the fields that it gives. The first that fits is taken.
    spellings = [
        (named & two & _is_year(a) & _is_short(b), {"year": a, "month": name, "day": b}),
        (named & two & _is_short(a), {"year": b, "month": name, "day": a}),
        (named & (count == 1) & _is_year(a), {"year": a, "month": name}),
        (named & (count == 1) & _is_short(a), {"month": name, "day": a}),
        (~named & three & _is_year(a) & _is_short(b) & _is_short(c), _year_first(a, b, c)),
        (all_short & short_years_lead & ~_is_year(c), _year_first(a, b, c)),
        (~named & three & _is_short(a) & _is_short(b), {"year": c, "first": a, "second": b}),
        (two & _is_long(a) & _is_short(b), {"year": a, "month": b}),
        (two & _is_short(a) & _is_long(b), {"year": b, "month": a}),
        ((count == 1) & _is_long(a), {"year": a}),
    ]
    return tokens.select(
        text,
        _first_fitting(spellings, "year").cast(pl.String).alias("year"),
        *(
            _first_fitting(spellings, field).cast(pl.Int32, strict=False).alias(field)
            for field in ("month", "day", "first", "second")
        ),
    )


def _first_fitting(spellings: list[tuple[pl.Expr, dict[str, pl.Expr]]], field: str) -> pl.Expr:
    chosen = pl.lit(None, pl.String)
    for fits, fields in reversed(spellings):
        chosen = (
            pl.when(fits).then(fields.get(field, pl.lit(None)).cast(pl.String)).otherwise(chosen)
        )
    return chosen


def _named_month(text: pl.Expr) -> pl.Expr:
    month = pl.element().replace_strict(MONTH_NUMBERS, default=None, return_dtype=pl.Int32)
    # The last, since a weekday comes first and may look like a month: "mar. 3 mayo".
    in_words = text.str.extract_all(r"\p{L}{3,}").list.eval(month).list.drop_nulls().list.last()
    roman = text.str.extract(r"\d\W+([ivx]+)\W+\d")
    return in_words.fill_null(roman.replace_strict(ROMAN_MONTHS, default=None))


def _plain(text: pl.Expr) -> pl.Expr:
    """Lower case, without accents, a time of day, or the .0 of a number."""
    folded = text.str.normalize("NFKD").str.to_lowercase().str.replace_all(r"\p{M}", "")
    return (
        folded.str.strip_chars()
        .str.replace(_CLOCK, "")
        .str.replace(_COMPACT_CLOCK, "$1")
        .str.replace(r"^[0\W]+$", "")
        .str.replace(r"^([0-9]+)\.0$", "$1")
        .str.replace(r"(^|\D)([0-9]{1,2}\D.*[0-9]{4})/[0-9]{1,2}$", "$1$2")  # 11 Feb 1731/32
        .str.replace_all(r"[?x]{2}", "00")
    )


def _without_serial_days(text: pl.Expr) -> pl.Expr:
    """Write a spreadsheet's count of days as an ISO date."""
    number = text.str.extract(r"^([0-9]{1,5})(?:\.[0-9]+)?$").cast(pl.Int32)
    five_digits = number.is_between(10_000, _LAST_SERIAL_DAY)
    # Smaller numbers are days too (before mid-1927) where most of the column is days.
    column_of_days = five_digits.sum() * 2 > text.count()
    is_day = five_digits | (
        column_of_days & number.is_between(61, 9_999) & ~number.is_between(*_LIKELY_YEARS)
    )
    day = pl.lit(_SERIAL_DAY_ZERO) + pl.duration(days=number)
    return pl.when(is_day).then(day.dt.to_string("%Y-%m-%d")).otherwise(text)


def _spaced(text: pl.Expr) -> pl.Expr:
    """Put separators into dates written as digits only."""
    year = r"(1[0-9]{3}|2[01][0-9]{2})"
    year_and_month = r"^((?:1[5-9]|20)[0-9]{2})(0[0-9]|1[0-2])$"
    spaced = (
        text.str.replace(r"^([0-9]{8})[0-9]{6}$", "$1")
        .str.replace(r"^([0-9])([0-9]{2}(?:1[5-9]|20)[0-9]{2})$", "0$1$2")
        .str.replace(r"^([0-3][0-9])([0-3][0-9])((?:1[3-9]|20)[0-9]{2})$", "$1/$2/$3")
        .str.replace(rf"^{year}([0-9]{{2}})([0-9]{{2}})$", "$1-$2-$3")
    )
    six_digits = r"^([0-9]{2})([0-9]{2})([0-9]{2})$"
    mostly_months = (
        2 * text.str.contains(year_and_month).sum() > text.str.contains(six_digits).sum()
    )
    return (
        pl.when(mostly_months)
        .then(spaced.str.replace(year_and_month, "$1-$2"))
        .otherwise(spaced.str.replace(six_digits, "$1/$2/$3"))
    )


def _year_first(year: pl.Expr, second: pl.Expr, third: pl.Expr) -> dict[str, pl.Expr]:
    swapped = _number(second).is_between(13, 31) & _number(third).is_between(1, 12)
    return {
        "year": year,
        "month": pl.when(swapped).then(third).otherwise(second),
        "day": pl.when(swapped).then(second).otherwise(third),
    }


def _number(digits: pl.Expr) -> pl.Expr:
    return digits.cast(pl.Int32, strict=False)


def _is_short(digits: pl.Expr) -> pl.Expr:
    return digits.str.len_bytes() <= 2


def _is_long(digits: pl.Expr) -> pl.Expr:
    return digits.str.len_bytes() == 4


def _is_year(digits: pl.Expr) -> pl.Expr:
    return _is_long(digits) | (_is_short(digits) & (_number(digits) > 31))


def _full_year(digits: pl.Expr, latest_year: int) -> pl.Expr:
    year = _number(digits)
    return (
        pl.when(digits.str.len_bytes() == 2)
        .then(latest_year - (latest_year - year) % 100)
        .when(year.is_between(*_YEARS))
        .then(year)
    )


def _usable(parts: pl.DataFrame) -> pl.DataFrame:
    """Drop a month or day that cannot be."""
    year, month, day = pl.col("year"), pl.col("month"), pl.col("day")
    parts = parts.with_columns(pl.when(month.is_between(1, 12)).then(month))
    leap_year = 2000
    month_length = pl.date(year.fill_null(leap_year), month, 1).dt.month_end().dt.day()
    return parts.with_columns(pl.when(day.is_between(1, month_length)).then(day)).cast(pl.Int32)


def as_iso(parts: pl.DataFrame) -> pl.Series:
    """Years, months and days as ISO text, to the precision given. Null without a year."""
    digits = (
        pl.col(part).cast(pl.String).str.zfill(width)
        for part, width in zip(parts.columns, (4, 2, 2), strict=True)
    )
    text = pl.concat_str(digits, separator="-", ignore_nulls=True)
    return parts.select(pl.when(pl.col("year").is_not_null()).then(text)).to_series()


def date_in_name(file_name: str) -> str | None:
    """The one date, month or year in a file's name, in ISO form.

    Where day and month could be in either order, only the year is given.

    >>> date_in_name("VR_Snapshot_20120101.zip"), date_in_name("members_2019_03.csv")
    ('2012-01-01', '2019-03')
    """
    found = {_iso(written) for written in re.findall(_DATE_IN_NAME, file_name.lower())} - {""}
    finest = max(found, key=len, default=None)
    return finest if finest and all(map(finest.startswith, found)) else None


def _iso(written: str) -> str:
    parsed = parse_dates(pl.Series([written]))
    year, *rest = parsed.parts.row(0)
    if year is None:
        return ""
    known = [] if parsed.ambiguous else [f"{part:02}" for part in rest if part]
    return "-".join([str(year), *known])
