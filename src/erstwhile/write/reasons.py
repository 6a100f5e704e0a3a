"""A pair's evidence, piece by piece."""

from erstwhile.linkage.reasons import Reasons
from erstwhile.write.summary import field_label


def pieces(reasons: Reasons, i: int) -> list[tuple[str, str, float]]:
    found = zip(reasons.evidence, reasons.agreement[i], reasons.weight[i].tolist(), strict=True)
    return [
        (field_label(name), str(agreement), weight)
        for name, agreement, weight in found
        if agreement
    ]
