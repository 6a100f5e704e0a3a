"""A run in a few words."""

from collections import defaultdict
from collections.abc import Mapping

import numpy as np

from erstwhile.kernels import Array
from erstwhile.records.encode import Records
from erstwhile.records.fields import YEAR_STEPS, Kind
from erstwhile.records.groups import previous_records
from erstwhile.records.roles import Role

_MOST_CHANGES = 4
_FIELD_NAMES = {Kind.GIVEN: "given name", Kind.MIDDLE: "middle name", Kind.FAMILY: "family name"}


def describe_roles(roles: Mapping[str, Role]) -> str:
    columns = defaultdict(list)
    for column, role in roles.items():
        columns[role].append(column if column.isprintable() else repr(column))
    lines = [f"  {role:<12}{', '.join(columns[role])}" for role in Role if role in columns]
    return "\n".join(["Columns, by role (change one with --role COLUMN=ROLE):", *lines])


def describe_changes(records: Records, person: Array) -> str:
    """The fields that differ most often from one of a person's records to the next."""
    previous = previous_records(person)
    later = np.flatnonzero(previous >= 0)
    shares = {}
    for field, codes in zip(records.fields, records.codes, strict=True):
        before, after = codes[previous[later]], codes[later]
        least = YEAR_STEPS + 1 if field.kind == Kind.YEAR else 1
        changed = np.count_nonzero((np.abs(after - before) >= least) & (before >= 0) & (after >= 0))
        if changed > len(later) / 200 and field.kind not in (Kind.FURTHER, Kind.NAME_LENGTH):
            name = _FIELD_NAMES.get(field.kind, field.name.rpartition(":")[2].replace("_", " "))
            shares[name] = changed / len(later)
    most_first = sorted(shares, key=lambda name: -shares[name])[:_MOST_CHANGES]
    return ", ".join(f"{name} {shares[name]:.0%}" for name in most_first)
