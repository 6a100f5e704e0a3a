"""The probability of disagreement by gap and support values: Equation 5 and Algorithm 3."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
import polars as pl

from erstwhile.baselines.temporal.decay import Spans
from erstwhile.kernels import Array
from erstwhile.records.coded import number

MOST_CATEGORIES = 20


@dataclass(frozen=True)
class Support:
    """How support attributes become features."""

    levels: Mapping[str, float | Sequence[str]]
    """For a numeric attribute its mean, which stands in for a blank; else its commonest values."""

    @classmethod
    def of(cls, table: pl.DataFrame, numeric: Sequence[str]) -> "Support":
        levels: dict[str, Any] = {}
        for column in table:
            counts = column.drop_nulls().alias("value").value_counts()
            commonest = counts.sort("count", "value", descending=[True, False])["value"]
            levels[column.name] = (
                _numbers(column).mean() or 0.0
                if column.name in numeric
                else commonest[:MOST_CATEGORIES].to_list()
            )
        return cls(levels)

    def only(self, names: Sequence[str]) -> "Support":
        return Support({name: self.levels[name] for name in names})

    def examples(self) -> list[dict[str, str]]:
        """A few support values to draw: the commonest, and numbers on both sides of the mean."""
        choices = [
            [f"{levels * share:.0f}" for share in (0.5, 1, 1.5)]
            if isinstance(levels, float)
            else levels[:3]
            for levels in self.levels.values()
        ]
        return [dict(zip(self.levels, values, strict=True)) for values in product(*choices)]

    def features(self, table: pl.DataFrame) -> tuple[Array, Array]:
        """The distinct rows of features, and which of them each row of `table` has."""
        columns = [pl.zeros(len(table), eager=True)]  # so that no support is still one row
        for name, levels in self.levels.items():
            column = table.get_column(name, default=pl.Series([None] * len(table), dtype=pl.String))
            if isinstance(levels, float):
                columns.append(_numbers(column).fill_null(levels))
            else:
                columns += [column.eq_missing(level) for level in levels]
        frame = pl.DataFrame({str(c): column for c, column in enumerate(columns)})
        kind, firsts = number(frame.hash_rows().to_numpy(), np.ones(len(table), bool))
        return frame[firsts].cast(pl.Float64).to_numpy()[:, 1:], kind


@dataclass(frozen=True)
class Regression:
    support: Support
    regressor: Any
    horizon: int
    highest: float
    """The greatest probability at any gap, for any support values met in training."""

    def curves(self, table: pl.DataFrame) -> tuple[Array, Array]:
        """Probabilities at the gaps from 0 to `horizon`, and which curve each row follows."""
        features, kind = self.support.features(table)
        return _predict(self.regressor, features, self.horizon), kind


def regress(
    spans: Spans, table: pl.DataFrame, support: Support, horizon: int, regressor: Any
) -> Regression:
    """Each span gives an instance for each gap from 1, labelled 1 if it has ended in a change."""
    from sklearn.base import clone
    from sklearn.linear_model import LinearRegression
    from sklearn.utils.validation import has_fit_parameter

    features, kind = support.features(table[spans.first])
    ended = np.zeros((len(features), horizon + 1), np.int64)
    np.add.at(ended, (kind[spans.is_full], spans.length[spans.is_full]), 1)
    changed = ended.cumsum(axis=1)[:, 1:]
    copies = np.append(np.bincount(kind)[:, None] - changed, changed)
    instances = np.tile(_instances(features, np.arange(1, horizon + 1)), (2, 1))[copies > 0]
    labels, copies = np.repeat([0.0, 1.0], changed.size)[copies > 0], copies[copies > 0]
    regressor = LinearRegression() if regressor is None else clone(regressor)
    if has_fit_parameter(regressor, "sample_weight"):
        regressor.fit(instances, labels, sample_weight=copies)
    else:
        regressor.fit(instances.repeat(copies, axis=0), labels.repeat(copies))
    return Regression(support, regressor, horizon, _predict(regressor, features, horizon).max())


def select_support(spans: Spans, table: pl.DataFrame, candidates: Support) -> Support:
    """Add the attribute that best explains which spans end, for as long as the BIC falls."""
    starts, count = table[spans.first], len(spans.first)

    def criterion(names: list[str]) -> float:
        features, kind = candidates.only(names).features(starts)
        design = np.c_[np.ones(count), features[kind]]
        slopes, _, rank, _ = np.linalg.lstsq(design, spans.is_full.astype(float))
        error = np.mean((design @ slopes - spans.is_full) ** 2)
        return count * np.log(error + 1e-12) + rank * np.log(count)

    chosen: list[str] = []
    while True:
        trials = [[*chosen, name] for name in candidates.levels if name not in chosen]
        if (best := min([chosen, *trials], key=criterion)) == chosen:
            return candidates.only(chosen)
        chosen = best


def _numbers(column: pl.Series) -> pl.Series:
    numbers = column.cast(pl.Float64, strict=False)
    return numbers.set(~numbers.is_finite().fill_null(False), None)


def _instances(features: Array, gaps: Array) -> Array:
    return np.c_[np.tile(gaps, len(features)), features.repeat(len(gaps), axis=0)]


def _predict(regressor: Any, features: Array, horizon: int) -> Array:
    predicted = regressor.predict(_instances(features, np.arange(horizon + 1)))
    return np.clip(predicted.reshape(len(features), -1), 0, 1)
