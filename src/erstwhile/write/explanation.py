"""Why two records were joined, or not."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from erstwhile.dataset import Dataset
from erstwhile.errors import ErstwhileError
from erstwhile.kernels import Array
from erstwhile.linkage.constraints import Constraints
from erstwhile.linkage.pairs import Pairs, joined
from erstwhile.linkage.reasons import Reasons
from erstwhile.linkage.result import Linkage
from erstwhile.records.align import Aligned
from erstwhile.records.roles import Role
from erstwhile.write.reasons import pieces
from erstwhile.write.summary import count_of

_ID_SLOTS = (Role.FATHER_ID, Role.MOTHER_ID, Role.SPOUSE_ID, Role.CHILD_ID)
_MOST_RECORDS = 300
"""Of each person, searched for one that a rule keeps from the other."""
_NEGLIGIBLE = 0.01


def explain_pair(
    aligned: Aligned,
    dataset: Dataset,
    linkage: Linkage,
    constraints: Constraints,
    ids: tuple[str, str],
) -> str:
    rows = aligned.rows_named(pl.Series([str(record_id) for record_id in ids]))
    if rows.min() < 0 or str(ids[0]) == str(ids[1]):
        unknown = f"No record has the id {ids[int(rows.argmin())]!r}"
        problem = unknown if rows.min() < 0 else "That is one record"
        raise ErstwhileError(f"{problem}: name two, by ids such as {aligned.first_id()!r}.")
    ends = dataset.of_row[rows].astype(np.int32)
    pair = Pairs(*ends[:, None]).in_order()
    assert linkage.reasons
    reasons = linkage.reasons(pair)
    shown = aligned.text.drop(_ID_SLOTS, strict=False)[rows]
    lines = [
        f"{name}: {', '.join(filter(None, row))}"
        for name, row in zip(ids, shown.rows(), strict=True)
    ]
    if reasons.sizes is not None and reasons.sizes.max() > 1:
        one, other = (count_of(size, "record") for size in reasons.sizes[0, np.argsort(ends)])
        lines.append(f"Weighed as whole people: {one} with {ids[0]}, and {other} with {ids[1]}.")
    lines += [
        "",
        *(f"{what:<20}{how:<22}{weight:+7.2f}" for what, how, weight in pieces(reasons, 0)),
    ]
    total = reasons.weight.sum()
    lines.append(f"{'total':<42}{total:+7.2f}, against a threshold of {reasons.threshold:.2f}")

    def name(record: int) -> str:
        is_asked = ends == record
        return str(
            ids[is_asked.argmax()]
            if is_asked.any()
            else aligned.record_ids[int(dataset.records.rows[record])]
        )

    return "\n".join([*lines, *_Case(dataset, linkage, constraints, pair, name).verdict(reasons)])


@dataclass(frozen=True)
class _Case:
    dataset: Dataset
    linkage: Linkage
    constraints: Constraints
    pair: Pairs
    name: Callable[[int], str]

    def verdict(self, reasons: Reasons) -> Iterator[str]:
        (a,), (b,) = self.pair
        flags, is_joined = self.dataset.flags, self.linkage.person[a] == self.linkage.person[b]
        flag = flags.names(self.pair)[0] if flags else ""
        if flag:
            yield f"Red flag: {flag}." + " A decision overrides it." * bool(is_joined)
        elif flags and (conflict := flags.outweighed(self.pair)[0]):
            yield f"The serial number outweighs a conflict: {conflict}."
        cause = ""
        if a == b:
            cause = ": the two rows say the same"
        elif not flag and is_joined != (reasons.weight.sum() >= reasons.threshold):
            cause = f": {self._why_joined() if is_joined else self._why_apart()}"
        yield f"They are {'one person' if is_joined else 'two people'}{cause}."

    def _why_joined(self) -> str:
        (a,), (b,) = self.pair
        together, members = self.constraints.together, self._members(a)
        for bound in members[together[members] != members][:1]:
            return f"a decision joins {self.name(together[bound])} and {self.name(bound)}"
        others = [self.name(own) for own in members if own not in (a, b)]
        if others:
            return f"they are joined through {', '.join(others[:3])}" + " and others" * (
                len(others) > 3
            )
        return "a threshold under one half lets them join"

    def _why_apart(self) -> str:
        (a,), (b,) = self.pair
        across = np.meshgrid(self._members(a), self._members(b))
        pairs = joined([self.pair, Pairs(*(own.ravel() for own in across)).in_order()])
        flags, is_exclusive = self.dataset.flags, self.constraints.are_exclusive(pairs)
        rules = {
            "a decision keeps {} and {} apart": self.constraints.forbid(pairs) & ~is_exclusive,
            "--one-per-source keeps {} and {} apart": is_exclusive,
        }
        for words, applies in rules.items():
            for i in np.flatnonzero(applies)[:1]:
                return words.format(self.name(pairs.earlier[i]), self.name(pairs.later[i]))
        for i, flag in enumerate(flags.names(pairs) if flags else ()):
            if flag:
                one, other = self.name(pairs.earlier[i]), self.name(pairs.later[i])
                return f"a red flag, {flag}, keeps {one} and {other} apart"
        return self._rival()

    def _rival(self) -> str:
        """The likeliest claim that a third person has on either of the two."""
        person, pairs, score = self.linkage.person, self.linkage.pairs, self.linkage.pair_score
        ours = np.isin(person, person[np.concatenate(self.pair)])
        first, second = ours[pairs.earlier], ours[pairs.later]
        is_between = first & second & (person[pairs.earlier] != person[pairs.later])
        claims = np.flatnonzero((first != second) & (score > _NEGLIGIBLE))
        if len(claims):
            i = claims[score[claims].argmax()]
            own, rival = (pairs.earlier[i], pairs.later[i])[:: 1 if first[i] else -1]
            claim = f"{self.name(rival)} is a rival for {self.name(own)}"
            return f"{claim}, with a score of {score[i]:.2f}"
        if is_between.any():
            return (
                f"with all other ways to divide them, their score is {score[is_between].max():.2f}"
            )
        return "they share too little for the search to have compared them"

    def _members(self, record: int) -> Array:
        person = self.linkage.person
        return np.flatnonzero(person == person[record])[:_MOST_RECORDS].astype(np.int32)
