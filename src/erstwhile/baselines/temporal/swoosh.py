"""R-Swoosh and F-Swoosh (Benjelloun and others, 2009), for any match and merge functions."""

from collections import deque
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

Record = TypeVar("Record")
Dated = Mapping[str, Sequence[tuple[Any, Any]]]
"""A record that keeps each (value, date) of each attribute."""


def dated(values: Mapping[str, Any], date: Any) -> Dated:
    return {name: [] if value is None else [(value, date)] for name, value in values.items()}


def merge(one: Dated, other: Dated) -> Dated:
    """Every (value, date) of either record, the earliest first.

    >>> merge(dated({"family": "Ash"}, 2014), dated({"family": "Elm"}, 2012))
    {'family': [('Elm', 2012), ('Ash', 2014)]}
    """
    return {
        name: sorted({*one.get(name, ()), *other.get(name, ())}, key=lambda pair: pair[::-1])
        for name in {**one, **other}
    }


def r_swoosh(
    records: Iterable[Record],
    match: Callable[[Record, Record], bool],
    merge: Callable[[Any, Any], Any] = merge,
) -> list[Record]:
    """Merge records until no two match: Algorithm 2 of the temporal linkage paper."""
    waiting, resolved = deque(records), list[Record]()
    while waiting:
        current = waiting.popleft()
        buddy = next((at for at, other in enumerate(resolved) if match(current, other)), None)
        if buddy is None:
            resolved.append(current)
        else:
            waiting.append(merge(current, resolved.pop(buddy)))
    return resolved


class Feature(NamedTuple):
    """Two records match if any value of one matches any value of the other."""

    values: Callable[[Any], Iterable[Hashable]]
    match: Callable[[Any, Any], bool]


def f_swoosh(
    records: Iterable[Record],
    features: Sequence[Feature],
    merge: Callable[[Any, Any], Any] = merge,
) -> list[Record]:
    """R-Swoosh for records that match on any one feature, with caches that save comparisons.

    Matching must be reflexive and symmetric, and a merged record must keep the values of both.
    """
    held = dict(enumerate(records))
    resolved: dict[int, list[list[Hashable]]] = {}
    # The two caches: which record first had a value, and the values that matched nothing resolved.
    owners: dict[tuple[int, Hashable], int] = {}
    unmatched: set[tuple[int, Hashable]] = set()
    merged_into: dict[int, int] = {}

    def find_buddy(current: int, keys: list[tuple[int, Hashable]]) -> int | None:
        for key in keys:
            owner = owners.setdefault(key, current)
            while owner in merged_into:
                owner = owners[key] = merged_into[owner]
            if owner != current:
                return owner
        for f, value in (key for key in keys if key not in unmatched):
            for other, values in resolved.items():
                if any(features[f].match(value, theirs) for theirs in values[f]):
                    return other
            unmatched.add((f, value))
        return None

    for current in list(held):
        while current not in resolved:
            own = [list(dict.fromkeys(feature.values(held[current]))) for feature in features]
            buddy = find_buddy(current, [(f, v) for f, values in enumerate(own) for v in values])
            if buddy is None:
                resolved[current] = own
            else:
                held[current] = merge(held[current], held.pop(buddy))
                merged_into[buddy] = current
                del resolved[buddy]
    return list(held.values())
