"""The options that several commands share, and the settings that they stand for."""

import os
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from erstwhile.errors import ErstwhileError

_THREAD_LIMITS = ("POLARS_MAX_THREADS", "OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS")


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class Reading:
    """How to read tables.

    Parameters
    ----------
    role
        COLUMN=ROLE, for a column that was misjudged. May be repeated.
    ignore
        Columns to leave out of account, separated by commas.
    use
        The only columns to take into account, separated by commas.
    date
        FILE=DATE, for a file with no date in its columns or its name. May be repeated.
    missing
        A further value that means "not known". May be repeated.
    day_first
        Whether 03/04/2012 is in April or March, where the column does not show.
    """

    role: list[str] | None = None
    ignore: list[str] | None = None
    use: list[str] | None = None
    date: list[str] | None = None
    missing: list[str] | None = None
    day_first: Annotated[bool | None, Parameter(negative="--month-first")] = None

    def as_settings(self) -> Any:
        return {
            "roles": assignments(self.role, "--role COLUMN=ROLE"),
            "dates": assignments(self.date, "--date FILE=DATE"),
            "ignore": _columns(self.ignore),
            "use": _columns(self.use),
            "missing": self.missing,
            "day_first": self.day_first,
        }


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class Linking(Reading):
    """How to link.

    Parameters
    ----------
    format
        table, gedcom or book, for a text file that was misjudged.
    examples
        Marked snippets that show how to read a book.
    method
        default; odds, for personas; or the similarities none, decay, disprob and mixed.
    threshold
        The probability that a link must exceed (0.5; for trees 0.9), or the similarity (0.8).
    one_per_source
        Never join two records of one source or, if there are no sources, of one date.
    decisions
        A table of left_id, right_id and decision (same or different), which always hold.
    train
        A table with known identities to learn from.
    label
        The column of --train that holds the identities.
    model
        Use this saved model.
    truth
        A column of true identities: keep it out of the evidence, and score the result.
    threads
        How many threads to use (one for each core).
    memory
        The most memory to use, such as 4GB. A job that needs more goes through the disk.
    work_dir
        Where a large job keeps its working files. A cluster must share it.
    cluster
        The address of a Ray cluster to link on.
    settings
        A TOML file of settings. Options overrule it.
    """

    format: str | None = None
    examples: Path | None = None
    method: str | None = None
    threshold: float | None = None
    one_per_source: bool | None = None
    decisions: Path | None = None
    train: Path | None = None
    label: str | None = None
    model: Path | None = None
    truth: str | None = None
    threads: int | None = None
    memory: str | None = None
    work_dir: Path | None = None
    cluster: str | None = None
    settings: Path | None = None

    def limit_threads(self) -> None:
        """Polars and NumPy fix the size of their own pools when they are imported."""
        if self.threads and self.threads > 0:
            os.environ.update(dict.fromkeys(_THREAD_LIMITS, str(self.threads)))

    def as_settings(self) -> Any:
        own = {option.name for option in fields(self)} - {option.name for option in fields(Reading)}
        return super().as_settings() | {name: getattr(self, name) for name in own - {"settings"}}


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class Writing:
    """What to write besides.

    Parameters
    ----------
    pairs
        Also write the scored pairs here.
    people
        Also write one row a person here.
    histories
        Also write each value that a person held, with its first and last date, here.
    events
        Also write each change, with the dates between which it happened, here.
    report
        Also write a report here, as one HTML page.
    model
        Save the model here, as JSON.
    """

    pairs: Path | None = None
    people: Path | None = None
    histories: Path | None = None
    events: Path | None = None
    report: Path | None = None
    model: Annotated[Path | None, Parameter(name="--save-model")] = None


AS_FOUND, NO_MORE = Linking(), Writing()


def assignments(options: list[str] | None, form: str, first: bool = False) -> dict[str, str]:
    """Each is cut at its last equals sign, or at its `first`."""
    for option in options or []:
        if "=" not in option:
            raise ErstwhileError(f"Cannot read {option!r}: write it as {form}.")
    return dict((option.split if first else option.rsplit)("=", 1) for option in options or [])


def _columns(options: list[str] | None) -> list[str] | None:
    return options and [column for option in options for column in option.split(",")]
