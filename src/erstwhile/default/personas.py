"""The default method on personas, where one match lends weight to those of relatives."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from erstwhile.default.learn import Learner
from erstwhile.default.link import THRESHOLD, link_records
from erstwhile.default.model import Model
from erstwhile.kernels import Array
from erstwhile.linkage.constraints import Constraints
from erstwhile.linkage.flags import RedFlags
from erstwhile.linkage.result import Linkage
from erstwhile.parts import Columns, keep
from erstwhile.records.coded import MISSING
from erstwhile.records.encode import Field, Records
from erstwhile.records.fields import Kind
from erstwhile.records.kinship import Kinship

_TREE_THRESHOLD = 0.9
"""A wrong match harms a tree far more than a missed one."""
_MOST_PASSES = 4
_SURE = 0.9


def threshold_for(records: Records, stated: float | None) -> float:
    return stated or (_TREE_THRESHOLD if records.are_trees else THRESHOLD)


def link_by_default(
    records: Records,
    flags: RedFlags | None,
    constraints: Constraints,
    threshold: float | None,
    known: Model | None,
    tell: Callable[[str], None],
) -> tuple[Linkage, Learner]:
    """Personas are linked again and again, each time knowing whom relatives were found to be."""

    def link(records: Records) -> tuple[Linkage, Learner]:
        least = threshold_for(records, threshold)
        return link_records(records, constraints, least, known, tell=tell, rule=flags)

    linkage, learner = link(records)
    if not flags:
        return linkage, learner
    for _ in range(_MOST_PASSES - 1):
        enriched = with_matched_relatives(records, flags.personas.kinship, linkage)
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
    fields, codes = list(records.fields), [*records.codes.kept]
    for name, pairs in kinship.ties().items():
        own, relative = record_of_row[pairs].T
        first: Array = np.full(len(records), len(records), np.int32)
        np.minimum.at(first, own, person[relative])
        if (first < len(records)).any():
            fields.append(Field(f"matched_{name}", Kind.MATCHED, None, 0, False))
            codes.append(keep(np.where(first < len(records), first, np.int32(MISSING))))
    return replace(records, fields=fields, codes=Columns(codes))
