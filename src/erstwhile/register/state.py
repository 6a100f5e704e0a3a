"""A register as one transaction sees it, and the linking that changes it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path

import numpy as np
import polars as pl

from erstwhile.dataset import Dataset
from erstwhile.dataset.copies import first_copies
from erstwhile.dataset.unfold import Unfolded
from erstwhile.default import Model, Previous, Standing, fit, rebuild, resolve
from erstwhile.default.reasons import give_reasons
from erstwhile.default.resolving import is_checked, threshold_for
from erstwhile.errors import ErstwhileError
from erstwhile.kernels import Array
from erstwhile.linkage.constraints import Constraints
from erstwhile.linkage.pairs import Pairs, distinct_pairs, touched
from erstwhile.linkage.reasons import Reasons
from erstwhile.linkage.result import Linkage
from erstwhile.parts import Held
from erstwhile.records.encode import mix
from erstwhile.register import cache
from erstwhile.register.identities import Change
from erstwhile.register.index import Index, build_index, reading_of
from erstwhile.register.people import People
from erstwhile.register.store import Database, Store, one
from erstwhile.run.dispatch import Job, Outcome
from erstwhile.run.progress import SILENT, Reporter
from erstwhile.run.result import Result
from erstwhile.write.summary import describe_flags

_FEW = 40_000
"""Up to so many records, linking them all anew costs no more than linking some."""
_MOST_NEW = 4
"""An add goes on from the standing model if under one record in so many is new."""
_GROWTH, _FEWEST_LINKS = 1.25, 2_000
"""The fields are learned anew, from the priors, when the links have grown so much or are so few."""


@dataclass
class State:
    """Each part is read or worked out when it is first needed."""

    db: Database
    index: Index
    _people: People | None = None

    @property
    def people(self) -> People:
        self._people = self._people or People.load(self.db)
        return self._people

    @cached_property
    def members(self) -> pl.DataFrame:
        return self.people.of(self.index)

    @cached_property
    def linkage(self) -> Linkage:
        return self.people.linkage(self.index, self.members)

    @property
    def threshold(self) -> float:
        return threshold_for(self.index.dataset, self.index.settings.get("threshold"))

    def _decided(self) -> tuple[Array, Array]:
        """Rows of two records each, and whether they are the same person."""
        rows = self.db.execute("SELECT low, high, same FROM decisions").fetchall()
        decided = np.array(rows, np.int64).reshape(-1, 3)
        return self.index.place[decided[:, :2]], decided[:, 2] == 1

    def constraints(self, dataset: Dataset | None = None) -> Constraints:
        """Among the index's records, or among those of a `dataset` of the same rows."""
        dataset, (pairs, is_same) = dataset or self.index.dataset, self._decided()
        pairs = dataset.of_row[self.index.records.rows[pairs]]
        once = bool(self.index.settings.get("one_per_source"))
        return dataset.constraints(pairs[is_same], pairs[~is_same], once)

    @cached_property
    def _folded(self) -> tuple[Dataset, Unfolded]:
        """The records as the method sees them, with copies as one."""
        index, by_row = self.index, self.index.dataset
        once = bool(index.settings.get("one_per_source"))
        if index.hashes is None or (once and len(index.records.source_names) > 1):
            return by_row, Unfolded.of(by_row)
        hashes = mix(index.hashes.hashes, index.records.source[by_row.of_row])
        pinned, rows = (
            index.records.rows[self._decided()[0].ravel()],
            index.hashes._replace(hashes=hashes),
        )
        first = first_copies(rows, by_row.date_of_row, by_row.times, pinned, once)
        return Unfolded.folding(by_row, first)

    @property
    def folding(self) -> Unfolded:
        return self._folded[1]

    @cached_property
    def folded_people(self) -> Array:
        person = None if self._people else cache.load_people(self.db)
        return self.folding.fold_people(self.linkage.person if person is None else person)[0]

    @cached_property
    def _saved(self) -> cache.Saved:
        if saved := cache.load_learned(self.db):
            return saved
        dataset = self._folded[0]
        learned = fit(dataset, self.constraints(dataset), self.index.known).learned
        return cache.Saved(learned, self.linkage.person, (0, 0, 0))

    @cached_property
    def model(self) -> Model:
        person, are_several = self.folding.fold_people(self._saved.people)
        score = self.linkage.score if self.index.flags else np.zeros(len(person))
        counted = Linkage(person, score, [], are_several=are_several)
        return rebuild(self._folded[0], self._saved.learned, counted)

    @property
    def reasons(self) -> Callable[[Pairs], Reasons]:
        of_folded = partial(give_reasons, self.model, self.folded_people, self.threshold)
        return self.folding.reasons(of_folded)

    def result(self, path: Path) -> Result:
        index, model = self.index, self.model
        checked = is_checked(model, index.dataset)
        linkage = replace(self.linkage, reasons=self.reasons, is_checked=checked)
        job = Job(index.text(self.db), index.dataset, self.constraints(), reading_of(index.files))
        notes = [*describe_flags(index.flags, linkage)]
        outcome = Outcome(linkage, model.learned.fields, notes, self.members["person_id"])
        return Result(job, outcome, [path])

    def save_model(self) -> None:
        """Where there is none, as after an upgrade or an erasure."""
        if not cache.load_learned(self.db):
            cache.save_learned(self.db, self._saved)

    def link(self, is_due: Array, cause: str, reporter: Reporter = SILENT) -> Change:
        """Find the people of the records that are due, learning anew if there is cause."""
        self._forget("_folded")
        (dataset, folding), previous, standing = self._folded, None, None
        constraints, saved = self.constraints(dataset), self._settled()
        if not (self.index.flags or is_due.all() or len(is_due) <= _FEW):
            previous = self._previous(is_due)
            if _MOST_NEW * np.count_nonzero(previous.is_due) < len(dataset):
                standing = Standing(previous, saved.learned if saved else None)
        model = fit(dataset, constraints, self.index.known, standing, reporter.stage)
        linkage = folding.unfold(resolve(model, dataset, constraints, previous, self.threshold))
        lesson = saved.lesson if saved and standing else self._lesson(linkage)
        # A persona's matched relatives are rebuilt from these people too.
        counted = (
            linkage.person
            if dataset.flags
            else folding.unfold_people(*model.frequencies.people[:2])
        )
        self._saved = cache.Saved(model.learned, counted, lesson)
        cache.save_learned(self.db, self._saved)
        self._forget("model")
        return self._store(linkage, cause)

    def _previous(self, is_due: Array) -> Previous:
        folding = self.folding
        is_due = np.bincount(folding.origin[is_due], minlength=len(folding.first)) > 0
        return Previous(folding.fold(self.linkage), is_due)

    def _lesson(self, linkage: Linkage) -> tuple[int, ...]:
        links = np.count_nonzero(linkage.person != np.arange(len(linkage.person)))
        decisions = one(self.db, "SELECT count(*) FROM decisions")
        return int(links), decisions, len(self.index.records.fields)

    def _settled(self) -> cache.Saved | None:
        if (saved := cache.load_learned(self.db)) is None:
            return None
        (links, *rest), (links_then, *rest_then) = self._lesson(self.linkage), saved.lesson
        is_stale = links > _GROWTH * links_then or links_then < _FEWEST_LINKS
        return None if is_stale or rest != rest_then else saved

    def reconsider(self, numbers: Array, cause: str) -> Change:
        """Find anew the people around some pairs of records, with the model as it stands."""
        ends = self.index.place[numbers]
        if "_folded" in vars(self) and self._folded[0].rows[self.folding.origin[ends]].max() > 1:
            self._forget("_folded", "model")  # a row that is decided on parts from its copies
        (dataset, folding), linkage = self._folded, self.linkage
        pairs = Pairs(*ends.T).among(folding.origin).in_order()
        model = replace(
            self.model, candidates=[Held(distinct_pairs(*pairs.where(pairs.earlier < pairs.later)))]
        )
        previous = self._previous(touched(len(linkage.person), Pairs(*ends.T)))
        linkage = resolve(model, dataset, self.constraints(dataset), previous, self.threshold)
        self.save_model()
        return self._store(folding.unfold(linkage), cause)

    def _forget(self, *names: str) -> None:
        for name in (*names, "folded_people"):
            vars(self).pop(name, None)

    def _store(self, linkage: Linkage, cause: str) -> Change:
        self._people, change = self.people.replaced(
            self.db, self.index, self.members, self.linkage.person, linkage, cause
        )
        self.members = self._people.members
        self.linkage = linkage
        cache.save_people(self.db, linkage.person)
        self._forget()
        return change


@contextmanager
def opened(store: Store, *, writes: bool = False) -> Iterator[State]:
    with store.transaction(writes=writes) as db:
        if (state := store.remembered or reopen(store, db, saves=writes)) is None:
            raise ErstwhileError(f"{store.path} holds no records: add a file first.")
        yield state


def reopen(store: Store, db: Database, *, saves: bool) -> State | None:
    """Read the register afresh, and remember it. None if it holds no records."""
    index = build_index(db, None, saves=saves)
    store.remembered = State(db, index) if index else None
    return store.remembered
