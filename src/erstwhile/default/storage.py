"""A model as readable JSON. Each release must open every earlier version of the format."""

import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from erstwhile.default.parameters import (
    CONTEXTS,
    PAIRINGS,
    STATES,
    SUPPORTS,
    FieldParameters,
    Parameters,
    prior_field,
)
from erstwhile.errors import ErstwhileError
from erstwhile.kernels import Array
from erstwhile.records.fields import Kind

_FORMAT, _VERSION = "erstwhile default model", 2
_Axes = Sequence[Sequence[str]]


def _arrays(field: FieldParameters) -> dict[str, tuple[str, _Axes, float]]:
    """For each array: its name in JSON, the labels of its axes, and its greatest value."""
    return {
        "error": ("error_odds", (PAIRINGS, CONTEXTS), 1e9),
        "drift": ("yearly_odds", (CONTEXTS,), 1e9),
        "support": ("odds_factor", (SUPPORTS,), 1e9),
        "shared": ("shared_by_relatives", (STATES,), 1),
        "m": ("levels_when_unchanged", (PAIRINGS, STATES, field.level_names), 1),
    }


def save_model(model: Parameters, path: Path) -> None:
    path.write_text(json.dumps(as_document(model), indent=1) + "\n", encoding="utf-8")


def as_document(model: Parameters) -> dict[str, Any]:
    return {"format": _FORMAT, "version": _VERSION, "fields": [*map(_to_json, model)]}


def from_document(document: dict[str, Any]) -> Parameters:
    fields = document["fields"]
    return [*map(_from_json, map(_from_format_1, fields) if document["version"] == 1 else fields)]


def _to_json(field: FieldParameters) -> dict[str, Any]:
    def labelled(numbers: Array, axes: _Axes) -> Any:
        if not axes:
            return float(numbers)
        return {label: labelled(numbers[i], axes[1:]) for i, label in enumerate(axes[0])}

    arrays = _arrays(field).items()
    return {
        "name": field.name,
        "kind": field.kind,
        "links": field.links,
        "memory": field.memory,
        "follows": field.follows,
        "parents": dict(field.parents),
        **{key: labelled(getattr(field, name), axes) for name, (key, axes, _) in arrays},
    }


def load_model(path: Path) -> Parameters:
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


def _from_json(stored: dict[str, Any]) -> FieldParameters:
    def numbers(labelled: Any, axes: _Axes, most: float) -> Any:
        if axes:
            return [numbers(labelled[label], axes[1:], most) for label in axes[0]]
        if not 0 <= labelled <= most:
            raise ValueError(labelled)
        return float(labelled)

    field = prior_field(
        str(stored["name"]), Kind(stored["kind"]), stored["follows"] and str(stored["follows"])
    )
    for name, (key, axes, most) in _arrays(field).items():
        getattr(field, name)[..., : len(axes[-1])] = numbers(stored[key], axes, most)
    return replace(
        field,
        parents={str(name): numbers(own, (), 1e9) for name, own in stored["parents"].items()},
        memory=numbers(stored["memory"], (), 1),
        links=float(stored["links"]),
        is_frozen=True,
    )


def _from_format_1(stored: dict[str, Any]) -> dict[str, Any]:
    """Format 1 gave change as a hazard, and had one kind of noise for all pairs of sources."""
    growth = {context: np.exp(min(own, 7)) for context, own in stored["error_hazard"].items()}
    return stored | {
        "error_odds": {kind: {c: own - 1 for c, own in growth.items()} for kind in PAIRINGS},
        "yearly_odds": {c: own * growth[c] for c, own in stored["yearly_hazard"].items()},
        "odds_factor": stored["hazard_factor"],
        "levels_when_unchanged": dict.fromkeys(PAIRINGS, stored["levels_when_unchanged"]),
    }
