"""The default method on personas, where one match lends weight to those of relatives."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from erstwhile.kernels import Array
from erstwhile.methods.default.learn import Learner
from erstwhile.parts import Columns, keep
from erstwhile.records.coded import MISSING
from erstwhile.records.encode import Field, Records
from erstwhile.records.fields import Kind
from erstwhile.records.kinship import Kinship
from erstwhile.resolve.confidence import Linkage

TREE_THRESHOLD = 0.9
"""A wrong match harms a tree far more than a missed one."""
_MOST_PASSES = 4
_SURE = 0.9


def link_with_relatives(
    records: Records, kinship: Kinship, link: Callable[[Records], tuple[Linkage, Learner]]
) -> tuple[Linkage, Learner]:
    """Link again and again, each time knowing whom the relatives were found to be."""
    linkage, learner = link(records)
    for _ in range(_MOST_PASSES - 1):
        enriched = with_matched_relatives(records, kinship, linkage)
        if len(enriched.fields) == len(records.fields):
            break
        before = linkage.person
        linkage, learner = link(enriched)
        if np.count_nonzero(linkage.person != before) <= len(records) // 2_000:
            break
    return linkage, learner


def with_matched_relatives(records: Records, kinship: Kinship, linkage: Linkage) -> Records:
    """Further fields: the first of the people that a record's parents, spouses and children are."""
    record_of_row = records.of_row()
    person = np.where(linkage.score > _SURE, linkage.person, len(records))
    ties = {"parent": kinship.parents[:, ::-1], "spouse": kinship.spouses, "child": kinship.parents}
    fields, codes = list(records.fields), [*records.codes.kept]
    for name, pairs in ties.items():
        own, relative = record_of_row[pairs].T
        first: Array = np.full(len(records), len(records), np.int32)
        np.minimum.at(first, own, person[relative])
        if (first < len(records)).any():
            fields.append(Field(f"matched_{name}", Kind.MATCHED, None, 0, False))
            codes.append(keep(np.where(first < len(records), first, np.int32(MISSING))))
    return replace(records, fields=fields, codes=Columns(codes))
