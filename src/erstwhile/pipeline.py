"""From tables to people: the stages, in order."""

from collections.abc import Iterable
from pathlib import Path
from typing import Unpack

from erstwhile.dispatch import Job, choose_method
from erstwhile.kernels import using_threads
from erstwhile.progress import reporting
from erstwhile.read.tables import TableSource, read_tables
from erstwhile.records.encode import encode
from erstwhile.result import Result
from erstwhile.settings import FilePath, Settings, align_as_stated, find_column, gather_settings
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
    method
        "default", or a weighted similarity: "none", "decay", "disprob" or "mixed".
    temporal
        The settings of the weighted similarities: see `erstwhile.temporal.Options`.
    threshold
        The probability that a link must exceed, or the similarity that it must reach.
        Raise it for precision, lower it for recall.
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
    saves_model: bool = False,
) -> Result:
    """`link`, refusing before the work starts any of `outputs` that could not be written."""
    settings = gather_settings(settings_file, options)
    method = choose_method(settings, saves_model)
    with reporting(progress) as reporter, using_threads(settings.get("threads")):
        tables = read_tables(source)
        training = read_tables(settings["train"]) if method.learns and "train" in settings else []
        decisions = read_tables(settings["decisions"]) if "decisions" in settings else []
        inputs = [table.path for table in (*tables, *training, *decisions) if table.path]
        inputs += [Path(path) for path in (settings_file, settings.get("model")) if path]
        if isinstance(unread := settings.get("train"), str | Path) and not method.learns:
            inputs.append(Path(unread))
        check_outputs(outputs, inputs)

        everything = [*tables, *training]
        if not training and not any(settings.get("label") in t.frame.columns for t in tables):
            settings.pop("label", None)
        aligned = align_as_stated(tables, settings, everything)
        columns = list(aligned.column_roles)
        truth = find_column(settings["truth"], columns) if "truth" in settings else None
        reporter.say(describe_roles(aligned.column_roles))
        reporter.stage("Cleaning")
        records = encode(aligned, settings.get("day_first"))
        labelled = align_as_stated(training, settings, everything) if training else None
        outcome = method.link(Job(aligned, records, labelled, decisions, truth, settings, reporter))
    return Result(aligned, records, outcome.linkage, outcome.model, inputs, truth, outcome.notes)
