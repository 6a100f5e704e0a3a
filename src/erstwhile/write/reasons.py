"""Why two records were joined, or not."""

import numpy as np
import polars as pl

from erstwhile.errors import ErstwhileError
from erstwhile.linkage.flags import RedFlags
from erstwhile.linkage.pairs import Pairs
from erstwhile.linkage.reasons import Reasons
from erstwhile.linkage.result import Linkage
from erstwhile.records.align import Aligned
from erstwhile.records.encode import Records
from erstwhile.records.roles import Role
from erstwhile.write.summary import field_label

_ID_SLOTS = (Role.FATHER_ID, Role.MOTHER_ID, Role.SPOUSE_ID, Role.CHILD_ID)


def explain_pair(
    aligned: Aligned,
    records: Records,
    linkage: Linkage,
    flags: RedFlags | None,
    ids: tuple[str, str],
) -> str:
    rows = aligned.rows_named(pl.Series([str(record_id) for record_id in ids]))
    if rows.min() < 0 or str(ids[0]) == str(ids[1]):
        unknown = f"No record has the id {ids[int(rows.argmin())]!r}"
        problem = unknown if rows.min() < 0 else "That is one record"
        raise ErstwhileError(f"{problem}: name two, by ids such as {aligned.first_id()!r}.")
    if rows[0] == rows[1]:
        return "They are one person: one row, unchanged from snapshot to snapshot."
    ends = records.of_row()[rows]
    pair = Pairs(*np.sort(np.array(ends, np.int32))[:, None])
    assert linkage.reasons
    reasons = linkage.reasons(pair)
    shown = aligned.text.drop(_ID_SLOTS, strict=False)[records.rows[np.array(ends)]]
    lines = [
        f"{name}: {', '.join(filter(None, row))}"
        for name, row in zip(ids, shown.rows(), strict=True)
    ]
    lines += [
        "",
        *(f"{what:<20}{how:<22}{weight:+7.2f}" for what, how, weight in pieces(reasons, 0)),
    ]
    total = reasons.weight.sum()
    lines.append(f"{'total':<42}{total:+7.2f}, against a threshold of {reasons.threshold:.2f}")
    is_joined = linkage.person[ends[0]] == linkage.person[ends[1]]
    flag = flags.names(pair)[0] if flags else ""
    if flag:
        lines.append(f"Red flag: {flag}." + " A decision overrides it." * bool(is_joined))
    elif flags and (conflict := flags.outweighed(pair)[0]):
        lines.append(f"The serial number outweighs a conflict: {conflict}.")
    verdict = "one person" if is_joined else "two people"
    is_expected = is_joined == (total >= reasons.threshold) or flag
    cause = "" if is_expected else ", given their other records, their rivals and any decisions"
    return "\n".join([*lines, f"They are {verdict}{cause}."])


def pieces(reasons: Reasons, i: int) -> list[tuple[str, str, float]]:
    found = zip(reasons.evidence, reasons.agreement[i], reasons.weight[i].tolist(), strict=True)
    return [
        (field_label(name), str(agreement), weight)
        for name, agreement, weight in found
        if agreement
    ]
