"""Places, street addresses and postcodes."""

import polars as pl

from erstwhile.records.text import apply, clean, tidy

STREET_TYPES = (
    "RD|ROAD|ST|STREET|DR|DRIVE|LN|LANE|AVE?|AVENUE|CT|COURT|CIR|CIRCLE|TRL|TRAIL|BLVD|BOULEVARD"
    "|PL|PLACE|TER|TERRACE|HWY|HIGHWAY|PKWY|PARKWAY|SQ|SQUARE|WAY|CL|CLOSE|CRES|CRESCENT"
)
_DIRECTIONS = "[NSEW]|[NS][EW]|NORTH|SOUTH|EAST|WEST"
_UNIT = r" ?(?:#|\b(?:APT|APARTMENT|UNIT|SUITE|STE|FLAT|ROOM|RM|LOT)\b)[ #]*(\S+)"
_BOX = r"^(P ?O|POST OFFICE) BOX"
_text = pl.first()


def parse_street(values: pl.Series) -> dict[str, pl.Series]:
    """The house (`12 N. Elm Road` is `12 ELM`), and the flat within it."""
    text = clean(values, keep="#")
    house = apply(
        text,
        _text.str.replace(_UNIT, "").str.replace(_BOX, "BOX"),
        tidy(_text),
        only=f"{_UNIT}|{_BOX}",
    ).str.replace_all(f" (?:{STREET_TYPES}|{_DIRECTIONS})\\b", "")
    # In `12 North St` those words are the name.
    bare = ~house.str.contains("[A-Z]").fill_null(False)
    rows = text.str.contains(_UNIT).arg_true()
    unit = text.clear(len(text)).scatter(rows, text.gather(rows).str.extract(_UNIT))
    return {"street": text.zip_with(bare, house), "unit": unit}


def clean_postcode(values: pl.Series) -> pl.Series:
    """Without the extension of a ZIP+4, or the zeros that a number loses and gains."""
    return apply(
        clean(values.str.strip_suffix(".0")),
        _text.str.replace(r"^(\d{5}) ?\d{4}$", "$1"),
        tidy(_text.str.strip_chars_start("0")),
    )


def clean_place(values: pl.Series) -> pl.Series:
    """The names in a place such as `near Ely, Cambs. Co.`, without the words for their ranks."""
    ranks = "CO|COUNTY|TWP|TOWNSHIP|PARISH|NEAR|NR|OF|AT|IN|PROB|PROBABLY"
    text = clean(values)
    shorter = apply(
        text,
        _text.str.replace("UNITED STATES( OF AMERICA)?|U S A$", "USA"),
        tidy(_text.str.replace_all(rf"\b({ranks})\b", "")),
    )
    return shorter.fill_null(text)


def clean_unit(values: pl.Series) -> pl.Series:
    return clean(values, keep="#").str.replace(_UNIT, "$1")
