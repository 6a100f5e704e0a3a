"""Red flags: what would be impossible if two personas were one person."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from erstwhile.compare import levels
from erstwhile.compare.pairs import comparable, compare_pairs
from erstwhile.kernels import Array, kernel
from erstwhile.linkage.constraints import adjacency
from erstwhile.linkage.pairs import Pairs
from erstwhile.records.encode import Records
from erstwhile.records.events import Span
from erstwhile.records.personas import Personas

_LONGEST_LIFE = 115
_YOUNGEST_PARENT = 12
_OLDEST_MOTHER, _OLDEST_FATHER = 55, 85
_SLACK = 1.0
"""Years by which dates may miss each other, as old and new styles of year do."""
_MOST_ANCESTORS = 500


class RedFlags:
    """Judges pairs of records. A group may be merged if no pair within it is flagged."""

    def __init__(self, personas: Personas, records: Records) -> None:
        self.personas, self.records = personas, records
        self.data = comparable(records)
        self.fields = {field.name: f for f, field in enumerate(records.fields)}

    def __call__(self, pairs: Pairs) -> Array:
        """Marks the pairs that are refused."""
        return self.names(pairs) != ""

    def names(self, pairs: Pairs) -> Array:
        """The first flag that each pair raises, or an empty string."""
        agreement = self._agreement(pairs)
        flags = dict(self._of_people(*self._rows(pairs), agreement))
        # An author's serial number outweighs dates, which books miscopy.
        is_numbered = agreement.get("serial", levels.UNKNOWN) == levels.EXACT
        flags |= {
            name: raised & ~np.asarray(is_numbered)
            for name, raised in self._of_dates(*self._rows(pairs))
        }
        return np.select(list(flags.values()), list(flags), "")

    def outweighed(self, pairs: Pairs) -> Array:
        """The conflict of dates that each pair has despite one serial number, or empty text."""
        flags = dict(self._of_dates(*self._rows(pairs)))
        is_numbered = self._agreement(pairs).get("serial", levels.UNKNOWN) == levels.EXACT
        return np.select([raised & is_numbered for raised in flags.values()], list(flags), "")

    def _rows(self, pairs: Pairs) -> tuple[Array, Array]:
        return self.records.rows[pairs.earlier], self.records.rows[pairs.later]

    def _agreement(self, pairs: Pairs) -> dict[str, Array]:
        found = compare_pairs(self.data, *pairs)["level"]
        return {name: found[:, f] for name, f in self.fields.items()}

    def _of_people(
        self, a: Array, b: Array, agreement: dict[str, Array]
    ) -> Iterator[tuple[str, Array]]:
        sex, kinship = self.personas.sex, self.personas.kinship
        unknown = np.full(len(a), levels.UNKNOWN)
        father, mother, suffix = (
            agreement.get(name, unknown) for name in ("father", "mother", "suffix")
        )
        yield "different sexes", np.abs(sex[a] - sex[b]) == 1
        yield "Jr against Sr", suffix == levels.DIFFERENT
        couples = kinship.spouses.astype(np.int64)
        is_couple = np.isin(a.astype(np.int64) << 32 | b, couples[:, 0] << 32 | couples[:, 1])
        is_ancestor, is_sibling = self._descent(a, b)
        yield "one's own relative or ancestor", is_couple | is_ancestor
        yield "two children of one family", is_sibling
        gathering = kinship.gathering
        yield (
            "two members of one household or entry",
            (gathering[a] == gathering[b]) & (gathering[a] >= 0),
        )
        # One parent may be misnamed, or a step-parent, if the other agrees.
        differs = (father == levels.DIFFERENT) | (mother == levels.DIFFERENT)
        yield "different parents", differs & (np.minimum(father, mother) >= levels.DIFFERENT)

    def _of_dates(self, a: Array, b: Array) -> Iterator[tuple[str, Array]]:
        birth, death = self.personas.birth, self.personas.death
        yield "births that cannot be the same", _conflict(birth.take(a), birth.take(b))
        yield "deaths that cannot be the same", _conflict(death.take(a), death.take(b))
        a_by_b, b_by_a = (dict(self._of_life(*rows)) for rows in ((a, b), (b, a)))
        for name, alone in self._impossible_alone.items():
            yield name, (a_by_b[name] & ~alone[a]) | (b_by_a[name] & ~alone[b])

    @cached_property
    def _impossible_alone(self) -> dict[str, Array]:
        """What is already impossible within one record is no fault of a merge."""
        rows = np.arange(len(self.records))
        return dict(self._of_life(rows, rows))

    def _of_life(self, a: Array, b: Array) -> Iterator[tuple[str, Array]]:
        """What `a` did, against the birth and death of `b` where `a` gives none of its own."""
        birth, death = (
            _borrowed(span, a, b) for span in (self.personas.birth, self.personas.death)
        )
        own_death, lived = self.personas.death.take(a), self._lived.take(a)
        yield "an event before birth", np.minimum(lived.high, own_death.high) < birth.low - _SLACK
        yield "an event long after death", lived.low > death.high + _SLACK
        yield (
            "a life of over 115 years",
            np.maximum(lived.low, own_death.low) > birth.high + _LONGEST_LIFE,
        )
        children, parents_born, parents_died = (span.take(a) for span in self._relatives)
        oldest = np.where(self.personas.sex[a] == 0, _OLDEST_MOTHER, _OLDEST_FATHER)
        too_young = children.high < birth.low + _YOUNGEST_PARENT
        yield "a parent too young", too_young | (birth.high < parents_born.low + _YOUNGEST_PARENT)
        too_old = children.low > birth.high + oldest
        yield "a parent too old", too_old | (birth.low > parents_born.high + _OLDEST_FATHER)
        orphaned = birth.low > parents_died.high + _SLACK
        yield "a parent already dead", orphaned | (children.low > death.high + _SLACK)

    @cached_property
    def _lived(self) -> Span:
        """The latest start and the earliest end among each row's events."""
        low, high, digits = zip(*self.personas.events, strict=True)
        return Span(np.max(low, axis=0), np.min(high, axis=0), digits[0])

    @cached_property
    def _relatives(self) -> list[Span]:
        """The same over each row's children's births, its parents' births, and their deaths."""
        parent, child = self.personas.kinship.parents.T
        birth, death = self.personas.birth, self.personas.death
        spans = []
        for own, other, span in (
            (parent, child, birth),
            (child, parent, birth),
            (child, parent, death),
        ):
            low, high = np.full((2, len(span.low)), [[-np.inf], [np.inf]])
            np.maximum.at(low, own, span.low[other])
            np.minimum.at(high, own, span.high[other])
            spans.append(Span(low, high, span.digits))
        return spans

    def _descent(self, a: Array, b: Array) -> tuple[Array, Array]:
        count, (parent, child) = len(self.records), self.personas.kinship.parents.T
        start, parents, _ = adjacency(count, child, parent, both_ways=False)
        found = np.zeros((2, len(a)), bool)
        _trace(start, parents, a, b, np.full(count, -1), np.empty(_MOST_ANCESTORS, np.int64), found)
        return found[0], found[1]


