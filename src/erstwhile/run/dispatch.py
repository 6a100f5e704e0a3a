"""The methods that `--method` chooses from, and what each needs and gives."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from erstwhile.baselines.odds.link import link_by_odds
from erstwhile.baselines.odds.score import Odds, with_married_names
from erstwhile.baselines.odds.score import Options as OddsOptions
from erstwhile.dataset import Dataset
from erstwhile.dataset.build import Distinct
from erstwhile.dataset.copies import hash_rows
from erstwhile.default import Parameters, fit, resolve, train
from erstwhile.default.storage import load_model
from erstwhile.errors import ErstwhileError
from erstwhile.linkage.constraints import NO_ROWS, Constraints
from erstwhile.linkage.decisions import Decisions, decided_pairs
from erstwhile.linkage.flags import RedFlags
from erstwhile.linkage.result import Linkage
from erstwhile.records.align import Aligned
from erstwhile.records.encode import Records, encode
from erstwhile.records.labels import known_people
from erstwhile.records.personas import curate
from erstwhile.records.roles import Role
from erstwhile.records.timeline import coded_years
from erstwhile.run.progress import SILENT, Reporter
from erstwhile.run.settings import Settings, find_column
from erstwhile.write.summary import describe_flags


@dataclass(frozen=True)
class Job:
    """What every method is given."""

    aligned: Aligned
    dataset: Dataset
    constraints: Constraints
    settings: Settings
    training: Aligned | None = None
    truth: str | None = None
    reporter: Reporter = SILENT

    @property
    def records(self) -> Records:
        return self.dataset.records

    @property
    def flags(self) -> RedFlags | None:
        return self.dataset.flags


class Outcome(NamedTuple):
    linkage: Linkage
    model: Parameters | None = None
    """What `--save-model` writes."""
    notes: Sequence[str] = ()
    """Lines for the summary."""
    ids: pl.Series | None = None
    """Each record's `person_id`, where the people have theirs already."""


class Method(NamedTuple):
    link: Callable[[Job], Outcome]
    refuses: Collection[str]
    """The settings that it cannot honour."""
    learns: bool = True
    needs_training: bool = False
    curates: bool = False
    """Whether it treats personas as such, with inference and red flags."""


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


def distinct_rows(
    aligned: Aligned, settings: Settings, decisions: Sequence[Decisions]
) -> Distinct | None:
    """Which rows are copies of others. None where every row must be a record of its own."""
    once = bool(settings.get("one_per_source"))
    if settings.get("method", "default") != "default" or aligned.are_personas:
        return None
    if once and aligned.slots(Role.SOURCE) and np.ptp(aligned.coded(Role.SOURCE).index):
        return None
    named = [ids for sheet in decisions for ids in (sheet.left, sheet.right)]
    pinned = aligned.rows_named(pl.concat(named)) if named else np.zeros(0, np.int64)
    years = coded_years(aligned, settings.get("day_first"))
    return Distinct.among(hash_rows(aligned), years, pinned[pinned >= 0], once)


def prepare(
    aligned: Aligned, settings: Settings, distinct: Distinct | None = None
) -> tuple[Aligned, Dataset]:
    """The rows as the chosen method sees them."""
    name, day_first = settings.get("method", "default"), settings.get("day_first")
    if distinct:
        kept = replace(aligned, is_kept=distinct.is_kept)
        return aligned, distinct.dataset(encode(kept, day_first))
    if not METHODS[name].curates or not (aligned.are_personas or name == "odds"):
        return aligned, Dataset.of(encode(aligned, day_first))
    personas = curate(aligned, day_first)
    records = encode(
        with_married_names(personas.aligned) if name == "odds" else personas.aligned, day_first
    )
    return personas.aligned, Dataset.of(records, RedFlags(personas, records))


def _link_by_default(job: Job) -> Outcome:
    known = known_model(job.training, job.settings, job.records, job.reporter)
    model = fit(job.dataset, job.constraints, known, tell=job.reporter.stage)
    linkage = resolve(model, job.dataset, job.constraints, threshold=job.settings.get("threshold"))
    return Outcome(linkage, model.learned.fields, [*describe_flags(job.flags, linkage)])


def known_model(
    training: Aligned | None, settings: Settings, records: Records, reporter: Reporter
) -> Parameters:
    """The model that the settings name or train, for use on `records`."""
    known = load_model(Path(settings["model"])) if "model" in settings else ()
    if training:
        reporter.stage("Training")
        taught, label = _taught(training, settings)
        known = train(Dataset.of(taught), *known_people(training, taught, label))
    is_given = training or "model" in settings
    if is_given and not {f.name for f in known} & {f.name for f in records.fields}:
        raise ErstwhileError(
            "The model or training file shares no field with the input: "
            "give their columns the same roles."
        )
    return known


def _link_by_odds(job: Job) -> Outcome:
    assert job.flags
    odds = Odds(job.records, OddsOptions.of(job.settings.get("odds", {})))
    linkage = link_by_odds(job.records, odds, job.constraints, job.flags)
    note = f"Threshold {odds.threshold:.1f}. The method odds cannot estimate its false links."
    if np.isnan(linkage.score).all():
        note += " No pair reached it: with few kinds of evidence, lower the odds multiplier."
    return Outcome(linkage, notes=[*describe_flags(job.flags, linkage), note])


def _link_by_similarity(job: Job) -> Outcome:
    from erstwhile.baselines.temporal.link import link_tables
    from erstwhile.baselines.temporal.options import Options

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
    return prepare(training, settings)[1].records, label


def constraints_of(
    aligned: Aligned, dataset: Dataset, decisions: Sequence[Decisions], settings: Settings
) -> Constraints:
    same, different = (
        decided_pairs(decisions, aligned, dataset.of_row) if decisions else (NO_ROWS, NO_ROWS)
    )
    constraints = dataset.constraints(same, different, bool(settings.get("one_per_source")))
    if len(constraints.exclusive) and not constraints.exclusive.any():
        raise ErstwhileError(
            "--one-per-source needs two or more sources or dates, and the input has one."
        )
    return constraints


_UNPUBLISHED = ("odds", "decisions", "one_per_source", "model", "save_model")
METHODS = {
    "default": Method(_link_by_default, ["temporal", "odds"], curates=True),
    "odds": Method(
        _link_by_odds,
        ["temporal", "threshold", "train", "model", "save_model"],
        learns=False,
        curates=True,
    ),
    "none": Method(_link_by_similarity, _UNPUBLISHED, learns=False),
    "decay": Method(_link_by_similarity, _UNPUBLISHED, needs_training=True),
    "disprob": Method(_link_by_similarity, _UNPUBLISHED, needs_training=True),
    "mixed": Method(_link_by_similarity, _UNPUBLISHED, needs_training=True),
}
