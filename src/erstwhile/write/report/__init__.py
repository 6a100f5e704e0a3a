"""One HTML page on a linkage, which needs no network."""

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined


def templates(*packages: str) -> Environment:
    """Those beside this file, after any in `packages`. All values in them are escaped."""
    return Environment(
        loader=ChoiceLoader([PackageLoader(package, "") for package in (*packages, __name__)]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
