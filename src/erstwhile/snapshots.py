"""From snapshots to temporal records, with one file in memory at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Unpack

import polars as pl

from erstwhile.baselines.temporal.changes import count_changes, mark_changes, sightings
from erstwhile.errors import ErstwhileError
from erstwhile.read.table import Table
from erstwhile.read.tables import TableSource, expand_source, file_names, read_tables
from erstwhile.records.roles import Role
from erstwhile.run.settings import (
    FilePath,
    Reading,
    Settings,
    align_as_stated,
    find_column,
    reading_settings,
)
from erstwhile.write.files import check_outputs, replacing
from erstwhile.write.people import unused_name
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
    tables = list(_put_aside(sources, folder))
    dates = []
    for number, table in enumerate(tables):
        label = find_column(settings["label"], table.columns)
        aligned = align_as_stated([table], {**settings, "label": label}, tables)
        seen = sightings(aligned, label, settings.get("day_first")).with_columns(table=number)
        for (share,), part in seen.group_by(pl.col("person").hash().alias("share") % _SHARES):
            part.write_parquet(folder / f"share-{share}" / f"{number:09}", mkdir=True)
        dates.append(
            None if Role.OBSERVED in aligned.column_roles.values() else aligned.layouts[0].date
        )
        # Later tables keep to the roles of the first.
        found = {name: role for name, role in aligned.column_roles.items() if role != Role.IGNORE}
        settings["roles"] = {**found, **settings.get("roles", {})}
    kept, counts = [], []
    for share in folder.glob("share-*"):
        seen = pl.concat(map(pl.read_parquet, sorted(share.iterdir())))
        marked = mark_changes(seen, repeated_only)
        kept.append(marked.select("table", "row", "action"))
        counts.append(count_changes(seen, marked))
    chosen = pl.concat(kept).sort("table", "row")
    action = unused_name("action", [column for table in tables for column in table.columns])
    frames = []
    for number, (table, date) in enumerate(zip(tables, dates, strict=True)):
        own = chosen.filter(table=number)
        rows = table.read(slice(None))[own["row"]]
        rows = rows if date is None else rows.with_columns(observed=pl.lit(date))
        frames.append(rows.with_columns(own["action"].alias(action)))
    by_date = pl.concat(counts).group_by("date").sum().sort("date")
    return pl.concat(frames, how="diagonal_relaxed"), by_date


def _put_aside(sources: Sequence[object], folder: Path) -> Iterator[Table]:
    names = file_names([each for each in sources if isinstance(each, Path)])
    for source in sources:
        tables = read_tables(source, folder=lambda: folder)  # type: ignore[arg-type]
        tables = [table.put_aside(folder) for table in tables]
        for table in tables:
            name = table.name
            if isinstance(source, Path):
                name = name.replace(source.name, names[source], 1)
            yield replace(table, name=name)
