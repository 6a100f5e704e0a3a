"""Say in GEDCOM 5.5.1 what was written in 7.0."""

import polars as pl

from erstwhile.read.gedcom.lines import level, tag, value

_NEW_IN_7 = ["CREA", "CROP", "EXID", "INIL", "MIME", "NO", "PHRASE", "SDATE", "TRAN", "UID"]
_DATE_WORDS = {
    "GREGORIAN ": "",
    "JULIAN": "@#DJULIAN@",
    "HEBREW": "@#DHEBREW@",
    "FRENCH_R": "@#DFRENCH R@",
    "BCE": "B.C.",
}


def extension(where: pl.Expr) -> pl.Expr:
    """The tag, with the underscore that makes any line valid, on the lines `where` selects."""
    marked = "_" + pl.when(where).then(tag).cast(pl.String).str.strip_prefix("_")
    return pl.coalesce(marked.cast(pl.Categorical), tag)


def as_version_5(lines: pl.DataFrame) -> pl.DataFrame:
    record, fact = (pl.when(level <= depth).then(tag).forward_fill() for depth in (0, 1))
    has_no_place = (
        tag.is_in(_NEW_IN_7)
        | ((tag == "TIME") & (fact != "CHAN"))
        | ((tag == "LANG") & ((record != "SUBM") | (level > 1)))
        | ((tag == "SEX") & (value == "X"))
        | (tag.is_in(["ASSO", "FACT"]) & ((record != "INDI") | (level > 1)))
    )
    is_keyword = (
        tag.is_in(["PEDI", "RESN", "MEDI"])
        | ((tag == "STAT") & (fact == "FAMC"))
        | ((tag == "TYPE") & (fact == "NAME"))
    )
    return lines.with_columns(
        tag=pl.when(tag == "SNOTE")
        .then(pl.lit("NOTE", pl.Categorical))
        .when(tag == "ROLE", fact == "ASSO", level == 2)
        .then(pl.lit("RELA", pl.Categorical))
        .otherwise(extension(has_no_place)),
        value=pl.when(is_keyword)
        .then(value.str.to_lowercase())
        .when(tag == "DATE")
        .then(value.str.replace_many(_DATE_WORDS))
        .otherwise(value),
    )
