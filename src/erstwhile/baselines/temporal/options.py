"""The settings of the weighted similarities, with the paper's as defaults."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Any, Literal

from erstwhile.baselines.temporal.attributes import UNITS, Attributes, check_attributes
from erstwhile.baselines.temporal.lsh import Blocks, find_blocks
from erstwhile.baselines.temporal.similarity import COMPARISONS, Comparison
from erstwhile.errors import ErstwhileError

_SUPPORTED_BY_SEX = ("family", "middle", "address")
_ALIKE, _EQUAL, _Q = 0.3, 1.0, 4
_LISTS = {
    ("given", "middle", "family"): _ALIKE,
    ("given", "middle"): _EQUAL,
    ("middle", "family"): _EQUAL,
    ("given", "family"): _EQUAL,
    ("given", "street"): _EQUAL,
    ("family", "street"): _EQUAL,
    ("given", "postcode"): _EQUAL,
    ("family", "postcode"): _EQUAL,
    ("given",): _EQUAL,
    ("family",): _EQUAL,
}


@dataclass(frozen=True)
class Options:
    """The keys of the setting `temporal`. Left alone, each uses what attributes the table has."""

    attributes: Sequence[str] | None = None
    """Roles, headers of further evidence, or `address`. By default, the paper's seven."""
    compare: Mapping[str, Comparison] = field(default_factory=dict)
    """By attribute: jaro_winkler, levenshtein, exact, number, or a function of two strings."""
    unit: str = "month"
    """Of time: day, month or year."""
    support: Mapping[str, Sequence[str]] | Literal["auto"] | None = None
    """By attribute, those that bear on its chance of change; or "auto" to select them."""
    regressor: Any = None
    """A scikit-learn regressor. By default, linear regression."""
    block_on: Sequence[Sequence[str]] | None = None
    """Lists of attributes. Records meet if their q-grams are alike in any one list."""
    q: Mapping[str, int] = field(default_factory=dict)
    """By attribute, the length of its q-grams."""
    block_similarity: float | None = None
    """The Jaccard similarity from which records are likely to share a block, in all lists.
    1 asks for equal values."""
    max_block_size: int = 200
    """A block of this many records or more is dropped."""

    def __post_init__(self) -> None:
        for name, (fits, described) in _SHAPES.items():
            value = getattr(self, name)
            if not fits(value):
                raise ErstwhileError(f"temporal.{name} must be {described}, not {value!r}.")

    @classmethod
    def of(cls, stated: Mapping[str, Any]) -> "Options":
        stated = {str(name).replace("-", "_"): value for name, value in stated.items()}
        for name in stated.keys() - _SHAPES:
            raise ErstwhileError(
                f"There is no setting temporal.{name}. Choose from {', '.join(_SHAPES)}."
            )
        return cls(**stated)

    def comparisons(self, records: Attributes) -> list[Comparison]:
        check_attributes(self.compare, records.table.columns, "among those compared")
        chosen = {"age": "number", **self.compare}
        return [chosen.get(name, "jaro_winkler") for name in records.table.columns]

    def stated_support(self, records: Attributes) -> Mapping[str, Sequence[str]]:
        if isinstance(self.support, Mapping):
            for name, supports in self.support.items():
                check_attributes([name], records.table.columns, "among those compared")
                check_attributes(supports, records.offered.columns, f"to support {name} with")
            return self.support
        return dict.fromkeys(_SUPPORTED_BY_SEX, ("sex",)) if "sex" in records.offered else {}

    def blocks(self, records: Attributes) -> Blocks:
        columns = records.offered.columns
        check_attributes(chain(self.q, *self.block_on or ()), columns, "to block on")
        lists = [(names, _ALIKE) for names in self.block_on or ()] or [
            (present, similarity)
            for names, similarity in _LISTS.items()
            if (present := [name for name in names if name in columns])
        ]
        lists = lists or [(records.table.columns, _ALIKE)]
        lists = [(names, self.block_similarity or similarity) for names, similarity in lists]
        q = {**dict.fromkeys(columns, _Q), **self.q}
        return find_blocks(records.offered, lists, q, self.max_block_size)


def _is_list(value: Any, fits: Callable[[Any], bool] = lambda item: isinstance(item, str)) -> bool:
    return isinstance(value, list | tuple) and all(map(fits, value))


def _is_table(value: Any, fits: Callable[[Any], bool]) -> bool:
    return isinstance(value, Mapping) and all(map(fits, value.values()))


_SHAPES: dict[str, tuple[Callable[[Any], bool], str]] = {
    "attributes": (lambda v: v is None or _is_list(v), 'a list such as ["given", "family"]'),
    "compare": (
        lambda v: _is_table(v, lambda each: callable(each) or each in COMPARISONS),
        f"pairs of an attribute and one of {', '.join(COMPARISONS)}",
    ),
    "unit": (lambda v: v in list(UNITS), f"one of {', '.join(UNITS)}"),
    "support": (
        lambda v: v in (None, "auto") or _is_table(v, _is_list),
        '"auto", or pairs such as {"family": ["sex"]}',
    ),
    "regressor": (
        lambda v: v is None or (hasattr(v, "predict") and not isinstance(v, type)),
        "a scikit-learn regressor such as Ridge()",
    ),
    "block_on": (
        lambda v: v is None or _is_list(v, lambda names: _is_list(names) and len(names) > 0),
        'lists such as [["given", "family"]]',
    ),
    "q": (
        lambda v: _is_table(v, lambda q: isinstance(q, int) and 0 < q < 1000),
        'pairs such as {"given": 2}',
    ),
    "block_similarity": (
        lambda v: v is None or (isinstance(v, float | int) and 0 < v <= 1),
        "above 0 and at most 1",
    ),
    "max_block_size": (lambda v: isinstance(v, int) and v > 2, "a whole number, 3 or more"),
}
PAPER = Options()
