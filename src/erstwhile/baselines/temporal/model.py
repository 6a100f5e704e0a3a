"""What the three temporal methods learn from labelled records."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import polars as pl

from erstwhile.baselines.temporal.attributes import Attributes
from erstwhile.baselines.temporal.decay import agreement_decay, disagreement_decay, measure_spans
from erstwhile.baselines.temporal.options import PAPER, Options
from erstwhile.baselines.temporal.regression import (
    MOST_CATEGORIES,
    Regression,
    Support,
    regress,
    select_support,
)
from erstwhile.errors import ErstwhileError
from erstwhile.kernels import Array
from erstwhile.records.coded import Coded

METHODS = ("none", "decay", "disprob", "mixed")


@dataclass(frozen=True)
class Curves:
    """Of one attribute. Arrays have an entry for each gap from 0 to the model's horizon."""

    disagreement: Array
    agreement: Array
    regression: Regression

    def discounts(self, method: str, table: pl.DataFrame) -> tuple[Array, Array, Array]:
        """What equal and unequal values take off a weight of 1, and each record's row of these."""
        if method == "decay":
            return self.agreement[None], self.disagreement[None], np.zeros(len(table), np.int32)
        probability, row = self.regression.curves(table)
        if method == "disprob":
            return probability, probability, row
        normalised = np.minimum(probability / (self.regression.highest or 1), 1)
        return np.broadcast_to(self.agreement, probability.shape), normalised, row


@dataclass(frozen=True)
class Model:
    curves: Mapping[str, Curves]
    unit: str
    horizon: int
    """The longest span that the training dates allow. Longer gaps count as this one."""


def train(records: Attributes, options: Options = PAPER) -> Model:
    """Learn the decays and the regression of each attribute from records with labels."""
    table, person, time = records.offered, records.labels(), records.times(options.unit)
    if time.max() < 1:
        raise ErstwhileError(
            f"The training records need dates in more than one {options.unit}: "
            "give them dates, or choose a shorter unit of time."
        )
    horizon, stated = int(time.max()) + 1, options.stated_support(records)
    comparisons = zip(records.table.columns, options.comparisons(records), strict=True)
    numeric = [name for name, comparison in comparisons if comparison == "number"]
    numeric.append("age")
    support = Support.of(table, numeric)
    plain = [c.name for c in table if c.name in numeric or c.n_unique() <= MOST_CATEGORIES]
    curves = {}
    for name in records.table.columns:
        value = Coded.of(table[name]).index
        spans = measure_spans(person, time, value)
        if not len(spans.first):
            continue
        if options.support == "auto":
            chosen = select_support(spans, table, support.only([n for n in plain if n != name]))
        else:
            chosen = support.only(stated.get(name, ()))
        curves[name] = Curves(
            disagreement_decay(spans, horizon),
            agreement_decay(person, time, value, horizon),
            regress(spans, table, chosen, horizon, options.regressor),
        )
    return Model(curves, options.unit, horizon)
