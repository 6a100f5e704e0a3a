"""A model as readable JSON. Each release must open every earlier version of the format."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from erstwhile.default.model import AGES, PARENT_STATES, FieldModel, Model, prior_field
from erstwhile.errors import ErstwhileError
from erstwhile.kernels import Array
from erstwhile.records.encode import SEXES
from erstwhile.records.fields import Kind

_FORMAT, _VERSION = "erstwhile default model", 1
_CONTEXTS = [f"{state}, {seen}" for seen in ("seen once", "seen more") for state in PARENT_STATES]
_SUPPORTS = [f"{sex}, {age}" for sex in SEXES for age in AGES]
# The JSON name of each vector of a field, and the labels of its entries.
_VECTORS = {
    "error": ("error_hazard", _CONTEXTS),
    "drift": ("yearly_hazard", _CONTEXTS),
    "support": ("hazard_factor", _SUPPORTS),
    "kin": ("shared_by_relatives", list(PARENT_STATES)),
}


def save_model(model: Model, path: Path) -> None:
    path.write_text(json.dumps(as_document(model), indent=1) + "\n", encoding="utf-8")


def as_document(model: Model) -> dict[str, Any]:
    return {"format": _FORMAT, "version": _VERSION, "fields": [*map(_to_json, model.fields)]}


def from_document(document: dict[str, Any]) -> Model:
    return Model([_from_json(field) for field in document["fields"]])


def _to_json(field: FieldModel) -> dict[str, Any]:
    def labelled(labels: Any, numbers: Array) -> dict[str, float]:
        return dict(zip(labels, numbers.tolist(), strict=False))

    return {
        "name": field.name,
        "kind": field.kind,
        "links": field.links,
        "memory": field.memory,
        "follows": field.follows,
        "parents": dict(zip(field.parents, field.strengths, strict=True)),
        **{key: labelled(labels, getattr(field, name)) for name, (key, labels) in _VECTORS.items()},
        "levels_when_unchanged": {
            state: labelled(field.level_names, slips)
            for state, slips in zip(PARENT_STATES, field.slips, strict=True)
        },
    }


def load_model(path: Path) -> Model:
    try:
        document = json.loads(path.read_text(encoding="utf-8-sig"))
        if document["format"] != _FORMAT:
            raise ValueError(document["format"])
        if document["version"] > _VERSION:
            raise ErstwhileError(f"{path} was saved by a newer erstwhile: upgrade to use it.")
        return from_document(document)
    except OSError as error:
        raise ErstwhileError(f"Cannot read {path}: {error.strerror}.") from error
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise ErstwhileError(
            f"{path} is not a model, or is damaged: save one with --save-model."
        ) from error


def _from_json(stored: dict[str, Any]) -> FieldModel:
    def numbers(labels: Any, labelled: dict[str, float], most: float = 1e9) -> Array:
        vector = np.array([labelled[label] for label in labels], np.float64)
        if not ((vector >= 0) & (vector <= most)).all():
            raise ValueError(labelled)
        return vector

    field = prior_field(
        str(stored["name"]), Kind(stored["kind"]), stored["follows"] and str(stored["follows"])
    )
    field.parents, field.links, field.is_frozen = (
        list(stored["parents"]),
        float(stored["links"]),
        True,
    )
    field.memory = float(numbers(["memory"], stored, 1)[0])
    field.strengths = numbers(field.parents, stored["parents"]).tolist()
    for name, (key, labels) in _VECTORS.items():
        setattr(field, name, numbers(labels, stored[key]))
    for state, slips in zip(PARENT_STATES, field.slips, strict=True):
        slips[: len(field.level_names)] = numbers(
            field.level_names, stored["levels_when_unchanged"][state], 1
        )
    return field
