"""From tables to people: the stages, in order."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import NamedTuple, Unpack

from erstwhile.dispatch import Job, Method, choose_method, prepare
from erstwhile.kernels import using_threads
from erstwhile.progress import reporting
from erstwhile.read.table import Table
from erstwhile.read.tables import TableSource, read_tables
from erstwhile.records.layout import is_genealogy
from erstwhile.result import Result
from erstwhile.settings import Settings, align_as_stated, find_column, gather_settings
from erstwhile.write.files import FilePath, check_outputs
from erstwhile.write.review import check_tree_input
from erstwhile.write.summary import describe_roles
from erstwhile.write.tables import check_table_path, is_gedcom_path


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


class Outputs(NamedTuple):
    """What the command will write, so that a path is refused before the work starts."""

    out: Path | None = None
    pairs: Path | None = None
    people: Path | None = None
    histories: Path | None = None
    events: Path | None = None
    report: Path | None = None
    model: Path | None = None

    def check(self, tables: Sequence[Table], inputs: Sequence[Path], method: Method) -> None:
        if self.out and is_gedcom_path(self.out):
            check_tree_input(tables, method.curates)
        elif self.out:
            check_table_path(self.out)
        for path in filter(None, (self.pairs, self.people, self.histories, self.events)):
            check_table_path(path)
        check_outputs(filter(None, self), inputs)


def run(
    source: TableSource,
    settings_file: FilePath | None,
    options: Settings,
    progress: bool,
    outputs: Outputs = Outputs(),  # noqa: B008
) -> Result:
    settings = gather_settings(settings_file, options)
    method = choose_method(settings, outputs.model is not None)
    examples = Path(settings["examples"]) if "examples" in settings else None
    with reporting(progress) as reporter, using_threads(settings.get("threads")):
        tables = read_tables(source, format=settings.get("format"), examples=examples)
        training = read_tables(settings["train"]) if method.learns and "train" in settings else []
        decisions = (
            read_tables(settings["decisions"], may_be_empty=True) if "decisions" in settings else []
        )
        inputs = [table.path for table in (*tables, *training, *decisions) if table.path]
        named = (settings_file, examples, settings.get("model"), settings.get("train"))
        inputs += [Path(path) for path in named if isinstance(path, str | PathLike)]
        outputs.check(tables, inputs, method)
        for warning in (warning for table in tables for warning in table.warnings):
            reporter.say(f"Warning: {warning}")

        everything = [*tables, *training]
        if not training and not any(settings.get("label") in t.columns for t in tables):
            settings.pop("label", None)
        aligned = align_as_stated(tables, settings, everything)
        columns = list(aligned.column_roles)
        truth = find_column(settings["truth"], columns) if "truth" in settings else None
        if not all(map(is_genealogy, tables)):
            reporter.say(describe_roles(aligned.column_roles))
        reporter.stage("Cleaning")
        labelled = align_as_stated(training, settings, everything) if training else None
        job = Job(*prepare(aligned, settings), labelled, decisions, truth, settings, reporter)
        return Result(job, method.link(job), inputs)
