"""Line charts and scatter plots, as SVG that needs nothing else."""

from collections.abc import Iterator, Mapping
from html import escape
from itertools import cycle

import numpy as np

from erstwhile.kernels import Array

_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
_LEFT, _TOP, _SIDE, _LINE = 64, 40, 400, 18


def chart(
    title: str,
    axes: tuple[str, str],
    ends: tuple[float, float],
    lines: Mapping[str, tuple[Array, Array]],
    dots: Mapping[str, tuple[Array, Array]],
) -> str:
    """Named series of x and y, on axes that run from 0 to at least `ends`."""
    x_ticks, y_ticks = map(_ticks, ends)
    right, bottom = _LEFT + _SIDE, _TOP + _SIDE
    parts = [_text(_LEFT, 24, title, 'font-size="15" font-weight="bold"')]
    for tick, x in zip(x_ticks, np.linspace(_LEFT, right, len(x_ticks)), strict=True):
        parts.append(f'<path d="M{x:g} {_TOP}V{bottom}" stroke="#ddd"/>')
        parts.append(_text(x, bottom + _LINE, f"{tick:g}", 'text-anchor="middle"'))
    for tick, y in zip(y_ticks, np.linspace(bottom, _TOP, len(y_ticks)), strict=True):
        parts.append(f'<path d="M{_LEFT} {y:g}H{right}" stroke="#ddd"/>')
        parts.append(_text(_LEFT - 6, y + 4, f"{tick:g}", 'text-anchor="end"'))
    parts.append(_text(_LEFT + _SIDE / 2, bottom + 40, axes[0], 'text-anchor="middle"'))
    parts.append(
        _text(-_TOP - _SIDE / 2, 18, axes[1], 'text-anchor="middle" transform="rotate(-90)"')
    )
    series = {**dots, **lines}
    for at, ((name, (x, y)), colour) in enumerate(zip(series.items(), cycle(_COLOURS))):
        points = np.c_[_LEFT + _SIDE * x / x_ticks[-1], bottom - _SIDE * y / y_ticks[-1]]
        parts += _series(points, colour, name in dots)
        parts.append(_text(right + 16, _TOP + 12 + _LINE * at, f"■ {name}", f'fill="{colour}"'))
    width = right + 48 + 7 * max(map(len, series))
    height = max(bottom + 56, _TOP + _LINE * (len(series) + 1))
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" role="img" '
        f'viewBox="0 0 {width} {height}" font-family="sans-serif" font-size="12">'
        f'<title>{escape(title)}</title><rect width="100%" height="100%" fill="#fff"/>\n'
        + "\n".join(parts)
        + "\n</svg>\n"
    )


def _series(points: Array, colour: str, as_dots: bool) -> Iterator[str]:
    if as_dots:  # one for each pixel, however many points fall on it
        for x, y in np.unique(points.round(), axis=0):
            yield f'<circle cx="{x:g}" cy="{y:g}" r="1.5" fill="{colour}" opacity="0.5"/>'
    else:
        path = " ".join(f"{x:.1f},{y:.1f}" for x, y in points)
        yield f'<polyline points="{path}" fill="none" stroke="{colour}" stroke-width="2"/>'


def _ticks(end: float) -> Array:
    steps = 10 ** np.floor(np.log10(end)) * np.array([0.2, 0.5, 1, 2])
    step = steps[np.argmax(end / steps <= 7)]
    return step * np.arange(np.ceil(end / step - 1e-9) + 1)


def _text(x: float, y: float, words: str, style: str) -> str:
    printable = "".join(filter(str.isprintable, words))
    return f'<text x="{x:g}" y="{y:g}" {style}>{escape(printable)}</text>'
