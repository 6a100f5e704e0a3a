"""The default method's log odds for pairs of records, field by field."""

import numpy as np

from erstwhile.compare import levels
from erstwhile.default import score
from erstwhile.default.expect import Steps, observe_steps, step_odds
from erstwhile.default.model import Model
from erstwhile.default.score import Scorer
from erstwhile.default.survivors import Viewer
from erstwhile.kernels import Array, kernel
from erstwhile.linkage.pairs import Pairs
from erstwhile.linkage.reasons import Reasons


def give_reasons(view: Viewer, model: Model, threshold: float, pairs: Pairs) -> Reasons:
    data, scorer, pairs = view(pairs)
    steps = observe_steps(data, scorer, pairs, np.full(len(data.cells), -1, np.int32))
    odds = np.ones((len(pairs.later), len(model.fields) + 2))
    _factors(scorer, steps, odds)
    odds[:, -1] = 1 / (1 + step_odds(scorer, steps)[:, 1:].sum(axis=1))
    words = [
        levels.in_words(field.level_names)[steps.evidence["level"][:, f]]
        for f, field in enumerate(model.fields)
    ]
    words += [np.full(len(odds), note) for note in ("before any evidence", "might be kin")]
    evidence = [*(field.name for field in model.fields), "prior odds", "kinship"]
    return Reasons(
        evidence, np.stack(words, axis=1), np.log(odds), float(np.log(threshold / (1 - threshold)))
    )


@kernel
def _factors(scorer: Scorer, steps: Steps, odds: Array) -> None:
    for i in range(len(odds)):
        last, record, evidence = steps.last[i], steps.record[i], steps.evidence[i]
        change = scorer.change[score.situation(scorer, last, record)]
        for f in range(len(evidence)):
            if evidence[f].level != levels.UNKNOWN:
                changes = change[f, evidence[f].context]
                odds[i, f] = (1 - changes) * score.kept_odds(scorer, evidence, f) + changes
        odds[i, len(evidence)] = score.prior_odds(scorer, last, record)
