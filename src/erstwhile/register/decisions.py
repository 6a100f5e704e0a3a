"""A user's decisions, which are kept consistent with each other."""

from collections import defaultdict, deque

import numpy as np

from erstwhile.errors import ErstwhileError
from erstwhile.register.state import State
from erstwhile.register.store import Database, now, one


def decide(state: State, left_id: str, right_id: str, same: bool, sample: int | None = None) -> str:
    """`sample` is the seed of the random sample that offered the pair."""
    a, b = (record_number(state.db, own) for own in (left_id, right_id))
    if not Decided(state.db).add(a, b, same, sample):
        return "That was already decided."
    return _reconsider(state, a, b, "decide")


def undo(state: State, left_id: str, right_id: str) -> str:
    a, b = sorted(record_number(state.db, own) for own in (left_id, right_id))
    if not state.db.execute("DELETE FROM decisions WHERE low = ? AND high = ?", (a, b)).rowcount:
        raise ErstwhileError(f"There is no decision on {left_id!r} and {right_id!r} to undo.")
    return _reconsider(state, a, b, "undo")


def _reconsider(state: State, a: int, b: int, cause: str) -> str:
    change = state.reconsider(np.array([[a, b]]), cause)
    query = "SELECT DISTINCT person_id FROM members WHERE record IN (?, ?)"
    ids = [own for (own,) in state.db.execute(query, (a, b))]
    verdict = "one person" if len(ids) == 1 else "two people"
    return f"They are {verdict}: {' and '.join(ids)}.{change.logged()}"


def record_number(db: Database, record_id: str) -> int:
    number = one(db, "SELECT record FROM records WHERE record_id = ?", record_id)
    if number is None:
        example = one(db, "SELECT record_id FROM records")
        raise ErstwhileError(
            f"No record has the id {record_id!r}: use those of the export, such as {example!r}."
        )
    return int(number)


class Decided:
    """The decisions in a register, to which more can be added."""

    def __init__(self, db: Database) -> None:
        self.db = db
        self.ties: dict[bool, dict[int, list[int]]] = {
            True: defaultdict(list),
            False: defaultdict(list),
        }
        for a, b, same in db.execute("SELECT low, high, same FROM decisions ORDER BY decision"):
            self._tie(a, b, bool(same))

    def add(self, a: int, b: int, same: bool, sample: int | None = None) -> bool:
        """Whether the decision is new. One that contradicts others is refused."""
        if a == b:
            raise ErstwhileError("That is one record: name two.")
        from_a = self._chains(a)
        if not same and b in from_a:
            raise self._contradiction(self._steps(from_a, b))
        from_b = self._chains(b) if same else {}
        apart = ((x, y) for x in from_a for y in self.ties[False][x] if y in from_b)
        for x, y in apart:
            raise self._contradiction(
                [(x, y, False), *self._steps(from_a, x), *self._steps(from_b, y)]
            )
        if b in self.ties[same][a]:
            return False
        self.db.execute(
            "INSERT INTO decisions VALUES (NULL, ?, ?, ?, ?, ?)",
            (min(a, b), max(a, b), same, now(), sample),
        )
        self._tie(a, b, same)
        return True

    def _tie(self, a: int, b: int, same: bool) -> None:
        self.ties[same][a].append(b)
        self.ties[same][b].append(a)

    def _chains(self, start: int) -> dict[int, int]:
        """Each record that is decided to be the same, and the one through which it is reached."""
        through, waiting = {start: start}, deque([start])
        while waiting:
            record = waiting.popleft()
            new = [other for other in self.ties[True][record] if other not in through]
            through |= dict.fromkeys(new, record)
            waiting += new
        return through

    def _steps(self, through: dict[int, int], end: int) -> list[tuple[int, int, bool]]:
        steps = []
        while through[end] != end:
            steps.append((through[end], end, True))
            end = through[end]
        return steps[::-1]

    def _contradiction(self, decisions: list[tuple[int, int, bool]]) -> ErstwhileError:
        def name(record: int) -> str:
            return repr(one(self.db, "SELECT record_id FROM records WHERE record = ?", record))

        said = ", and that ".join(
            f"{name(a)} and {name(b)} are {'the same' if same else 'different'}"
            for a, b, same in decisions
        )
        which = "that" if len(decisions) == 1 else "one of those"
        return ErstwhileError(f"This contradicts the decision that {said}. Undo {which} first.")
