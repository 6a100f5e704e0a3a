"""What a linkage gives back."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial, wraps
from html import escape
from pathlib import Path
from typing import Any, NamedTuple, TypeVar, cast

import numpy as np
import polars as pl

from erstwhile.dataset.unfold import Unfolded
from erstwhile.default.storage import save_model
from erstwhile.errors import ErstwhileError
from erstwhile.evaluation import evaluate
from erstwhile.kernels import Array
from erstwhile.linkage.result import Errors, Linkage
from erstwhile.records.encode import Records, as_written
from erstwhile.records.labels import labels
from erstwhile.records.timeline import observed_dates
from erstwhile.run.dispatch import Job, Outcome
from erstwhile.run.workspace import Workspace
from erstwhile.write.explanation import explain_pair
from erstwhile.write.files import FilePath, Writer, write_all
from erstwhile.write.histories import events_table, histories_table, one_row_each
from erstwhile.write.merged import (
    certain_people,
    check_tree_input,
    review_path,
    review_sheet,
    write_merged,
)
from erstwhile.write.people import pairs_table, people_parts, person_ids, spelt
from erstwhile.write.summary import describe_changes, describe_confidence, describe_sizes
from erstwhile.write.tables import is_gedcom_path, table_writer

Method = TypeVar("Method", bound=Callable[..., Any])


def _in_workspace(method: Method) -> Method:
    """Work on a result goes where the linkage went."""

    @wraps(method)
    def within(self: "Result", *arguments: Any, **keywords: Any) -> Any:
        with self._workspace.entered():
            return method(self, *arguments, **keywords)

    return cast(Method, within)


class _ByRow(NamedTuple):
    """The result with a record for every row, copies included."""

    records: Records
    linkage: Linkage
    origin: Array
    """The record that was linked for each."""


@dataclass(repr=False, eq=False)
class Result:
    """The people that `erstwhile.link` found. Print it for a summary."""

    _job: Job
    _outcome: Outcome
    _inputs: Sequence[Path]
    _workspace: Workspace = field(default_factory=Workspace)

    @cached_property
    @_in_workspace
    def table(self) -> pl.DataFrame:
        """Each input row, in input order, with `record_id`, `person_id` and `score`."""
        return pl.concat(self._parts())

    def _parts(self) -> Iterator[pl.DataFrame]:
        job = self._job
        return people_parts(job.aligned, job.dataset.of_row, self._outcome.linkage.score, self._ids)

    @cached_property
    def _ids(self) -> pl.Series:
        linkage, ids = self._outcome.linkage, self._outcome.ids
        return person_ids(self._job.records, linkage.person) if ids is None else ids

    @cached_property
    @_in_workspace
    def _by_row(self) -> _ByRow:
        job = self._job
        rows = Unfolded.of(job.dataset, tell_apart=partial(as_written, job.aligned))
        return _ByRow(rows.dataset.records, rows.unfold(self._outcome.linkage), rows.origin)

    @cached_property
    def pairs(self) -> pl.DataFrame:
        """`left_id`, `right_id` and `score` for each pair of records that came into question."""
        return pairs_table(self._job.aligned, self._by_row.records, self._by_row.linkage)

    @cached_property
    def people(self) -> pl.DataFrame:
        """One row a person: how often and when they were seen, and their latest values."""
        return one_row_each(self._job.aligned, self._by_row.records, self._timeline)

    @cached_property
    def histories(self) -> pl.DataFrame:
        """Each value that a person has held, with the first and last date that shows it."""
        records, linkage, _ = self._by_row
        return histories_table(self._job.aligned, records, linkage.person, self._timeline)

    @cached_property
    def events(self) -> pl.DataFrame:
        """Each change of a value, with the dates between which it happened."""
        return events_table(self.histories)

    @cached_property
    def _timeline(self) -> pl.DataFrame:
        records, _, origin = self._by_row
        seen = observed_dates(self._job.aligned, self._job.settings.get("day_first"))[records.rows]
        return pl.DataFrame({"seen": seen, "person_id": spelt(self._ids).gather(origin)})

    @cached_property
    def _errors(self) -> Errors | None:
        return self._outcome.linkage.errors(self._job.dataset.rows)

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
        false_share = self._errors.false_share if self._errors else None
        return None if false_share is None else 1 - false_share

    @_in_workspace
    def explain(self, left_id: str, right_id: str) -> str:
        """The evidence on two records' people with its weights, and any rival or rule that won."""
        job = self._job
        return explain_pair(
            job.aligned, job.dataset, self._outcome.linkage, job.constraints, (left_id, right_id)
        )

    @_in_workspace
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
        job, (linkage, learned, *_) = self._job, self._outcome
        writers: list[tuple[FilePath, Writer]] = []
        if out is not None and is_gedcom_path(out):
            check_tree_input(job.aligned.tables, job.flags is not None)
            merged = certain_people(linkage, job.constraints.together)
            sheet, beside = (
                review_sheet(job.aligned, job.records, linkage, merged, job.flags),
                review_path(Path(out)),
            )
            writers += [(out, partial(write_merged, job.aligned, job.records, merged))]
            writers += [table_writer(beside, sheet, exact)]
        elif out is not None:
            writers.append(table_writer(out, self._parts(), exact))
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
        from erstwhile.write.report import templates
        from erstwhile.write.report.content import report_content

        records, linkage, origin = self._by_row
        ids, model = self._ids.gather(origin), self._outcome.model
        content = report_content(self._job.aligned, records, linkage, model, ids)
        content["false_share"] = self._errors.false_share if self._errors else None
        summary = [*str(self).splitlines()[1:], *self.warnings]
        page = templates().get_template("page.html").render(content, summary=summary)
        path.write_text(page, encoding="utf-8")

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        """Lets a result stand for its table, as in `erstwhile.evaluate(result, ...)`."""
        return self.table.__arrow_c_stream__(requested_schema)

    def _repr_html_(self) -> str:
        return f"<pre>{escape(str(self))}</pre>"

    def __repr__(self) -> str:
        job, linkage = self._job, self._outcome.linkage
        sizes = np.bincount(linkage.person, job.dataset.rows).astype(np.int64)
        lines, links = [describe_sizes(sizes)], int(sizes.sum() - np.count_nonzero(sizes))
        if changes := describe_changes(job.records, linkage.person, links):
            lines.append(f"Changed most often between a person's records: {changes}.")
        lines += self._outcome.notes
        if self._errors:
            lines += describe_confidence(job.aligned.column_roles, self._errors)
        if job.truth:
            person = linkage.person[job.dataset.of_row]
            found = {"person_id": person, "truth": labels(job.aligned, job.truth)}
            scores = evaluate(pl.DataFrame(found), label="truth")["precision", "recall", "f1"]
            lines.append(
                "Against {}: precision {:.4f}, recall {:.4f}, F1 {:.4f}.".format(
                    job.truth, *scores.row(0)
                )
            )
        return "\n".join(lines)
