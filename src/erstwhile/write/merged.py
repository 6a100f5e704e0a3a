"""A merged tree of the near-certain matches, and a sheet of the rest for the user to decide."""

from collections.abc import Sequence
from itertools import count
from pathlib import Path

import numpy as np
import polars as pl

from erstwhile.errors import ErstwhileError
from erstwhile.kernels import Array
from erstwhile.linkage.components import components
from erstwhile.linkage.flags import RedFlags
from erstwhile.linkage.pairs import Pairs
from erstwhile.linkage.result import Linkage
from erstwhile.read.table import Table
from erstwhile.read.tables import read_tables
from erstwhile.records.align import Aligned
from erstwhile.records.encode import Records
from erstwhile.records.fields import NAME_PARTS
from erstwhile.records.layout import is_genealogy
from erstwhile.records.roles import Role
from erstwhile.write.reasons import pieces

_WORTH_REVIEW = 0.05
_LEAST_CORROBORATION = 4.0
_NO_CORROBORATION = (
    *NAME_PARTS, "given names", "name_length", "suffix", "sex", "prior odds", "kinship",
    "check",
)  # fmt: skip
_SIDE_BY_SIDE = (
    Role.NAME, Role.GIVEN, Role.FAMILY, Role.BIRTH_DATE, Role.DEATH_DATE,
    Role.FATHER, Role.MOTHER, Role.SPOUSE,
)  # fmt: skip


def check_tree_input(tables: Sequence[Table], has_flags: bool) -> None:
    if not has_flags or not all(map(is_genealogy, tables)):
        raise ErstwhileError(
            "GEDCOM is written only from trees and books, by the default method or odds: "
            "write .csv or .parquet instead."
        )


def write_merged(aligned: Aligned, records: Records, merged: Array, path: Path) -> None:
    from erstwhile.write.gedcom import write_gedcom

    write_gedcom(aligned.tables, merged[records.of_row()], path)


def review_path(tree: Path) -> Path:
    """Beside the tree, and never in place of a sheet that the user has marked."""
    names = (f"{tree.stem}.review{f'-{n}' * (n > 1)}.csv" for n in count(1))
    return next(path for path in map(tree.with_name, names) if not _is_marked(path))


def _is_marked(sheet: Path) -> bool:
    if not sheet.exists():
        return False
    try:
        return not read_tables(sheet, may_be_empty=True)[0].frame["decision"].is_null().all()
    except (ErstwhileError, pl.exceptions.ColumnNotFoundError):
        return True


def certain_people(linkage: Linkage, decided: Array) -> Array:
    """The people who are near certain, or `decided` by the user.

    Names alone are never enough, however rare: dates, places or relatives must bear them out.
    """
    a, b = linkage.pairs
    is_sure = linkage.score >= linkage.certain
    pairs = linkage.pairs.where((linkage.person[a] == linkage.person[b]) & is_sure[a] & is_sure[b])
    assert linkage.reasons
    reasons = linkage.reasons(pairs)
    corroboration = reasons.weight[:, ~np.isin(reasons.evidence, _NO_CORROBORATION)].sum(axis=1)
    is_miscopied = (reasons.agreement == "wrong digit").any(axis=1)
    a, b = pairs.where(corroboration >= _LEAST_CORROBORATION * (1 + 2 * is_miscopied))
    return components(len(decided), np.append(a, decided), np.append(b, np.arange(len(decided))))


def review_sheet(
    aligned: Aligned, records: Records, linkage: Linkage, merged: Array, flags: RedFlags | None
) -> pl.DataFrame:
    """The possible matches that are not near certain, with a column for the user's decision."""
    found = linkage.pairs
    is_joined = linkage.person[found.earlier] == linkage.person[found.later]
    is_open = merged[found.earlier] != merged[found.later]
    is_open &= is_joined | (linkage.pair_score >= _WORTH_REVIEW)
    refused = linkage.refused
    pairs = Pairs(*(np.append(*ends) for ends in zip(found.where(is_open), refused, strict=True)))
    score = np.append(linkage.pair_score[is_open], np.zeros(len(refused.later)))
    assert linkage.reasons
    reasons = linkage.reasons(pairs)
    left, right = (records.rows[ends] for ends in pairs)
    sheet = {
        "left_id": aligned.record_ids.gather(left),
        "right_id": aligned.record_ids.gather(right),
        "decision": pl.Series([None] * len(score), dtype=pl.String),
        "score": score.round(3),
        "red_flag": pl.Series(
            flags.names(pairs).tolist() if flags else [""] * len(score), dtype=pl.String
        ).replace("", None),
    }
    for slot in (slot for slot in _SIDE_BY_SIDE if slot in aligned.text.columns):
        sheet |= {
            f"left_{slot}": aligned.text[slot].gather(left),
            f"right_{slot}": aligned.text[slot].gather(right),
        }
    sheet["reasons"] = pl.Series(
        [
            "; ".join(
                f"{label} {agreement} {weight:+.1f}"
                for label, agreement, weight in pieces(reasons, i)
            )
            for i in range(len(score))
        ],
        dtype=pl.String,
    )
    return pl.DataFrame(sheet).sort("score", descending=True, maintain_order=True)
