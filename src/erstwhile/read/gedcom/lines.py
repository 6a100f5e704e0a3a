"""Parse GEDCOM text into a frame of lines."""

import re

import polars as pl

from erstwhile.errors import ErstwhileError

_LINE = (
    r"^[ \t]*(?<level>[0-9]{1,2})[ \t]+(?:@(?<xref>[^@]+)@[ \t]*)?"
    r"(?<tag>[A-Za-z_][^ \t]*)(?:[ \t](?<value>.*))?$"
)
_POINTER = r"^\s*@([^@#\s][^@\n]*)@\s*$"
_HEADER_BYTES = 2**20

level, tag, value = pl.col("level"), pl.col("tag"), pl.col("value")


def parse_lines(text: bytes, name: str) -> tuple[pl.DataFrame, pl.Series]:
    """The lines of UTF-8 `text`, and the numbers of those that are not GEDCOM.

    Continued lines are joined into one `value`, without escapes, and a line that is not GEDCOM
    continues the one before. A line has a `value` or a `pointer`, never both. `record` and `fact`
    are the numbers of the lines at levels 0 and 1 that it belongs to. Each record's `xref` is
    distinct, and made up where it had none or another's.
    """
    lines = _split(text)
    if lines.is_empty() or lines.select("level", "tag").row(0) != (0, "HEAD"):
        raise ErstwhileError(f"{name} does not begin with 0 HEAD: export it again as GEDCOM.")
    ends = lines.filter(level == 0, tag.is_in(["HEAD", "TRLR"]))
    if ends["tag"][-1] != "TRLR":
        raise ErstwhileError(
            f"{name} is cut short: it stops at line {lines['line'][-1]} without 0 TRLR. "
            "Export or fetch it again."
        )
    if (heads := ends.filter(tag == "HEAD")["line"]).len() > 1:
        raise ErstwhileError(f"{name}, line {heads[1]} begins a second tree: give each its file.")
    strays = lines.filter(level.is_null())["line"]
    lines = _joined(lines, is_version_7(text))
    lines = lines.with_columns(level=_depth(lines["level"]))
    return lines.with_columns(record=enclosing(0), fact=enclosing(1), xref=_xrefs()), strays


def is_version_7(text: bytes) -> bool:
    version = re.search(rb"\n\s*1 +GEDC\s+2 +VERS +(\d)", text[:_HEADER_BYTES])
    return bool(version and version[1] == b"7")


def with_targets(lines: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """`lines`, with the `target` record of each pointer to one, and the records."""
    records = lines.filter(level == 0).select("record", "tag", "xref")
    target = pl.col("pointer").replace_strict(records["xref"], records["record"], default=None)
    return lines.drop("xref").with_columns(target=target.cast(pl.UInt32)), records


def enclosing(depth: int) -> pl.Expr:
    """The number of the latest line at `depth` or above."""
    return pl.when(level <= depth).then("line").forward_fill()


def _split(text: bytes) -> pl.DataFrame:
    whole = pl.col("text")
    return (
        pl.scan_lines(text, name="text", row_index_name="line", row_index_offset=1)
        .filter(whole.str.contains(r"\S"))
        .with_columns(whole.str.extract_groups(_LINE).struct.unnest())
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
        .collect(engine="streaming")
    )


def _joined(lines: pl.DataFrame, version_7: bool) -> pl.DataFrame:
    continues = tag.is_in(["CONC", "CONT"]) & (level != 0).fill_null(True)
    piece = value.fill_null("")
    rests = (
        lines.with_columns(pl.when(~continues).then("line").forward_fill().alias("line"))
        .filter(continues)
        .select("line", rest=pl.when(tag == "CONT").then("\n" + piece).otherwise(piece))
        .group_by("line")
        .agg(pl.col("rest").str.join(""))
    )
    rest, pointer = pl.col("rest"), pl.col("pointer")
    unescaped = value.str.replace_all("(?m)^@@" if version_7 else "@@", "@")
    return (
        lines.lazy()
        .filter(~continues)
        .join(rests.lazy(), on="line", how="left", maintain_order="left")
        .with_columns(pointer=value.str.extract(_POINTER))
        .with_columns(value=pl.when(pointer.is_null()).then(value))
        .with_columns(value=pl.when(rest.is_null()).then(value).otherwise(piece + rest))
        .with_columns(value=unescaped.replace("", None))
        .drop("rest")
        .collect(engine="streaming")
    )


def _depth(levels: pl.Series) -> pl.Expr:
    """The level, less any that were skipped on the way down to it."""
    if not (levels.diff() > 1).any():
        return level
    return pl.sum_horizontal(
        pl.when(level <= above).then(level == above).forward_fill() & (level > above)
        for above in levels.unique()
    ).cast(pl.Int8)


def _xrefs() -> pl.Expr:
    written = pl.when(level == 0).then("xref")
    made_up = pl.format("@{}", pl.when(level == 0).then("line"))
    return pl.when(written.is_first_distinct()).then(written).fill_null(made_up)
