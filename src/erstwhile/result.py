"""What a linkage gives back."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np
import polars as pl

from erstwhile.errors import ErstwhileError
from erstwhile.evaluation import evaluate
from erstwhile.methods.default.model import Model
from erstwhile.methods.default.storage import model_to_json
from erstwhile.records.align import Aligned
from erstwhile.records.encode import Records
from erstwhile.records.roles import Role
from erstwhile.resolve.confidence import Linkage
from erstwhile.settings import FilePath
from erstwhile.write.files import check_outputs, replacing
from erstwhile.write.people import pairs_table, people_table
from erstwhile.write.summary import describe_changes
from erstwhile.write.tables import check_table_path, write_table


@dataclass(repr=False, eq=False)
class Result:
    """The people that `erstwhile.link` found. Print it for a summary."""

    _aligned: Aligned
    _records: Records
    _linkage: Linkage
    _model: Model | None
    _inputs: list[Path] = field(default_factory=list)
    _truth: str | None = None
    _notes: Sequence[str] = ()

    @cached_property
    def table(self) -> pl.DataFrame:
        """Each input row, in input order, with `record_id`, `person_id` and `score`."""
        return people_table(self._aligned, self._records, self._linkage)

    @cached_property
    def pairs(self) -> pl.DataFrame:
        """`left_id`, `right_id` and `score` for each pair of records that came into question."""
        return pairs_table(self._aligned, self._records, self._linkage)

    @property
    def roles(self) -> dict[str, str]:
        """The role that each input column was given."""
        return {column: role.value for column, role in self._aligned.column_roles.items()}

    @property
    def estimated_precision(self) -> float | None:
        """The expected share of linked pairs that are right, or None if it cannot be told."""
        false_share = self._linkage.false_share
        return None if false_share is None else 1 - false_share

    def write(
        self,
        out: FilePath | None = None,
        *,
        pairs: FilePath | None = None,
        model: FilePath | None = None,
        exact: bool = False,
    ) -> int:
        """Write the table, the pairs and the model: all of those named, or none.

        Tables go to .csv, .tsv, .parquet or .xlsx, and the model to JSON. Returns the number of
        cells that a spreadsheet would have run as formulas, and so were marked as text; `exact`
        leaves them as they are.
        """
        named = {"table": out, "pairs": pairs, "model": model}
        paths = {part: Path(path) for part, path in named.items() if path is not None}
        for part in paths.keys() - {"model"}:
            check_table_path(paths[part])
        check_outputs(paths.values(), self._inputs)
        neutralised = 0
        with replacing(*paths.values()) as drafts:
            for part, draft in zip(paths, drafts, strict=True):
                if part != "model":
                    neutralised += write_table(getattr(self, part), draft, exact=exact)
                elif self._model is None:
                    raise ErstwhileError("Only the default method has a model to save.")
                else:
                    draft.write_text(model_to_json(self._model), encoding="utf-8")
        return neutralised

    def __repr__(self) -> str:
        sizes = np.bincount(self._linkage.person)
        records, people, repeated = sizes.sum(), (sizes > 0).sum(), (sizes > 1).sum()
        lines = [
            f"{records:,} {'record' if records == 1 else 'records'} of {people:,} "
            f"{'person' if people == 1 else 'people'}, {repeated:,} of them seen more than once."
        ]
        if changes := describe_changes(self._records, self._linkage.person):
            lines.append(f"Changed most often between a person's records: {changes}.")
        lines += self._notes if self._model is None else self._describe_evidence()
        if self._truth:
            found = pl.DataFrame({"person_id": self._linkage.person})
            found = found.with_columns(truth=self.table[self._truth].gather(self._records.rows))
            precision, recall, f1 = (
                evaluate(found, label="truth").select("precision", "recall", "f1").row(0)
            )
            lines.append(
                f"Against {self._truth}: precision {precision:.4f}, "
                f"recall {recall:.4f}, F1 {f1:.4f}."
            )
        return "\n".join(lines)

    def _describe_evidence(self) -> list[str]:
        lines = []
        if identifiers := [
            column for column, role in self.roles.items() if role == Role.IDENTIFIER
        ]:
            lines.append(f"Used as strong but fallible evidence: {', '.join(identifiers)}.")
        if self._linkage.false_share is None:
            lines.append(
                "The share of false links cannot be estimated: too few links to learn from."
            )
        else:
            lines.append(f"Estimated share of false links: {self._linkage.false_share:.2%}.")
        return lines
