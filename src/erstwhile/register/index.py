"""A register's records in memory, as the linkage sees them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from erstwhile.dataset import Dataset
from erstwhile.dataset.copies import RowHashes, hash_rows
from erstwhile.default import Parameters
from erstwhile.default.storage import from_document
from erstwhile.kernels import Array
from erstwhile.linkage.flags import RedFlags
from erstwhile.read.personas import PERSONA_COLUMNS
from erstwhile.records.align import Aligned, are_dated_apart, together
from erstwhile.records.cleaned import Cleaned, chained, clean_rows
from erstwhile.records.coded import MISSING, Coded
from erstwhile.records.encode import Records, arrange
from erstwhile.records.layout import Layout
from erstwhile.records.roles import KINSHIP, Role
from erstwhile.register import cache
from erstwhile.register.archive import File, restored, stored_files
from erstwhile.register.store import Database
from erstwhile.run.dispatch import prepare
from erstwhile.run.settings import Settings


class _Rows(NamedTuple):
    """Of the first so many files."""

    cleaned: Cleaned
    sources: list[Coded]
    numbers: Array
    hashes: RowHashes


@dataclass
class Index:
    files: list[File]
    dataset: Dataset
    """With a record for each row."""
    numbers: Array
    """Each record's number in the register."""
    hashes: RowHashes | None
    """None for personas, whose copies are not linked as one."""
    aligned: Aligned | None = None
    """Only if it was needed to make the records."""
    rows: _Rows | None = None

    @property
    def records(self) -> Records:
        return self.dataset.records

    @property
    def flags(self) -> RedFlags | None:
        return self.dataset.flags

    @cached_property
    def place(self) -> Array:
        """The record that has each number, or -1."""
        place = np.full(self.files[-1].records[1] + 1, MISSING, np.int32)
        place[self.numbers] = np.arange(len(self.numbers))
        return place

    @property
    def settings(self) -> dict[str, Any]:
        return lasting_settings(self.files)

    @property
    def known(self) -> Parameters:
        """The model that the register was given to start from."""
        if (given := self.settings.get("known")) is None:
            return ()
        return [replace(own, is_frozen=given["frozen"]) for own in from_document(given["model"])]

    def text(self, db: Database) -> Aligned:
        return self.aligned or _as_one_input(db, self.files)[0]


def lasting_settings(files: Sequence[File]) -> dict[str, Any]:
    """Each as it was last given."""
    return {name: value for file in files for name, value in file.settings.items()}


def reading_of(files: Sequence[File]) -> Settings:
    """For reading all files as one."""
    day_first = lasting_settings(files).get("day_first")
    return Settings() if day_first is None else Settings(day_first=day_first)


def build_index(
    db: Database, before: Index | None, fresh: Sequence[Layout] = (), *, saves: bool = False
) -> Index | None:
    """`before` is of all files but the last few, which are `fresh`. None if it is empty."""
    files = stored_files(db)
    if not db.execute("SELECT 1 FROM records").fetchone():
        return None
    if _are_bound_together(files):
        aligned, numbers = _as_one_input(db, files)
        aligned, dataset = prepare(aligned, reading_of(files))
        hashes = None if dataset.flags else hash_rows(aligned)
        return Index(files, dataset, numbers[dataset.records.rows], hashes, aligned)

    at_hand = dict(zip((file.number for file in reversed(files)), reversed(fresh), strict=False))
    done = [before.rows] if before and before.rows else []
    for file in files[len(done[0].sources) if done else 0 :]:
        done.append(_rows_of(db, file, at_hand.get(file.number), saves))
    parts = [part.cleaned for part in done if len(part.numbers)]
    rows = _Rows(
        parts[0] if len(parts) == 1 else chained(parts),
        [source for part in done for source in part.sources],
        np.concatenate([part.numbers for part in done]),
        RowHashes.chained(part.hashes for part in done),
    )
    records = arrange(replace(rows.cleaned, source=_sources(files, rows.sources)))
    return Index(files, Dataset.of(records), rows.numbers[records.rows], rows.hashes, rows=rows)


def _are_bound_together(files: Sequence[File]) -> bool:
    """Whether what one file's rows mean depends on the others: personas, and ages with no date."""
    undated = [file for file in files if not file.date and Role.OBSERVED not in file.roles.values()]
    if len(undated) < len(files) and any(Role.AGE in file.roles.values() for file in undated):
        return True
    return any(
        KINSHIP & {*file.roles.values()} or file.roles.keys() >= {*PERSONA_COLUMNS}
        for file in files
    )


def _as_one_input(db: Database, files: Sequence[File]) -> tuple[Aligned, Array]:
    layouts, numbers = zip(*(restored(db, file) for file in files), strict=True)
    return together(layouts), np.concatenate(numbers)


def _rows_of(db: Database, file: File, layout: Layout | None, saves: bool) -> _Rows:
    if found := cache.load_cleaned(db, file.number):
        return _Rows(found[0], [found[0].source], *found[1:])
    numbers = np.arange(file.records[0], file.records[1] + 1)
    if is_old := layout is None:  # and so its people may have been erased
        layout, numbers = restored(db, file)
    assert layout
    aligned = together([layout])
    cleaned = clean_rows(aligned, file.settings.get("day_first"), is_old)
    hashes = hash_rows(aligned)
    if saves:
        cache.save_cleaned(db, file.number, cleaned, numbers, hashes)
    return _Rows(cleaned, [cleaned.source], numbers, hashes)


def _sources(files: Sequence[File], sources: Sequence[Coded]) -> Coded:
    """Files that are not snapshots are sources, as they are to `link`."""
    if len(files) == 1 or are_dated_apart([file.only_date for file in files]):
        return Coded.chained(sources)
    named = [
        own
        if Role.SOURCE in file.roles.values()
        else Coded(own.index % len(own.values), _prefixed(file.name, own.values))
        for file, own in zip(files, sources, strict=True)
    ]
    return Coded.chained(named)


def _prefixed(name: str, values: pl.Series) -> pl.Series:
    return (name + values.fill_null("")).extend_constant(None, 1)
