"""Tell which records are the same person when years lie between them."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from erstwhile.errors import ErstwhileError
    from erstwhile.evaluation import evaluate
    from erstwhile.extraction import extract
    from erstwhile.register import Register
    from erstwhile.run.pipeline import link
    from erstwhile.run.result import Result

__all__ = ["ErstwhileError", "Register", "Result", "evaluate", "extract", "link"]

# Each name is imported on first use, so that the command starts at once.
_HOMES = {
    "ErstwhileError": "errors",
    "Register": "register",
    "Result": "run.result",
    "evaluate": "evaluation",
    "extract": "extraction",
    "link": "run.pipeline",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'erstwhile' has no attribute {name!r}")
    return getattr(import_module(f"erstwhile.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
