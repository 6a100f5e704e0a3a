"""Lines to GEDCOM text. Every value passes through here, and so cannot pose as a line."""

import re

import polars as pl

from erstwhile.read.gedcom.lines import level, tag, value

_WIDTH = 220  # With its level, xref and tag, a line stays within the 255 characters of 5.5.1.
# Readers trim lines, so a split avoids spaces if it can. It never parts a doubled @.
_PIECE = re.compile(rf".{{1,{_WIDTH}}}(?:$|(?<![ @])(?! ))|(?:@@|.){{1,{_WIDTH // 2}}}")
_BREAK = r"\r\n?|[\x0b\x0c\x1c-\x1e\x85\u2028\u2029]"
_CONTROL = r"[\x00-\x08\x0e-\x1f\x7f]"
_SCHEMA = pl.Schema({"level": pl.Int8(), "tag": pl.Categorical(), "value": pl.String()})


def render(lines: pl.DataFrame, records: pl.DataFrame, version_7: bool) -> str:
    def xref(record: pl.Expr) -> pl.Expr:
        return "@" + record.replace_strict(records["record"], records["xref"], default="VOID") + "@"

    owner, target = pl.col("owner"), pl.col("target")
    lines = lines.with_columns(
        xref=pl.when(level == 0).then(xref(owner)),
        pointer=pl.when(target.is_not_null()).then(xref(target)),
    )
    return _text(lines, version_7)


def header(headers: pl.DataFrame, records: pl.DataFrame, version_7: bool) -> str:
    """The header, which quotes those of the inputs, and the submitter that 5.5.1 requires."""
    said = pl.concat_str(level, tag, "pointer", value, separator=" ", ignore_nulls=True)
    title = pl.format("Header of {}:", "name")
    headers = headers.filter((tag != "TRLR") | value.is_not_null())
    quoted = headers.select(pl.when(tag == "HEAD").then(title).otherwise(said)).to_series()
    rows: list[tuple[int, str, str | None]] = [(0, "HEAD", None), (1, "GEDC", None)]
    if version_7:
        rows += [(2, "VERS", "7.0")]
        if meanings := headers.filter(tag == "TAG")["value"].unique().sort().to_list():
            rows += [(1, "SCHMA", None), *((2, "TAG", meaning) for meaning in meanings)]
    else:
        rows += [(2, "VERS", "5.5.1"), (2, "FORM", "LINEAGE-LINKED"), (1, "CHAR", "UTF-8")]
    rows += [(1, "SOUR", "ERSTWHILE"), *([(1, "NOTE", "\n".join(quoted))] if len(quoted) else [])]
    nothing = pl.lit(None, pl.String)
    lines = pl.DataFrame(rows, _SCHEMA, orient="row").with_columns(xref=nothing, pointer=nothing)
    text = _text(lines, version_7)
    if submitters := records.filter(tag == "SUBM")["xref"].to_list():
        return f"{text}1 SUBM @{submitters[0]}@\n"
    # No other xref is in lower case.
    return text if version_7 else f"{text}1 SUBM @Subm@\n0 @Subm@ SUBM\n1 NAME Unknown\n"


def _text(lines: pl.DataFrame, version_7: bool) -> str:
    clean = value.str.replace_all(_BREAK, "\n").str.replace_all(_CONTROL, "\ufffd")
    escaped = clean.str.replace_all("(?m)^@" if version_7 else "@", "@@")
    calendars = pl.when(tag == "DATE").then(value.str.replace_all("@(@#D[A-Z ]+@)@", "$1"))
    lines = lines.with_columns(escaped).with_columns(pl.coalesce(calendars, value))
    lines = lines.with_row_index("row")
    long = lines.filter(value.str.contains("\n") | (value.str.len_bytes() > _WIDTH))
    continued = [
        _continued(text, depth, version_7) for text, depth in long["value", "level"].rows()
    ]
    values = lines["value"].scatter(long["row"], pl.Series(continued, dtype=pl.String))
    start = pl.concat_str(level, "xref", tag, "pointer", separator=" ", ignore_nulls=True)
    gap = pl.when(value.str.starts_with("\n")).then(pl.lit("")).otherwise(pl.lit(" "))
    whole = start + (gap + value).fill_null("") + "\n"
    return lines.with_columns(values).select(whole.str.join("")).item()


def _continued(text: str, depth: int, version_7: bool) -> str:
    first, *rest = (
        paragraph if version_7 else f"\n{depth + 1} CONC ".join(_PIECE.findall(paragraph))
        for paragraph in text.split("\n")
    )
    return first + "".join(
        f"\n{depth + 1} CONT{paragraph and ' '}{paragraph}" for paragraph in rest
    )
