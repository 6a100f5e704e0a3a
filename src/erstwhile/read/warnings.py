"""Word the warnings about a file's lines or rows."""

import polars as pl

_SPELT_OUT = 10


def warnings_at(name: str, places: pl.DataFrame, fault: str, unit: str = "line") -> list[str]:
    """One for each of the first `places`: a number, then the values that fill in `fault`."""
    warnings = [
        f"{name}, {unit} {number} {fault.format(*details)}."
        for number, *details in places.head(_SPELT_OUT).iter_rows()
    ]
    if places.height > _SPELT_OUT:
        warnings[-1] += f" There are {places.height - _SPELT_OUT:,} more such {unit}s."
    return warnings
