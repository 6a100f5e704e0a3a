"""Write family trees and personas as one GEDCOM file."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import polars as pl

from erstwhile.read.gedcom.lines import (
    enclosing,
    is_version_7,
    level,
    parse_lines,
    tag,
    value,
    with_targets,
)
from erstwhile.read.table import Table
from erstwhile.write.gedcom.facts import merge_facts
from erstwhile.write.gedcom.personas import persona_lines
from erstwhile.write.gedcom.records import VOID, assign_xrefs, find_owners
from erstwhile.write.gedcom.text import header, render
from erstwhile.write.gedcom.versions import as_version_5, extension

_LINES_AT_ONCE = 250_000


def write_gedcom(tables: Sequence[Table], person: np.ndarray, path: Path) -> None:
    """Write everything in `tables`, merging the rows that share a number in `person`.

    The file is GEDCOM 7.0 if every table is, and otherwise 5.5.1.
    """
    version_7 = all(table.gedcom and is_version_7(table.gedcom) for table in tables)
    parts, start = [], 1
    for source, table in enumerate(tables):
        parts.append(_load(table, source, start, version_7))
        start += parts[-1][0].height
    lines, records, headers = (pl.concat(frames) for frames in zip(*parts, strict=True))
    del parts
    people = records.filter(tag == "INDI").with_columns(
        person=pl.Series(person),
        record_id=pl.concat(table.frame["record_id"].cast(pl.String) for table in tables),
    )
    records = assign_xrefs(find_owners(lines, records, people))
    with path.open("w", encoding="utf-8-sig", newline="\r\n") as file:
        file.write(header(headers, records, version_7))
        for batch in _batches(lines, records):
            file.write(render(merge_facts(batch, records, people), records, version_7))
        file.write("0 TRLR\n")


def _load(
    table: Table, source: int, start: int, version_7: bool
) -> tuple[pl.DataFrame, pl.DataFrame, pl.DataFrame]:
    """Lines numbered from `start`, with a `target` record for a pointer; records; the header."""
    lines = parse_lines(table.gedcom, table.name)[0] if table.gedcom else persona_lines(table.frame)
    framing = pl.when(level == 0).then(tag.is_in(["HEAD", "TRLR"])).forward_fill()
    head = lines.filter(framing).select("level", "tag", "value", "pointer", name=pl.lit(table.name))
    lines = lines.filter(~framing).select("level", "xref", "tag", "value", "pointer")
    if table.gedcom and is_version_7(table.gedcom) and not version_7:
        lines = as_version_5(lines)
    lines, records = with_targets(
        lines.with_row_index("line", start).with_columns(record=enclosing(0))
    )
    pointer, target = pl.col("pointer"), pl.col("target")
    lines = lines.with_columns(target.fill_null(pl.when(pointer == "VOID", version_7).then(VOID)))
    # A pointer to nobody is kept as text, so that it cannot come to mean another file's record.
    dangles = pointer.is_not_null() & target.is_null()
    lines = lines.with_columns(
        tag=extension(dangles),
        value=pl.when(dangles).then("@" + pointer + "@" + value.fill_null("")).otherwise(value),
    )
    return lines.drop("pointer"), records.with_columns(source=source), head


def _batches(lines: pl.DataFrame, records: pl.DataFrame) -> Iterator[pl.DataFrame]:
    """The lines of whole merged records, a share at a time, to bound memory."""
    sizes = pl.col("record").diff().shift(-1).fill_null(1)
    owners = records.select("owner", size=sizes).group_by("owner").sum().sort("owner")
    for batch in owners.with_columns(pl.col("size").cum_sum() // _LINES_AT_ONCE).partition_by(
        "size"
    ):
        members = records.join(batch, on="owner", how="semi").select("record", "owner")
        yield lines.join(members, on="record", maintain_order="left")
