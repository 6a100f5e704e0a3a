"""The households or entries that records were written down in."""

import numpy as np

from erstwhile.kernels import Array
from erstwhile.linkage.components import successive
from erstwhile.records.coded import MISSING, number, ranks
from erstwhile.records.encode import Records
from erstwhile.records.fields import Kind

_FEWEST_PAIRS = 50
_SAMPLE_RECORDS = 20_000
_SHARED_SURNAMES, _SHARED_GIVEN_NAMES = 0.3, 0.2
"""In a household, members share a family name more often than the first, and a given name less
often than the second."""


def find_groups(records: Records) -> Array | None:
    """A number for each record's group, or -1. A group lies within one source and date.

    The column is the one with the role `household` or, failing that, one of unknown meaning
    that puts families together. With one source and date, groups can tell nothing.
    """
    fields = records.fields
    named = [f for f, field in enumerate(fields) if field.name == "household"]
    unknown = [f for f, field in enumerate(fields) if field.kind in (Kind.OTHER, Kind.IDENTIFIER)]
    if not named and not unknown:
        return None
    occasion = ranks(records.time).astype(np.int64) * len(records.source_names) + records.source
    if not np.ptp(occasion):
        return None
    if not named:
        pairs = {f: _family_pairs(records, records.codes[f], occasion) for f in unknown}
        named = [f for f in unknown if pairs[f] == max(*pairs.values(), _FEWEST_PAIRS)]
    return _groups(records.codes[named[0]], occasion) if named else None


def _groups(codes: Array, occasion: Array) -> Array:
    return number(occasion << 32 | codes, codes >= 0)[0]


def _family_pairs(records: Records, codes: Array, occasion: Array) -> int:
    """How many pairs of relatives a column puts together, or 0 if its groups are not families."""
    given, family = records.find(Kind.GIVEN), records.find(Kind.FAMILY)
    if MISSING in (given, family):
        return 0
    rows = np.flatnonzero((codes >= 0) & (codes % (len(codes) // _SAMPLE_RECORDS + 1) == 0))
    a, b = (rows[ends] for ends in successive(_groups(codes[rows], occasion[rows])))
    same_given, same_family = (
        np.count_nonzero((names[a] == names[b]) & (names[a] >= 0))
        for names in (records.codes[given], records.codes[family])
    )
    share_surnames = same_family > _SHARED_SURNAMES * len(a)
    return int(same_family * (share_surnames and same_given < _SHARED_GIVEN_NAMES * len(a)))
