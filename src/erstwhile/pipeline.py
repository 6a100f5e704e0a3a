"""From tables to people: the stages, in order."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Unpack

import numpy as np

from erstwhile.errors import ErstwhileError
from erstwhile.kernels import Array, using_threads
from erstwhile.methods.default.model import Model
from erstwhile.methods.default.storage import load_model
from erstwhile.progress import reporting
from erstwhile.read.tables import Table, TableSource, read_tables
from erstwhile.records.align import Aligned, align
from erstwhile.records.encode import Records, encode
from erstwhile.records.labels import known_people
from erstwhile.resolve.constraints import Constraints, constrain
from erstwhile.resolve.decisions import decided_pairs
from erstwhile.resolve.default import THRESHOLD, link_records, train_model
from erstwhile.result import Result
from erstwhile.settings import (
    FilePath,
    Settings,
    find_column,
    gather_settings,
    stated_dates,
    stated_roles,
)
from erstwhile.write.files import check_outputs
from erstwhile.write.summary import describe_roles


def link(
    source: TableSource,
    *,
    settings: FilePath | None = None,
    progress: bool = False,
    **options: Unpack[Settings],
) -> Result:
    """Find which records are the same person. No setting is needed.

    Parameters
    ----------
    source
        A path, folder or pattern; a Polars, pandas or Arrow table; or a list of these.
    settings
        A TOML file of the options below. Keywords overrule it.
    progress
        Whether to print the roles of the columns, and progress.
    roles
        The role of each column that was misjudged, as in ``{"surname": "family"}``.
    ignore, use
        Columns to keep out of the evidence, or the only ones to keep in it.
    dates
        The date of each file that has none, as in ``{"old.csv": "2012-01-01"}``.
    missing
        Further values that mean "not known".
    day_first
        Whether 03/04/2012 is in April, where the column itself does not show.
    threshold
        The probability that a link must exceed. Raise it for precision, lower it for recall.
    one_per_source
        Never join two records of one source or, if there are no sources, of one date.
    decisions
        A table of `left_id`, `right_id` and `decision` (same or different), which always hold.
    train, label
        A table to learn from, and its column of true identities.
    model
        A saved model to use as it is.
    truth
        A column of true identities, to keep out of the evidence and score the result against.
    threads
        How many threads the kernels use. By default, one for each core.

    Examples
    --------
    >>> import polars as pl
    >>> rolls = pl.DataFrame({
    ...     "year": [2012, 2016, 2016],
    ...     "name": ["Margaret Tolliver", "Peggy Tolliver", "Bill Tolliver"],
    ...     "born": ["1951-11-21", "1951-11-21", "1949-05-16"],
    ... })
    >>> link(rolls).table["person_id"].n_unique()
    2
    """
    return run(source, settings, options, progress)


def run(
    source: TableSource,
    settings_file: FilePath | None,
    options: Settings,
    progress: bool,
    outputs: Iterable[Path] = (),
) -> Result:
    """`link`, refusing before the work starts any of `outputs` that could not be written."""
    settings = gather_settings(settings_file, options)
    with reporting(progress) as reporter, using_threads(settings.get("threads")):
        tables = read_tables(source)
        training = read_tables(settings["train"]) if "train" in settings else []
        decisions = read_tables(settings["decisions"]) if "decisions" in settings else []
        inputs = [table.path for table in (*tables, *training, *decisions) if table.path]
        inputs += [Path(path) for path in (settings_file, settings.get("model")) if path]
        check_outputs(outputs, inputs)

        aligned = _align(tables, settings, [*tables, *training])
        reporter.say(describe_roles(aligned.column_roles))
        reporter.stage("Cleaning")
        records = encode(aligned, settings.get("day_first"))
        constraints = _constraints(
            aligned, records, decisions, settings.get("one_per_source", False)
        )
        known = load_model(Path(settings["model"])) if "model" in settings else None
        if training:
            reporter.stage("Training")
            known = _train(_align(training, settings, [*tables, *training]), settings)
        if known and not {f.name for f in known.fields} & {f.name for f in records.fields}:
            raise ErstwhileError(
                "The model or training file shares no field with the input: "
                "give their columns the same roles."
            )
        threshold = settings.get("threshold", THRESHOLD)
        linkage, model = link_records(records, constraints, threshold, known, tell=reporter.stage)
    truth = (
        find_column(settings["truth"], list(aligned.column_roles)) if "truth" in settings else None
    )
    return Result(aligned, records, linkage, model, inputs, truth)


def _align(tables: Sequence[Table], settings: Settings, everything: Sequence[Table]) -> Aligned:
    columns = [column for table in everything for column in table.frame.columns]
    used = {find_column(column, columns) for column in settings.get("use", columns)}
    roles, dates = stated_roles(settings, everything), stated_dates(settings, everything)
    return align(tables, roles, dates, used, settings.get("missing", ()))


def _train(aligned: Aligned, settings: Settings) -> Model:
    records = encode(aligned, settings.get("day_first"))
    label = find_column(settings["label"], list(aligned.column_roles))
    return train_model(records, *known_people(aligned, records, label))


def _constraints(
    aligned: Aligned, records: Records, decisions: Sequence[Table], one_per_source: bool
) -> Constraints:
    exclusive: Array | None = None
    if one_per_source and len(records.source_names) > 1:
        exclusive = records.source
    elif one_per_source:
        dates, exclusive = np.unique(records.time, return_inverse=True)
        if len(dates) == 1:
            raise ErstwhileError(
                "--one-per-source needs two or more sources or dates, and the input has one."
            )
    if not decisions:
        return constrain(len(records), exclusive=exclusive)
    return constrain(
        len(records), *decided_pairs(decisions, aligned.record_ids.gather(records.rows)), exclusive
    )
