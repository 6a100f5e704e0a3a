"""Which rows of a run of snapshots say something new about their person."""

import numpy as np
import polars as pl

from erstwhile.baselines.temporal.attributes import calendar_days, raw
from erstwhile.errors import ErstwhileError
from erstwhile.records.align import Aligned
from erstwhile.records.roles import Role
from erstwhile.records.text import as_text
from erstwhile.records.timeline import observed_years

_NOT_CHANGES = (Role.AGE, Role.OBSERVED, Role.SOURCE)


def sightings(aligned: Aligned, label: str, day_first: bool | None) -> pl.DataFrame:
    """For each `row` of one table: its `person`, its `date`, and a hash of its `state`."""
    person = raw(as_text(aligned.tables[0].column(label)))
    for row in person.is_null().arg_true():
        raise ErstwhileError(f"{aligned.row_name(row)} has no {label}: fill it in, or remove it.")
    years = observed_years(aligned, day_first)
    for row in np.flatnonzero(np.isnan(years)).tolist():
        raise ErstwhileError(
            f"{aligned.row_name(row)} has no date: fill it in, or give one with --date FILE=DATE."
        )
    # A sum, so that an empty column and an absent one are alike, in any order of columns.
    state = np.zeros(len(person), np.uint64)
    for column in aligned.text.drop(_NOT_CHANGES, strict=False):
        values = f"{column.name}=" + raw(column)
        state += values.hash().to_numpy() * values.is_not_null().to_numpy()
    return pl.DataFrame(
        {"person": person, "date": calendar_days(years), "state": state}
    ).with_row_index("row")


def mark_changes(seen: pl.DataFrame, repeated_only: bool) -> pl.DataFrame:
    """The sightings to keep, with their `action`. Of a person's rows at one date, the first counts.

    `seen` holds every sighting of its people, in input order.
    """
    is_new = pl.col("person").ne_missing(pl.col("person").shift())
    kept = (
        seen.sort("person", "date", maintain_order=True)
        .filter(is_new | (pl.col("date") != pl.col("date").shift()))
        .filter(is_new | (pl.col("state") != pl.col("state").shift()))
        .with_columns(action=pl.when(is_new).then(pl.lit("add")).otherwise(pl.lit("update")))
    )
    return kept.filter(pl.col("person").is_duplicated()) if repeated_only else kept


def count_changes(seen: pl.DataFrame, kept: pl.DataFrame) -> pl.DataFrame:
    """The columns of the paper's Table 1, by date."""
    action = pl.col("action")
    changes = kept.group_by("date").agg(
        added=(action == "add").sum(), updated=(action == "update").sum(), temporal=pl.len()
    )
    return seen.group_by("date").len("records").join(changes, "date", how="left").fill_null(0)
