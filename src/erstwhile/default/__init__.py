"""The default method: `fit` a model, `resolve` records into people, and `query` those people."""

from erstwhile.default.fitting import Standing, fit, rebuild, train
from erstwhile.default.model import Learned, Model
from erstwhile.default.parameters import Parameters
from erstwhile.default.querying import query
from erstwhile.default.resolving import Previous, resolve

__all__ = [
    "Learned", "Model", "Parameters", "Previous", "Standing",
    "fit", "query", "rebuild", "resolve", "train",
]  # fmt: skip
