"""The methods that `--method` chooses from, and what each needs and gives."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from erstwhile.errors import ErstwhileError
from erstwhile.kernels import Array
from erstwhile.methods.default.model import Model
from erstwhile.methods.default.storage import load_model
from erstwhile.progress import Reporter
from erstwhile.read.tables import Table
from erstwhile.records.align import Aligned
from erstwhile.records.encode import Records, encode
from erstwhile.records.labels import known_people
from erstwhile.resolve.confidence import Linkage
from erstwhile.resolve.constraints import Constraints, constrain
from erstwhile.resolve.decisions import decided_pairs
from erstwhile.resolve.default import THRESHOLD, link_records, train_model
from erstwhile.settings import Settings, find_column


@dataclass(frozen=True)
class Job:
    """What every method is given."""

    aligned: Aligned
    records: Records
    training: Aligned | None
    decisions: Sequence[Table]
    truth: str | None
    settings: Settings
    reporter: Reporter


class Outcome(NamedTuple):
    linkage: Linkage
    model: Model | None = None
    """What `--save-model` writes."""
    notes: Sequence[str] = ()
    """Lines for the summary."""


class Method(NamedTuple):
    link: Callable[[Job], Outcome]
    refuses: Collection[str]
    """The settings that it cannot honour."""
    learns: bool = True
    needs_training: bool = False


def choose_method(settings: Settings, saves_model: bool) -> Method:
    """The method that the settings name, if it can do all that they ask."""
    name = settings.get("method", "default")
    if name not in METHODS:
        raise ErstwhileError(f"There is no method {name!r}. Choose from {', '.join(METHODS)}.")
    method = METHODS[name]
    for setting, value in {**settings, "save_model": saves_model}.items():
        if setting in method.refuses and value is not False:
            raise ErstwhileError(
                f"The method {name} does not take the setting {setting.replace('_', '-')}: "
                "leave it out, or choose another --method."
            )
    if "train" in settings and "model" in settings:
        raise ErstwhileError("Give either a saved model or a file to train on, not both.")
    given = {"train", "label"} & settings.keys()
    if method.learns and len(given) < 2 and (given or method.needs_training):
        subject = f"The method {name}" if method.needs_training else "Training"
        raise ErstwhileError(f"{subject} needs both --train FILE and --label COLUMN, its true ids.")
    return method


def _link_by_default(job: Job) -> Outcome:
    records, settings = job.records, job.settings
    constraints = _constraints(
        job.aligned, records, job.decisions, settings.get("one_per_source", False)
    )
    known = load_model(Path(settings["model"])) if "model" in settings else None
    if job.training:
        job.reporter.stage("Training")
        taught, label = _taught(job.training, settings)
        known = train_model(taught, *known_people(job.training, taught, label))
    if known and not {f.name for f in known.fields} & {f.name for f in records.fields}:
        raise ErstwhileError(
            "The model or training file shares no field with the input: "
            "give their columns the same roles."
        )
    threshold = settings.get("threshold", THRESHOLD)
    return Outcome(*link_records(records, constraints, threshold, known, tell=job.reporter.stage))


def _link_by_similarity(job: Job) -> Outcome:
    from erstwhile.methods.temporal.options import Options
    from erstwhile.resolve.temporal import link_tables

    settings, training = job.settings, job.training
    linkage, notes = link_tables(
        (job.aligned, job.records, job.truth),
        (training, *_taught(training, settings)) if training else None,
        settings["method"],
        Options.of(settings.get("temporal", {})),
        settings.get("threshold"),
        job.reporter.stage,
    )
    return Outcome(linkage, notes=notes)


def _taught(training: Aligned, settings: Settings) -> tuple[Records, str]:
    """The training records, and their column of true identities."""
    label = find_column(settings["label"], list(training.column_roles))
    return encode(training, settings.get("day_first")), label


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


_UNPUBLISHED = ("decisions", "one_per_source", "model", "save_model")
METHODS = {
    "default": Method(_link_by_default, refuses=["temporal"]),
    "none": Method(_link_by_similarity, _UNPUBLISHED, learns=False),
    "decay": Method(_link_by_similarity, _UNPUBLISHED, needs_training=True),
    "disprob": Method(_link_by_similarity, _UNPUBLISHED, needs_training=True),
    "mixed": Method(_link_by_similarity, _UNPUBLISHED, needs_training=True),
}
