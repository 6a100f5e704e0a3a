"""One HTML page on a linkage, which needs no network."""

from collections.abc import Mapping
from importlib.resources import files
from typing import Any

from jinja2 import Environment, StrictUndefined


def render(content: Mapping[str, Any]) -> str:
    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    page = files(__name__).joinpath("page.html").read_text(encoding="utf-8")
    return environment.from_string(page).render(content)