def _borrowed(span: Span, a: Array, b: Array) -> Span:
    has_own = np.isfinite(span.low[a]) & np.isfinite(span.high[a])
    return Span(
        np.where(has_own, -np.inf, span.low[b]),
        np.where(has_own, np.inf, span.high[b]),
        span.digits[b],
    )


def _conflict(a: Span, b: Span) -> Array:
    """Whether two dates lie apart by more than one wrong digit, or two swapped, could explain."""
    is_apart = np.maximum(a.low - b.high, b.low - a.high) > _SLACK
    a, b = a.take(np.flatnonzero(is_apart)), b.take(np.flatnonzero(is_apart))
    x, y = ((span.digits[:, None] // 10 ** np.arange(8) % 10) for span in (a, b))
    # A month or day that only one of them gives cannot differ.
    is_given = np.repeat(
        [(a.digits // unit % 100 > 0) & (b.digits // unit % 100 > 0) for unit in (1, 100)],
        2,
        axis=0,
    )
    differs = (x != y) & np.concatenate([is_given, np.ones((4, len(x)), bool)]).T
    is_swap = (
        differs[:, 1:] & differs[:, :-1] & (x[:, 1:] == y[:, :-1]) & (x[:, :-1] == y[:, 1:])
    ).any(axis=1)
    is_slip = (differs.sum(axis=1) <= 1 + is_swap) & (a.digits > 0) & (b.digits > 0)
    is_apart[is_apart] = ~is_slip
    return is_apart


@kernel
def _trace(
    start: Array, parents: Array, a: Array, b: Array, seen: Array, queue: Array, found: Array
) -> None:
    """Mark the pairs in which one descends from the other, and those that share a parent."""
    for i in range(len(a)):
        for turn in range(2):
            queue[0], other = (a[i], b[i]) if turn else (b[i], a[i])
            done, waiting = 0, 1
            while done < waiting:
                for parent in parents[start[queue[done]] : start[queue[done] + 1]]:
                    found[0, i] |= parent == other
                    for step in range(start[other], start[other + 1] if done == 0 else 0):
                        found[1, i] |= parent == parents[step]
                    if seen[parent] != 2 * i + turn and waiting < len(queue):
                        seen[parent], queue[waiting] = 2 * i + turn, parent
                        waiting += 1
                done += 1
