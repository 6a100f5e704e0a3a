"""Known identities."""

import numpy as np
import polars as pl

from erstwhile.errors import ErstwhileError
from erstwhile.kernels import Array
from erstwhile.records.align import Aligned
from erstwhile.records.coded import Coded
from erstwhile.records.encode import Records
from erstwhile.records.text import as_text


def labels(aligned: Aligned, label: str) -> pl.Series:
    """Each input row's value in the column `label`."""
    return pl.concat(
        as_text(table.column(label)).str.strip_chars().replace("", None)
        if label in table.columns
        else pl.repeat(None, len(table), dtype=pl.String, eager=True)
        for table in aligned.tables
    )


def known_people(aligned: Aligned, records: Records, label: str) -> tuple[Array, Array]:
    """The first record of each one's person by the column `label`, and whether it has a label."""
    codes = Coded.of(labels(aligned, label)).index[records.rows]
    _, first, number = np.unique(codes, return_index=True, return_inverse=True)
    person = np.where(codes < 0, np.arange(len(codes)), first[number]).astype(np.int32)
    if (person == np.arange(len(person))).all():
        raise ErstwhileError(
            f"{aligned.tables[0].name}: no two rows have the same {label}, so there is nothing "
            "to learn from. Train on a file that holds some people more than once."
        )
    return person, codes >= 0
