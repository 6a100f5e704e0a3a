"""Text as it is compared: capital ASCII letters, digits and single spaces, with no fillers."""

import polars as pl
from anyascii import anyascii

_FILLERS = (
    "UNKNOWN|UNK|UNKN|NOT (KNOWN|GIVEN|STATED|AVAILABLE|APPLICABLE|RECORDED|PROVIDED)|NONE|N A"
    "|MISSING|REMOVED|REDACTED|WITHHELD|CONFIDENTIAL|ILLEGIBLE|UNNAMED|NO NAME|NMN|NMI|FNU|LNU"
    "|NO MIDDLE NAME|TBD|X{3,}|UNBEKANNT|INCONNUE?|DESCONOCID[OA]|DESCONHECID[OA]|ONBEKEND"
    "|HOMELESS|GENERAL DELIVERY|NO FIXED (ABODE|ADDRESS)"
)
# Fillers elsewhere, but real as names.
_NAME_LIKE_FILLERS = "NULL|NA|NAN|NIL|BLANK|0{3,}|9{5,}"


def to_ascii(values: pl.Series) -> pl.Series:
    foreign = values.filter(values.str.contains(r"[^\x00-\x7f]"))
    if foreign.is_empty():
        return values
    letters = foreign.str.extract_all(r"[^\x00-\x7f]").explode().drop_nulls().unique()
    return values.str.replace_many({c: anyascii(c) for c in letters})


def tidy(text: pl.Expr) -> pl.Expr:
    """Single spaces, and null for nothing."""
    text = text.str.replace_all("  +", " ").str.strip_chars(" ")
    return pl.when(text != "").then(text)


def apply(values: pl.Series, *steps: pl.Expr, only: str | None = None) -> pl.Series:
    """Run `steps`, each an expression of `pl.first()`, on the values that match `only`, or all."""
    rows = None if only is None else values.str.contains(only).arg_true()
    if rows is not None and rows.is_empty():
        return values
    frame = (values if rows is None else values.gather(rows)).to_frame()
    for expression in steps:
        frame = frame.select(expression)
    return frame.to_series() if rows is None else values.clone().scatter(rows, frame.to_series())


def clean(values: pl.Series, *, keep: str = "", is_name: bool = False) -> pl.Series:
    """Fold accents, case and punctuation (but for the marks in `keep`), and null the fillers."""
    fillers = _FILLERS if is_name else f"{_FILLERS}|{_NAME_LIKE_FILLERS}"
    text, mark = pl.first(), f"[^A-Z0-9 {keep}]"
    return apply(
        to_ascii(values).str.to_uppercase(),
        text.str.replace_all("['`]", "").str.replace_all(mark, " "),
        tidy(text),
        pl.when(~text.str.contains(f"^({fillers})$")).then(text),
        only=f"{mark}|  |^ | $|^({fillers}|)$",
    )


def clean_list(values: pl.Series) -> pl.Series:
    """A list such as `b c; a` as one word for each item, in order: `A BC`."""
    items = clean(values, keep=";|,").str.replace_all(" ", "").str.extract_all("[A-Z0-9]+")
    return apply(items.list.unique().list.sort().list.join(" "), tidy(pl.first()))


def as_text(column: pl.Series) -> pl.Series:
    """A column of any type as its user would write it."""
    column = column.rename("")  # Polars would take a header such as ^a$ for a pattern
    if isinstance(column.dtype, pl.List | pl.Array):
        return column.cast(pl.List(pl.String)).list.join(";")
    if column.dtype.is_float():
        return column.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    if column.dtype.is_nested() or column.dtype in (pl.Object, pl.Binary, pl.Duration):
        return pl.Series(column.name, [None if v is None else str(v) for v in column], pl.String)
    return column.cast(pl.String)
