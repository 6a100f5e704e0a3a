"""A register as one transaction sees it, and the linking that changes it."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import polars as pl

from erstwhile.blocking.repeats import Repeats, find_repeats
from erstwhile.default.confidence import false_share
from erstwhile.default.learn import Learned, Learner
from erstwhile.default.link import Before, link_records, relink
from erstwhile.default.model import ALL_IDEAS, starting_model
from erstwhile.default.personas import link_by_default, threshold_for, with_matched_relatives
from erstwhile.default.resolver import Resolver
from erstwhile.errors import ErstwhileError
from erstwhile.kernels import Array
from erstwhile.linkage.constraints import Constraints, constrain, exclusive_sources
from erstwhile.linkage.pairs import distinct_pairs, touched
from erstwhile.linkage.result import Linkage
from erstwhile.register import cache
from erstwhile.register.identities import Change
from erstwhile.register.index import Index, build_index, reading_of
from erstwhile.register.people import People
from erstwhile.register.store import Database, Store, one
from erstwhile.run.dispatch import Job, Outcome, default_notes
from erstwhile.run.progress import SILENT, Reporter
from erstwhile.run.result import Result

_FEW = 40_000
"""Up to so many records, linking them all anew costs no more than linking some."""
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
        return threshold_for(self.index.records, self.index.settings.get("threshold"))

    def constraints(self) -> Constraints:
        records = self.index.records
        rows = self.db.execute("SELECT low, high, same FROM decisions").fetchall()
        decided = np.array(rows, np.int64).reshape(-1, 3)
        pairs, is_same = self.index.place[decided[:, :2]], decided[:, 2] == 1
        exclusive = (
            exclusive_sources(records) if self.index.settings.get("one_per_source") else None
        )
        return constrain(len(records), pairs[is_same], pairs[~is_same], exclusive)

    def learner(self, fields: Collection[int] | None = None) -> Learner:
        """Ready to weigh those `fields`, or all."""
        learner, people = self._learned
        learner.measure(people, fields)
        return learner

    @cached_property
    def _learned(self) -> tuple[Learner, Array]:
        records, flags = self.index.records, self.index.flags
        if (saved := cache.load_learned(self.db)) is None:
            return self._link(np.zeros(len(records), bool), None, SILENT)[1], self.linkage.person
        if flags:
            records = with_matched_relatives(records, flags.personas.kinship, self.linkage)
        learner = Learner.start(records, starting_model(records, saved.learned.model), ALL_IDEAS)
        _, learner.turnover, learner.unforeseen = saved.learned
        return learner, saved.people

    @property
    def population(self) -> int:
        people = self._learned[1]
        return int(np.count_nonzero(people == np.arange(len(people), dtype=np.int32)))

    @cached_property
    def _repeats(self) -> Repeats:
        return find_repeats(self.index.records, self.learner().waves.of_record)

    def resolver(self) -> Resolver:
        return Resolver(self.learner(), self.constraints(), self.threshold, self.index.flags)

    def result(self, path: Path) -> Result:
        index, linkage, resolver = self.index, self.linkage, self.resolver()
        share = false_share(linkage.person, linkage.false_pairs, resolver.learner.unforeseen)
        linkage = replace(linkage, false_share=share, reasons=resolver.reasons)
        aligned, constraints = index.text(self.db), resolver.constraints
        job = Job(aligned, index.records, index.flags, constraints, reading_of(index.files))
        notes = default_notes(aligned, index.flags, linkage)
        outcome = Outcome(linkage, resolver.learner.model, notes, self.members["person_id"])
        return Result(job, outcome, [path])

    def save_model(self) -> None:
        """Where there is none, as after an upgrade or an erasure."""
        if not cache.load_learned(self.db):
            cache.save_learned(self.db, *self._learned, (0, 0))

    def link(self, is_due: Array, cause: str, reporter: Reporter = SILENT) -> Change:
        """Find the people of the records that are due, learning anew if there is cause."""
        saved = self._settled()
        linkage, learner = self._link(is_due, saved.learned if saved else None, reporter)
        stood = saved and learner.model is saved.learned.model
        lesson = saved.lesson if saved and stood else self._lesson(linkage)
        self._learned = learner, linkage.person
        cache.save_learned(self.db, learner, linkage.person, lesson)
        return self._store(linkage, cause)

    def _lesson(self, linkage: Linkage) -> tuple[int, int]:
        links = np.count_nonzero(linkage.person != np.arange(len(linkage.person)))
        return int(links), one(self.db, "SELECT count(*) FROM decisions")

    def _settled(self) -> cache.Saved | None:
        if (saved := cache.load_learned(self.db)) is None:
            return None
        (links, decisions), (links_then, decisions_then) = self._lesson(self.linkage), saved.lesson
        known = [field.name for field in saved.learned.model.fields]
        has_changed = known != [field.name for field in self.index.records.fields]
        is_stale = links > _GROWTH * links_then or links_then < _FEWEST_LINKS
        return None if is_stale or decisions != decisions_then or has_changed else saved

    def _link(
        self, is_due: Array, settled: Learned | None, reporter: Reporter
    ) -> tuple[Linkage, Learner]:
        index, constraints, threshold = self.index, self.constraints(), self.threshold
        if index.flags or is_due.all() or len(is_due) <= _FEW:
            return link_by_default(
                index.records, index.flags, constraints, threshold, index.known, reporter.stage
            )
        before = Before(self.linkage, is_due, settled)
        return link_records(
            index.records, constraints, threshold, index.known, tell=reporter.stage, before=before
        )

    def reconsider(self, numbers: Array, cause: str) -> Change:
        """Find anew the people around some pairs of records, with the model as it stands."""
        ends = self.index.place[numbers]
        pairs = distinct_pairs(ends.min(axis=1), ends.max(axis=1))
        is_due = touched(len(self.index.records), pairs)
        linkage = relink(self.resolver(), self._repeats, self.linkage, is_due, pairs)
        self.save_model()
        refused = self.linkage.refused
        return self._store(replace(linkage, refused=refused), cause)

    def _store(self, linkage: Linkage, cause: str) -> Change:
        self._people, change = self.people.replaced(
            self.db, self.index, self.members, self.linkage.person, linkage, cause
        )
        self.members = self._people.members
        self.linkage = linkage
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
