"""What a linkage gives back."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

import numpy as np
import polars as pl

from erstwhile.dispatch import Job, Outcome, constraints_of
from erstwhile.errors import ErstwhileError
from erstwhile.evaluation import evaluate
from erstwhile.methods.default.storage import save_model
from erstwhile.records.timeline import observed_dates
from erstwhile.write.files import FilePath, Writer, write_all
from erstwhile.write.histories import events_table, histories_table, one_row_each
from erstwhile.write.people import pairs_table, people_table, person_ids
from erstwhile.write.reasons import explain_pair
from erstwhile.write.review import (
    certain_people,
    check_tree_input,
    review_path,
    review_sheet,
    write_merged,
)
from erstwhile.write.summary import describe_changes
from erstwhile.write.tables import is_gedcom_path, table_writer


@dataclass(repr=False, eq=False)
class Result:
    """The people that `erstwhile.link` found. Print it for a summary."""

    _job: Job
    _outcome: Outcome
    _inputs: Sequence[Path]

    @cached_property
    def table(self) -> pl.DataFrame:
        """Each input row, in input order, with `record_id`, `person_id` and `score`."""
        return people_table(self._job.aligned, self._job.records, self._outcome.linkage)

    @cached_property
    def pairs(self) -> pl.DataFrame:
        """`left_id`, `right_id` and `score` for each pair of records that came into question."""
        return pairs_table(self._job.aligned, self._job.records, self._outcome.linkage)

    @cached_property
    def people(self) -> pl.DataFrame:
        """One row a person: how often and when they were seen, and their latest values."""
        return one_row_each(self._job.aligned, self._job.records, self._timeline)

    @cached_property
    def histories(self) -> pl.DataFrame:
        """Each value that a person has held, with the first and last date that shows it."""
        job = self._job
        return histories_table(
            job.aligned, job.records, self._outcome.linkage.person, self._timeline
        )

    @cached_property
    def events(self) -> pl.DataFrame:
        """Each change of a value, with the dates between which it happened."""
        return events_table(self.histories)

    @cached_property
    def _timeline(self) -> pl.DataFrame:
        job = self._job
        dates = observed_dates(job.aligned, job.settings.get("day_first"))
        ids = person_ids(job.records, self._outcome.linkage.person)
        return pl.DataFrame({"person_id": ids, "date": dates.gather(job.records.rows)})

    @property
    def roles(self) -> dict[str, str]:
        """The role that each input column was given."""
        return {column: role.value for column, role in self._job.aligned.column_roles.items()}

    @property
    def warnings(self) -> list[str]:
        """What was odd in the input, but did not stop the run."""
        return [warning for table in self._job.aligned.tables for warning in table.warnings]

    @property
    def estimated_precision(self) -> float | None:
        """The expected share of linked pairs that are right, or None if it cannot be told."""
        false_share = self._outcome.linkage.false_share
        return None if false_share is None else 1 - false_share

    def explain(self, left_id: str, right_id: str) -> str:
        """Each piece of evidence on two records with its weight, the total, and any red flag."""
        job = self._job
        return explain_pair(
            job.aligned, job.records, self._outcome.linkage, job.flags, (left_id, right_id)
        )

    def write(
        self,
        out: FilePath | None = None,
        *,
        pairs: FilePath | None = None,
        people: FilePath | None = None,
        histories: FilePath | None = None,
        events: FilePath | None = None,
        report: FilePath | None = None,
        model: FilePath | None = None,
        exact: bool = False,
    ) -> str:
        """Write the rows with their people, and any other output: all of those named, or none.

        Tables go to .csv, .tsv, .parquet or .xlsx, the report to HTML and the model to JSON. Trees
        and books can go to .ged, merged, with a sheet of the doubtful matches beside it. In CSV,
        cells that a spreadsheet would run as formulas are marked as text, unless `exact`. Returns
        a sentence on what was written.
        """
        job, (linkage, learned, _) = self._job, self._outcome
        writers: list[tuple[FilePath, Writer]] = []
        if out is not None and is_gedcom_path(out):
            check_tree_input(job.aligned.tables, job.flags is not None)
            merged = certain_people(linkage, constraints_of(job).together)
            sheet, beside = (
                review_sheet(job.aligned, job.records, linkage, merged, job.flags),
                review_path(Path(out)),
            )
            writers += [(out, partial(write_merged, job.aligned, job.records, merged))]
            writers += [table_writer(beside, sheet, exact)]
        elif out is not None:
            writers.append(table_writer(out, self.table, exact))
        views = {"pairs": pairs, "people": people, "histories": histories, "events": events}
        writers += [
            table_writer(path, getattr(self, view), exact)
            for view, path in views.items()
            if path is not None
        ]
        if report is not None:
            writers.append((report, self._write_report))
        if model is not None:
            if learned is None:
                raise ErstwhileError("Only the default method has a model to save.")
            writers.append((model, partial(save_model, learned)))
        return write_all(writers, self._inputs)

    def _write_report(self, path: Path) -> None:
        from erstwhile.write.report import render
        from erstwhile.write.report.content import report_content

        job, (linkage, model, _) = self._job, self._outcome
        content = report_content(job.aligned, job.records, linkage, model)
        summary = [*str(self).splitlines()[1:], *self.warnings]
        path.write_text(render({**content, "summary": summary}), encoding="utf-8")

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        """Lets a result stand for its table, as in `erstwhile.evaluate(result, ...)`."""
        return self.table.__arrow_c_stream__(requested_schema)

    def __repr__(self) -> str:
        job, linkage = self._job, self._outcome.linkage
        sizes = np.bincount(linkage.person)
        records, people, repeated = sizes.sum(), (sizes > 0).sum(), (sizes > 1).sum()
        lines = [
            f"{records:,} {'record' if records == 1 else 'records'} of {people:,} "
            f"{'person' if people == 1 else 'people'}, {repeated:,} of them seen more than once."
        ]
        if changes := describe_changes(job.records, linkage.person):
            lines.append(f"Changed most often between a person's records: {changes}.")
        lines += self._outcome.notes
        if job.truth:
            found = pl.DataFrame({"person_id": linkage.person})
            found = found.with_columns(truth=self.table[job.truth].gather(job.records.rows))
            scores = evaluate(found, label="truth").select("precision", "recall", "f1").row(0)
            lines.append(
                "Against {}: precision {:.4f}, recall {:.4f}, F1 {:.4f}.".format(job.truth, *scores)
            )
        return "\n".join(lines)
