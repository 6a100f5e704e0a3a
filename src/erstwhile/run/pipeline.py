"""From tables to people: the stages, in order."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Unpack

from erstwhile.dataset.build import Distinct
from erstwhile.dataset.unfold import Unfolded
from erstwhile.errors import ErstwhileError
from erstwhile.read.tables import TableSource
from erstwhile.records.align import Aligned
from erstwhile.records.encode import as_written
from erstwhile.records.layout import is_genealogy
from erstwhile.run.dispatch import Job, choose_method, constraints_of, distinct_rows, prepare
from erstwhile.run.files import Inputs, Outputs, read_inputs
from erstwhile.run.progress import reporting
from erstwhile.run.result import Result
from erstwhile.run.settings import Settings, align_as_stated, find_column, gather_settings
from erstwhile.run.workspace import Workspace
from erstwhile.write.files import FilePath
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
    format
        "table", "gedcom" or "book", for a text file that was misjudged.
    examples
        A file of marked snippets that show how to read a book.
    odds
        The settings of the method odds: `multiplier`, `average`, `replacement`, `sameness`.
    method
        "default", "odds", or a weighted similarity: "none", "decay", "disprob" or "mixed".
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
    memory
        The most memory to use, as in "4GB". A job that needs more goes through the disk.
    work_dir
        Where a large job keeps its working files. A cluster must share it.
    cluster
        The address of a Ray cluster to link on.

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
    outputs: Outputs = Outputs(),  # noqa: B008
) -> Result:
    settings = gather_settings(settings_file, options)
    method, workspace = choose_method(settings, outputs.model is not None), Workspace(settings)
    with reporting(progress) as reporter:
        with workspace.entered():
            inputs = read_inputs(source, settings, workspace.folder)
            inputs.paths.extend([Path(settings_file)] if settings_file else [])
            outputs.check(inputs.tables, inputs.paths, method)
            for warning in (warning for table in inputs.tables for warning in table.warnings):
                reporter.say(f"Warning: {warning}")
            workspace.check_rows(sum(map(len, inputs.tables)))
            if "cluster" in settings:
                from erstwhile.run.cluster import join_cluster

                tables = [table.put_aside(workspace.folder()) for table in inputs.tables]
                inputs = inputs._replace(tables=tables)
                workspace.engine = join_cluster(
                    settings["cluster"], workspace.folder(), sum(map(len, tables))
                )
        with workspace.entered():
            everything = [*inputs.tables, *inputs.training]
            aligned = align_as_stated(inputs.tables, settings, everything)
            columns = list(aligned.column_roles)
            truth = find_column(settings["truth"], columns) if "truth" in settings else None
            if not all(map(is_genealogy, inputs.tables)):
                reporter.say(describe_roles(aligned.column_roles))
            reporter.stage("Cleaning")
            distinct = _planned(aligned, inputs, outputs, workspace)
        with workspace.entered():
            training = inputs.training
            labelled = align_as_stated(training, settings, everything) if training else None
            aligned, dataset = prepare(aligned, settings, distinct)
            del distinct
            constraints = constraints_of(aligned, dataset, inputs.decisions, settings)
            job = Job(aligned, dataset, constraints, settings, labelled, truth, reporter)
            outcome = method.link(job)
            if (are_several := outcome.linkage.are_several) is not None and are_several.any():
                apart = Unfolded.of(dataset, are_several, partial(as_written, aligned))
                constraints = constraints_of(aligned, apart.dataset, inputs.decisions, settings)
                job = replace(job, dataset=apart.dataset, constraints=constraints)
                outcome = outcome._replace(linkage=apart.unfold(outcome.linkage))
            return Result(job, outcome, inputs.paths, workspace)


def _planned(
    aligned: Aligned, inputs: Inputs, outputs: Outputs, workspace: Workspace
) -> Distinct | None:
    """The rows that need linking, with the `workspace` made ready for them."""
    settings = workspace.settings
    can_divide = settings.get("method", "default") == "default" and not aligned.are_personas
    if "cluster" in settings and not can_divide:
        raise ErstwhileError(
            "A cluster links tables without relatives, by the default method: "
            "leave out --cluster, or --ignore the relatives' columns."
        )
    distinct = distinct_rows(aligned, settings, inputs.decisions)
    needs_text = not can_divide or any(outputs._replace(out=None, model=None))
    workspace.plan(
        replace(aligned, is_kept=distinct.is_kept if distinct else None), can_divide, needs_text
    )
    return distinct
