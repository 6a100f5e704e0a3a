"""From snapshots to temporal records, with one file in memory at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Unpack

import polars as pl

from erstwhile.errors import ErstwhileError
from erstwhile.read.tables import Table, TableSource, expand_source, file_names, read_tables
from erstwhile.records.changes import count_changes, mark_changes, sightings
from erstwhile.records.roles import Role
from erstwhile.settings import (
    FilePath,
    Reading,
    Settings,
    align_as_stated,
    find_column,
    reading_settings,
)
from erstwhile.write.files import check_outputs, replacing
from erstwhile.write.tables import check_table_path, write_table

_SHARES = 32
"""People are divided into this many shares, each of which is sorted on its own."""


@dataclass(frozen=True)
class Changes:
    table: pl.DataFrame
    """The rows kept, in input order, each with its `action`: add or update."""
    counts: pl.DataFrame
    """For each date: the `records` read, those `added` and `updated`, and their sum, `temporal`."""
    neutralised: int
    """How many cells written were marked as text, lest a spreadsheet run them."""


def changes(
    source: TableSource,
    *,
    label: str,
    repeated_only: bool = False,
    out: FilePath | None = None,
    exact: bool = False,
    **reading: Unpack[Reading],
) -> Changes:
    """Keep each person's first record, and each later one that differs but for age and date.

    `label` is the column of true identities. `repeated_only` drops the people who are left with
    one record. `reading` takes `roles`, `ignore`, `use`, `dates`, `missing` and `day_first`, as
    `erstwhile.link` does.
    """
    settings = reading_settings(reading, label)
    sources = list(expand_source(source))
    if out is not None:
        check_table_path(Path(out))
        check_outputs([Path(out)], [each for each in sources if isinstance(each, Path)])
    try:
        with TemporaryDirectory(prefix="erstwhile-") as folder:
            table, counts = _reduce(sources or [[]], settings, repeated_only, Path(folder))
    except (OSError, pl.exceptions.ComputeError) as error:
        raise ErstwhileError(
            f"Cannot keep working files: {error}. Set TMPDIR to a folder with more room."
        ) from error
    if out is None:
        return Changes(table, counts, 0)
    with replacing(Path(out)) as (draft,):
        return Changes(table, counts, write_table(table, draft, exact=exact))


def _reduce(
    sources: Sequence[object], settings: Settings, repeated_only: bool, folder: Path
) -> tuple[pl.DataFrame, pl.DataFrame]:
    headers = list(_put_aside(sources, folder))
    for number in range(len(headers)):
        settings["roles"] = _note_sightings(number, headers, settings, folder)
    kept, counts = [], []
    for share in folder.glob("share-*"):
        seen = pl.concat(map(pl.read_parquet, sorted(share.iterdir())))
        marked = mark_changes(seen, repeated_only)
        kept.append(marked.select("table", "row", "action"))
        counts.append(count_changes(seen, marked))
    chosen = pl.concat(kept).sort("table", "row")
    taken = {column for header in headers for column in header.frame.columns}
    action = "erstwhile_action" if "action" in taken else "action"
    frames = []
    for number in range(len(headers)):
        own = chosen.filter(table=number)
        rows = pl.read_parquet(folder / f"rows-{number}")[own["row"]]
        frames.append(rows.with_columns(own["action"].alias(action)))
    by_date = pl.concat(counts).group_by("date").sum().sort("date")
    return pl.concat(frames, how="diagonal_relaxed"), by_date


def _put_aside(sources: Sequence[object], folder: Path) -> Iterator[Table]:
    """Copy each table to disk, and yield it without its rows."""
    number, names = 0, file_names([each for each in sources if isinstance(each, Path)])
    for source in sources:
        tables = read_tables(source)  # type: ignore[arg-type]
        while tables:
            table = tables.pop(0)
            table.frame.write_parquet(folder / f"rows-{number}")
            pl.DataFrame(table.row_numbers).write_ipc(folder / f"numbers-{number}")
            name = table.name
            if isinstance(source, Path):
                name = name.replace(source.name, names[source], 1)
            empty = pl.DataFrame(schema=table.frame.schema)
            table = replace(table, name=name, frame=empty, row_numbers=None)
            number += 1
            yield table


def _note_sightings(
    number: int, headers: Sequence[Table], settings: Settings, folder: Path
) -> dict[str, str]:
    """File one table's sightings by share. Returns the roles for later tables to keep to."""
    frame = pl.read_parquet(folder / f"rows-{number}")
    numbers = pl.read_ipc(folder / f"numbers-{number}")
    table = replace(headers[number], frame=frame, row_numbers=next(iter(numbers), None))
    label = find_column(settings["label"], frame.columns)
    aligned = align_as_stated([table], {**settings, "label": label}, [table, *headers])
    seen = sightings(aligned, label, settings.get("day_first")).with_columns(table=number)
    for (share,), part in seen.group_by(pl.col("person").hash().alias("share") % _SHARES):
        part.write_parquet(folder / f"share-{share}" / f"{number:09}", mkdir=True)
    if Role.OBSERVED not in aligned.column_roles.values():
        frame.with_columns(aligned.text[Role.OBSERVED]).write_parquet(folder / f"rows-{number}")
    found = {column: role for column, role in aligned.column_roles.items() if role != Role.IGNORE}
    return {**found, **settings.get("roles", {})}
