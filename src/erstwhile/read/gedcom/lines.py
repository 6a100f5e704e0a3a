"""Parse GEDCOM text into a frame of lines."""

import re
from collections.abc import Iterator

import polars as pl

from erstwhile.errors import ErstwhileError

_LINE = (
    r"^\s*(?<level>[0-9]{1,2})\s+(?:@(?<xref>[^@]+)@\s*)?"
    r"(?<tag>[A-Za-z_]\S*)(?:\s(?<value>.*))?$"
)
_POINTER = r"^\s*@[^@#\s][^@]*@\s*$"
_HEADER_BYTES = 2**20
_BYTES_AT_ONCE = 2**22

level, tag, value = pl.col("level"), pl.col("tag"), pl.col("value")


def parse_lines(text: bytes, name: str) -> tuple[pl.DataFrame, pl.Series]:
    """The lines of UTF-8 `text`, and the numbers of those that are not GEDCOM.

    Continued lines are joined into one `value`, without escapes, and a line that is not GEDCOM
    continues the one before. A line has a `value` or a `pointer`, never both. `record` and `fact`
    are the numbers of the lines at levels 0 and 1 that it belongs to.
    """
    parts, strays = [], []
    for part in _split(text):
        strays.append(part.filter(level.is_null())["line"])
        parts.append(_joined(part, is_version_7(text)))
    lines = pl.concat(parts, rechunk=False)
    if lines.is_empty() or lines.select("level", "tag").row(0) != (0, "HEAD"):
        raise ErstwhileError(f"{name} does not begin with 0 HEAD: export it again as GEDCOM.")
    ends = lines.filter(level == 0, tag.is_in(["HEAD", "TRLR"]))
    if ends["tag"][-1] != "TRLR":
        raise ErstwhileError(
            f"{name} is cut short: it stops at line {part['line'][-1]} without 0 TRLR. "
            "Export or fetch it again."
        )
    if (heads := ends.filter(tag == "HEAD")["line"]).len() > 1:
        raise ErstwhileError(f"{name}, line {heads[1]} begins a second tree: give each its file.")
    lines = lines.with_columns(level=_depth(lines["level"]))
    return lines.with_columns(record=enclosing(0), fact=enclosing(1)), pl.concat(strays)


def is_version_7(text: bytes) -> bool:
    version = re.search(rb"\n\s*1 +GEDC\s+2 +VERS +(\d)", text[:_HEADER_BYTES])
    return bool(version and version[1] == b"7")


def with_targets(lines: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """`lines`, with the `target` record of each pointer to one, and the records.

    A record with no `xref`, or with another's, gets one that no file can hold: @ and its line.
    """
    own = pl.when(pl.col("xref").is_first_distinct()).then("xref")
    xref = own.fill_null(pl.format("@{}", "record"))
    records = lines.filter(level == 0).select("record", "tag", xref)
    target = pl.col("pointer").replace_strict(records["xref"], records["record"], default=None)
    return lines.drop("xref").with_columns(target=target.cast(pl.UInt32)), records


def enclosing(depth: int) -> pl.Expr:
    """The number of the latest line at `depth` or above."""
    return pl.when(level <= depth).then("line").forward_fill()


def _split(text: bytes) -> Iterator[pl.DataFrame]:
    """The lines of whole records, a share at a time, to bound memory."""
    start, first_line = 0, 1
    while start < len(text) or not start:
        end = text.find(b"\n0 @", start + _BYTES_AT_ONCE) + 1 or len(text) + 1
        yield _fields(text[start:end], first_line)
        start, first_line = end, first_line + text.count(b"\n", start, end)


def _fields(text: bytes, first_line: int) -> pl.DataFrame:
    whole = pl.col("text")
    return (
        pl.scan_lines(text, name="text", row_index_name="line", row_index_offset=first_line)
        .filter(whole.str.contains(r"\S"))
        .with_columns(parts=whole.str.extract_groups(_LINE))
        .unnest("parts")
        .with_columns(level.cast(pl.Int8))
        # Prose such as "12 May was wet" only looks like a line.
        .with_columns(pl.when((level <= 2) | ~tag.str.contains("^[^_].*[a-z]")).then(level))
        .select(
            "line",
            "level",
            "xref",
            tag=pl.when(level.is_null())
            .then(pl.lit("CONT"))
            .otherwise(tag.str.to_uppercase())
            .cast(pl.Categorical),
            value=pl.when(level.is_null()).then(whole).otherwise(value),
        )
        .collect()
    )


def _joined(lines: pl.DataFrame, version_7: bool) -> pl.DataFrame:
    continues = tag.is_in(["CONC", "CONT"])
    piece = value.fill_null("")
    rests = (
        lines.with_columns(pl.when(~continues).then("line").forward_fill().alias("line"))
        .filter(continues)
        .select("line", rest=pl.when(tag == "CONT").then("\n" + piece).otherwise(piece))
        .group_by("line")
        .agg(pl.col("rest").str.join(""))
    )
    rest, pointer = pl.col("rest"), pl.col("pointer")
    unescaped = value.str.replace_all("(?m)^@@" if version_7 else "@@", "@", literal=not version_7)
    return (
        lines.lazy()
        .filter(~continues)
        .join(rests.lazy(), on="line", how="left", maintain_order="left")
        .with_columns(pointer=pl.when(level > 0, value.str.contains(_POINTER)).then(value))
        .with_columns(pointer.str.strip_chars().str.strip_chars("@"))
        .with_columns(value=pl.when(pointer.is_null()).then(value))
        .with_columns(value=pl.when(rest.is_null()).then(value).otherwise(piece + rest))
        .with_columns(value=unescaped.replace("", None))
        .drop("rest")
        .collect()
    )


def _depth(levels: pl.Series) -> pl.Expr:
    """The level, less any that were skipped on the way down to it."""
    if not (levels.diff() > 1).any():
        return level
    return pl.sum_horizontal(
        pl.when(level <= above).then(level == above).forward_fill() & (level > above)
        for above in levels.unique()
    ).cast(pl.Int8)
