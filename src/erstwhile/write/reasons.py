"""Why two records were joined or not: for one pair in full, and as a sheet for review."""

import numpy as np
import polars as pl

from erstwhile.candidates.pairs import Pairs, distinct_pairs
from erstwhile.errors import ErstwhileError
from erstwhile.kernels import Array
from erstwhile.methods.reasons import Reasons
from erstwhile.records.align import Aligned
from erstwhile.records.encode import Records
from erstwhile.records.roles import Role
from erstwhile.resolve.confidence import Linkage
from erstwhile.resolve.flags import RedFlags

_WORTH_REVIEW = 0.05
_SIDE_BY_SIDE = (
    Role.NAME, Role.GIVEN, Role.FAMILY, Role.BIRTH_DATE, Role.DEATH_DATE,
    Role.FATHER, Role.MOTHER, Role.SPOUSE,
)  # fmt: skip


def field_label(name: str) -> str:
    labels = {
        "given": "given name",
        "middle": "middle name",
        "further": "further names",
        "family": "family name",
    }
    return labels.get(name, name.rpartition(":")[2].replace("_", " "))


def explain_pair(
    aligned: Aligned,
    records: Records,
    linkage: Linkage,
    flags: RedFlags | None,
    ids: tuple[str, str],
) -> str:
    record_ids = aligned.record_ids.gather(records.rows)
    ends = [record_ids.index_of(str(record_id)) for record_id in ids]
    if None in ends or ends[0] == ends[1]:
        problem = (
            f"No record has the id {ids[ends.index(None)]!r}"
            if None in ends
            else "That is one record"
        )
        raise ErstwhileError(f"{problem}: name two, by ids such as {aligned.record_ids[0]!r}.")
    pair = Pairs(*np.sort(np.array(ends, np.int32))[:, None])
    reasons = linkage.reasons(pair)
    lines = [
        f"{record_ids[end]}: {', '.join(filter(None, aligned.text.drop(_ID_SLOTS, strict=False).row(int(records.rows[end]))))}"
        for end in np.array(ends).tolist()
    ]
    lines += [
        "",
        *(
            f"{label:<20}{agreement:<22}{weight:+7.2f}"
            for label, agreement, weight in _pieces(reasons, 0)
        ),
    ]
    lines.append(
        f"{'total':<42}{reasons.weight.sum():+7.2f}, against a threshold of {reasons.threshold:.2f}"
    )
    is_joined = linkage.person[ends[0]] == linkage.person[ends[1]]
    flag = flags.names(pair)[0] if flags else ""
    if flag:
        lines.append(f"Red flag: {flag}." + " A decision overrides it." * bool(is_joined))
    elif flags and (conflict := flags.outweighed(pair)[0]):
        lines.append(f"The serial number outweighs a conflict: {conflict}.")
    verdict = "one person" if is_joined else "two people"
    is_expected = is_joined == (reasons.weight.sum() >= reasons.threshold) or flag
    cause = "" if is_expected else ", given their other records, their rivals and any decisions"
    return "\n".join([*lines, f"They are {verdict}{cause}."])


_ID_SLOTS = (Role.FATHER_ID, Role.MOTHER_ID, Role.SPOUSE_ID, Role.CHILD_ID)


def _pieces(reasons: Reasons, i: int) -> list[tuple[str, str, float]]:
    pieces = zip(reasons.evidence, reasons.agreement[i], reasons.weight[i].tolist(), strict=True)
    return [
        (field_label(name), str(agreement), weight)
        for name, agreement, weight in pieces
        if agreement
    ]


def certain_people(linkage: Linkage) -> Array:
    """The people, with each record that is less than near certain left alone."""
    alone = np.arange(len(linkage.person)) + len(linkage.person)
    return np.where(linkage.score >= linkage.certain, linkage.person, alone)


def review_sheet(
    aligned: Aligned, records: Records, linkage: Linkage, flags: RedFlags | None
) -> pl.DataFrame:
    """The possible matches that are not near certain, with a column for the user's decision."""
    merged, found = certain_people(linkage), linkage.pairs
    is_joined = linkage.person[found.earlier] == linkage.person[found.later]
    is_open = merged[found.earlier] != merged[found.later]
    is_open &= is_joined | (linkage.pair_score >= _WORTH_REVIEW)
    refused = linkage.refused or found.where(slice(0))
    pairs = Pairs(*(np.append(*ends) for ends in zip(found.where(is_open), refused, strict=True)))
    score = np.append(linkage.pair_score[is_open], np.zeros(len(refused.later)))
    reasons = linkage.reasons(pairs)
    left, right = (records.rows[ends] for ends in pairs)
    sheet = {
        "left_id": aligned.record_ids.gather(left),
        "right_id": aligned.record_ids.gather(right),
        "decision": pl.Series([None] * len(score), dtype=pl.String),
        "score": score.round(3),
        "red_flag": pl.Series(
            flags.names(pairs).tolist() if flags else [""] * len(score), dtype=pl.String
        ).replace("", None),
    }
    for slot in (slot for slot in _SIDE_BY_SIDE if slot in aligned.text.columns):
        sheet |= {
            f"left_{slot}": aligned.text[slot].gather(left),
            f"right_{slot}": aligned.text[slot].gather(right),
        }
    sheet["reasons"] = pl.Series(
        [
            "; ".join(
                f"{label} {agreement} {weight:+.1f}"
                for label, agreement, weight in _pieces(reasons, i)
            )
            for i in range(len(score))
        ],
        dtype=pl.String,
    )
    return pl.DataFrame(sheet).sort("score", descending=True, maintain_order=True)
