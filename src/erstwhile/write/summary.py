"""A run in a few words."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from erstwhile.kernels import Array
from erstwhile.linkage.components import successive
from erstwhile.linkage.flags import RedFlags
from erstwhile.linkage.pairs import Pairs
from erstwhile.linkage.result import Errors, Linkage
from erstwhile.records.encode import Records
from erstwhile.records.fields import YEAR_STEPS, Kind
from erstwhile.records.roles import Role

_MOST_CHANGES = 4
_UNTOLD = (Kind.FURTHER, Kind.NAME_LENGTH, Kind.EVENT, Kind.PARENT, Kind.RELATIVE)
"""Fields whose values mostly differ in how much they say."""


def field_label(name: str) -> str:
    labels = {
        "given": "given name",
        "middle": "middle name",
        "further": "further names",
        "family": "family name",
    }
    return labels.get(name, name.rpartition(":")[2].replace("_", " "))


def describe_roles(roles: Mapping[str, Role]) -> str:
    columns = defaultdict(list)
    for column, role in roles.items():
        columns[role].append(column if column.isprintable() else repr(column))
    lines = [f"  {role:<17}{', '.join(columns[role])}" for role in Role if role in columns]
    return "\n".join(["Columns, by role (change one with --role COLUMN=ROLE):", *lines])


def count_of(count: int | np.integer[Any], one: str, many: str | None = None) -> str:
    return f"{count:,} {one if count == 1 else many or one + 's'}"


def describe_sizes(sizes: Array) -> str:
    people = count_of(np.count_nonzero(sizes), "person", "people")
    repeated = np.count_nonzero(sizes > 1)
    return (
        f"{count_of(sizes.sum(), 'record')} of {people}, {repeated:,} of them seen more than once."
    )


def describe_changes(records: Records, person: Array, links: int) -> str:
    """The fields that differ most often from one of a person's records to the next.

    There are more `links` than records show, where copies of a row are one record.
    """
    earlier, later = successive(person)
    shares = {}
    for field, codes in zip(records.fields, records.codes, strict=True):
        before, after = codes[earlier], codes[later]
        least = YEAR_STEPS + 1 if field.kind == Kind.YEAR else 1
        changed = np.count_nonzero((np.abs(after - before) >= least) & (before >= 0) & (after >= 0))
        if changed > links / 200 and field.kind not in _UNTOLD:
            shares[field_label(field.name)] = changed / links
    most_first = sorted(shares, key=lambda name: -shares[name])[:_MOST_CHANGES]
    return ", ".join(f"{name} {shares[name]:.0%}" for name in most_first)


def describe_confidence(roles: Mapping[str, Role], errors: Errors) -> Iterator[str]:
    if identifiers := [column for column, role in roles.items() if role == Role.IDENTIFIER]:
        yield f"Used as strong but fallible evidence: {', '.join(identifiers)}."
    made = f"Links made: {errors.links:,}"
    if errors.false_share is None:
        yield f"{made}."
        yield f"The share of false links cannot be estimated: {errors.doubt}."
    else:
        yield f"{made}, of which about {errors.wrong_links:,.0f} may be wrong."
        yield f"Estimated share of false links: {errors.false_share:.2%}."


def describe_flags(flags: RedFlags | None, linkage: Linkage) -> Iterator[str]:
    if flags is None:
        return
    if refusals := Counter(flags.names(linkage.refused).tolist()):
        counts = ", ".join(f"{flag} {count:,}" for flag, count in refusals.most_common())
        yield f"Pairs refused by a red flag: {counts}."
    if conflicts := np.count_nonzero(flags.outweighed(Pairs(*successive(linkage.person)))):
        yield f"Links in which a serial number outweighed a conflict of dates: {conflicts:,}."
