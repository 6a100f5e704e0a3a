"""Between a linkage of records, some of which stand for several rows, and one of those rows."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from erstwhile.dataset import Dataset
from erstwhile.kernels import Array, stable_order, taken
from erstwhile.linkage.components import successive
from erstwhile.linkage.pairs import Pairs
from erstwhile.linkage.reasons import Reasons
from erstwhile.linkage.result import Linkage
from erstwhile.parts import Columns, Held, Kept
from erstwhile.records.coded import number
from erstwhile.records.encode import Records


@dataclass(frozen=True)
class Unfolded:
    """A dataset in which copies are records of their own, and how it came from a folded one."""

    dataset: Dataset
    origin: Array
    """The folded record that each record came from."""
    first: Array
    """The first record that came from each folded one."""

    @classmethod
    def of(
        cls,
        folded: Dataset,
        is_opened: Array | None = None,
        tell_apart: Callable[[Array], Array] = np.asarray,
    ) -> "Unfolded":
        """Opens the marked records, or all. `tell_apart` ranks rows that say the same."""
        records, everyone = folded.records, np.arange(len(folded), dtype=np.int32)
        is_opened = (folded.rows > 1) & (True if is_opened is None else is_opened)
        if not is_opened.any():
            return cls(folded, everyone, everyone)
        opened = np.flatnonzero(is_opened[folded.of_row]).astype(np.int32)
        opened = opened[np.argsort(tell_apart(opened), kind="stable")]
        rows = np.append(records.rows[~is_opened], opened)
        origin, date = folded.of_row[rows], folded.date_of_row[rows]
        occasion = date.astype(np.int64) * len(records.source_names) + records.source[origin]
        order = np.argsort(occasion << 32 | origin, kind="stable")
        rows, origin = rows[order], origin[order]
        unfolded = replace(_selected(records, origin), rows=rows, time=folded.times[date[order]])
        first = _firsts(origin, len(folded))
        of_row = taken(first, folded.of_row)
        of_row[rows] = np.arange(len(rows), dtype=np.int32)
        return cls(replace(folded, records=unfolded, of_row=of_row), origin, first)

    @classmethod
    def folding(cls, by_row: Dataset, first_copy: Array) -> tuple[Dataset, "Unfolded"]:
        """The other way: from a record for each row, and the first of each row's copies."""
        copies = first_copy[by_row.records.rows].astype(np.int64)
        origin, first = number(copies, np.ones(len(copies), bool))
        if len(first) == len(origin):
            return by_row, cls(by_row, origin, first)
        records, of_row = _selected(by_row.records, first), taken(origin, by_row.of_row)
        records = replace(records, codes=Columns([Held(codes) for codes in records.codes]))
        return replace(by_row, records=records, of_row=of_row), cls(by_row, origin, first)

    def unfold(self, linkage: Linkage) -> Linkage:
        """Copies go with their record, but for those that are held to be several people."""
        origin, first = self.origin, self.first
        if len(origin) == len(first):
            return replace(linkage, are_several=None)
        person, score = (
            self.unfold_people(linkage.person, linkage.are_several),
            linkage.score[origin],
        )
        if linkage.are_several is not None:
            score[linkage.are_several[origin]] = np.nan
        share = linkage.false_pairs / np.bincount(origin)
        return replace(
            linkage,
            person=person,
            score=score,
            scored=[
                *(partial(_renumbered, part, first) for part in linkage.scored),
                partial(_copy_pairs, origin, linkage.score),
            ],
            refused=linkage.refused.among(first),
            reasons=self.reasons(linkage.reasons) if linkage.reasons else None,
            false_pairs=share[origin].astype(np.float32),
            are_several=None,
        )

    def unfold_people(self, person: Array, several: Array | None) -> Array:
        """`several` picks the records whose copies each stand alone."""
        is_alone = np.zeros(len(self.first), bool)
        is_alone[[] if several is None else several] = True
        own = np.arange(len(self.origin), dtype=np.int32)
        return np.where(is_alone[self.origin], own, self.first[person[self.origin]])

    def reasons(self, of_folded: Callable[[Pairs], Reasons]) -> Callable[[Pairs], Reasons]:
        return lambda pairs: of_folded(pairs.among(self.origin).in_order())

    def fold_people(self, person: Array) -> tuple[Array, Array]:
        """Each record goes where its first row went. Also marks those whose copies stand alone."""
        people = person[self.first]
        is_alone = np.bincount(person)[people] == 1
        return _firsts(people, len(person))[people], (np.bincount(self.origin) > 1) & is_alone

    def fold(self, linkage: Linkage) -> Linkage:
        origin, first = self.origin, self.first
        if len(origin) == len(first):
            return linkage
        person, are_several = self.fold_people(linkage.person)
        pairs = linkage.pairs.among(origin).in_order()
        is_between = pairs.earlier != pairs.later
        pairs, score = pairs.where(is_between), linkage.pair_score[is_between]
        _, once = np.unique(pairs.packed(), return_index=True)
        # Copies that are several people keep the chance that they are one, from their pairs.
        own_score = linkage.score[first]
        of_copies = origin[linkage.pairs.later[~is_between]]
        own_score[of_copies] = np.where(
            are_several[of_copies], linkage.pair_score[~is_between], own_score[of_copies]
        )
        return Linkage(
            person,
            own_score,
            [Held((pairs.where(once), score[once]))],
            refused=linkage.refused.among(origin),
            false_pairs=np.bincount(origin, linkage.false_pairs),
            are_several=are_several,
        )


def _firsts(numbers: Array, count: int) -> Array:
    """Where each of `count` numbers first stands."""
    first = np.zeros(count, np.int32)
    order = stable_order(numbers)
    is_first = np.diff(numbers[order], prepend=-1) != 0
    first[numbers[order[is_first]]] = order[is_first]
    return first


def _selected(records: Records, chosen: Array) -> Records:
    thin = ("rows", "time", "source", "sex", "born", "fingerprint")
    codes = Columns([partial(_gathered, own, chosen) for own in records.codes.kept])
    return replace(records, codes=codes, **{name: getattr(records, name)[chosen] for name in thin})


def _gathered(codes: Kept[Array], origin: Array) -> Array:
    return taken(codes(), origin)


def _renumbered(part: Kept[tuple[Pairs, Array]], first: Array) -> tuple[Pairs, Array]:
    pairs, score = part()
    return pairs.among(first), score


def _copy_pairs(origin: Array, score: Array) -> tuple[Pairs, Array]:
    """Each copy with the next."""
    pairs = Pairs(*successive(origin))
    return pairs, np.nan_to_num(score[origin[pairs.later]], nan=1.0)
