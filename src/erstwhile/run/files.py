"""The files of one run: those that it reads, and those that it will write."""

from collections.abc import Callable, Sequence
from os import PathLike
from pathlib import Path
from typing import NamedTuple

from erstwhile.linkage.decisions import Decisions, read_decisions
from erstwhile.read.table import Table
from erstwhile.read.tables import TableSource, read_tables
from erstwhile.run.dispatch import Method, choose_method
from erstwhile.run.settings import Settings
from erstwhile.write.files import check_outputs
from erstwhile.write.merged import check_tree_input
from erstwhile.write.tables import check_table_path, is_gedcom_path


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


class Inputs(NamedTuple):
    tables: list[Table]
    training: list[Table]
    decisions: list[Decisions]
    paths: list[Path]
    """Of every file that was read, and so must not be written."""


def read_inputs(
    source: TableSource | None, settings: Settings, folder: Callable[[], Path] | None = None
) -> Inputs:
    examples = Path(settings["examples"]) if "examples" in settings else None
    tables = (
        read_tables(source, format=settings.get("format"), examples=examples, folder=folder)
        if source is not None
        else []
    )
    learns = "train" in settings and choose_method(settings, False).learns
    training = read_tables(settings["train"]) if learns else []
    if not training and not any(settings.get("label") in table.columns for table in tables):
        settings.pop("label", None)
    sheets = (
        read_tables(settings["decisions"], may_be_empty=True) if "decisions" in settings else []
    )
    named = (examples, settings.get("model"), settings.get("train"))
    paths = [table.path for table in (*tables, *training, *sheets) if table.path]
    paths += [Path(path) for path in named if isinstance(path, str | PathLike)]
    return Inputs(tables, training, [read_decisions(sheet) for sheet in sheets], paths)
