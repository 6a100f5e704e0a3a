"""Who is whose parent or spouse among the rows, by their ids or by their place in a household."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from erstwhile.kernels import Array
from erstwhile.records.align import Aligned
from erstwhile.records.coded import MISSING, Coded, positions
from erstwhile.records.roles import Role
from erstwhile.records.text import as_text, clean

# Each relation to the head of a household, in words and in the codes of IPUMS.
_RELATIONS = {
    "head": "HEAD.*|SELF|HOUSEHOLDER|0?1",
    "spouse": "WIFE|HUSBAND|SPOUSE|0?2",
    "child": "SON|DAU|DAUR|DAUGHTER|CHILD|0?3",
    "parent": "FATHER|MOTHER|PARENT|0?5",
}


@dataclass(frozen=True)
class Kinship:
    """Rows of two input rows each."""

    parents: Array
    """(parent, child)"""
    spouses: Array
    """Each couple in both orders."""
    sexes: pl.Series
    """What being a father or a wife shows, for each row."""
    gathering: Array
    """A number for each row's household or certificate, whose members are different people."""

    def ties(self) -> dict[str, Array]:
        """Rows of (row, its relative), for each kind of relative."""
        return {"parent": self.parents[:, ::-1], "spouse": self.spouses, "child": self.parents}


def find_kinship(aligned: Aligned) -> Kinship:
    fathers, mothers, spouses, children = (
        _named_rows(aligned, role)
        for role in (Role.FATHER_ID, Role.MOTHER_ID, Role.SPOUSE_ID, Role.CHILD_ID)
    )
    parents, couples = [fathers[:, ::-1], mothers[:, ::-1], children], [spouses]
    sexes = pl.repeat(None, len(aligned.text), dtype=pl.String, eager=True)
    gathering = _gatherings(aligned)
    if Role.RELATION in aligned.text.columns:
        relation = Coded.of(aligned.text[Role.RELATION]).map(clean).texts()
        members = (
            pl.DataFrame({"home": gathering, "relation": relation})
            .with_row_index()
            .filter(pl.col("home") >= 0)
        )

        def between(one: str, other: str) -> Array:
            a, b = (
                members.filter(pl.col("relation").str.contains(f"^({_RELATIONS[name]})$"))
                for name in (one, other)
            )
            # A household with many heads is an institution.
            a = a.filter(pl.len().over("home") <= 2)
            return a.join(b, on="home").select("index", "index_right").to_numpy().astype(np.int32)

        parents += [between("head", "child"), between("spouse", "child"), between("parent", "head")]
        couples.append(between("head", "spouse"))
        words = {
            "WIFE": "F",
            "DAUGHTER": "F",
            "MOTHER": "F",
            "HUSBAND": "M",
            "SON": "M",
            "FATHER": "M",
        }
        sexes = relation.replace_strict(words, default=None, return_dtype=pl.String)
    sexes = sexes.scatter(np.unique(fathers[:, 1]), "M").scatter(np.unique(mothers[:, 1]), "F")
    couples += [couple[:, ::-1] for couple in couples]
    return Kinship(_distinct(parents), _distinct(couples), sexes, gathering)


def _distinct(parts: list[Array]) -> Array:
    pairs = np.concatenate(parts).astype(np.int64)
    packed = np.unique(pairs[:, 0] << 32 | pairs[:, 1])
    return np.stack([packed >> 32, packed & 0xFFFFFFFF], axis=1).astype(np.int32)


def _named_rows(aligned: Aligned, role: Role) -> Array:
    """(row, a row whose id it gives in the column of `role`). An id holds within its own table."""
    found, start = [np.zeros((0, 2), np.int32)], 0
    for table in aligned.tables if role in aligned.text.columns else ():
        own = [c for c in table.frame.columns if aligned.column_roles[c] == Role.RECORD_ID]
        lists = aligned.text[role].slice(start, len(table.frame)).str.split(";")
        named = lists.to_frame("id").with_row_index().explode("id", empty_as_null=True).drop_nulls()
        ids = Coded.of(as_text(table.frame[own[0]])) if own else None
        if ids is not None and len(ids.values) - 1 == len(table.frame):
            rows = positions(named["id"].str.strip_chars(), ids.values.drop_nulls())
            found.append(
                np.stack([named["index"].to_numpy(), rows], axis=1)[rows != MISSING] + start
            )
        start += len(table.frame)
    return np.concatenate(found).astype(np.int32)


def _gatherings(aligned: Aligned) -> Array:
    if Role.HOUSEHOLD not in aligned.text.columns:
        return np.full(len(aligned.text), MISSING, np.int32)
    scopes = [
        pl.col(role).fill_null("")
        for role in (Role.SOURCE, Role.OBSERVED)
        if role in aligned.text.columns
    ]
    return Coded.of(
        aligned.text.select(pl.concat_str(Role.HOUSEHOLD, *scopes, separator="\n")).to_series()
    ).index
