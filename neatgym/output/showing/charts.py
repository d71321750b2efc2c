"""Charts as standalone SVG. Importing a plotting library would take longer than a short run does."""

import html
import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

# The Okabe-Ito colours, which stay apart for colour-blind readers.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#444444")
_VIRIDIS = ((68, 1, 84), (59, 82, 139), (33, 145, 140), (94, 201, 98), (253, 231, 37))
_DASHES = ("none", "7 3", "2 3")
_WIDTH, _PLOT_HEIGHT = 640, 260
_LEFT, _RIGHT = 72, 24
_LINE_HEIGHT, _LETTER_WIDTH, _KEY_WIDTH = 18, 7, 26
_STRIP_HEIGHT = 52
_MOST_POINTS = 600
_LARGEST = 1e300
"""Values are clipped to this, so that the span of an axis is finite."""


@dataclass(frozen=True)
class Series:
    """A line, with a band around it if `low` and `high` are given. Points that aren't finite are left out."""

    label: str
    x: ArrayLike
    y: ArrayLike
    low: ArrayLike | None = None
    high: ArrayLike | None = None
    joined: bool = True
    """Whether the points make a line, or are drawn as dots."""


def escaped(text: object) -> str:
    """Safe within SVG and HTML, in attributes too. XML has no way to write most control characters."""
    return html.escape("".join(letter if letter.isprintable() else " " for letter in str(text)))


def svg(width: float, height: float, name: str, parts: list[str]) -> str:
    """A picture on white, with `name` for screen readers."""
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width:.0f} {height:.0f}" '
        f'width="{width:.0f}" height="{height:.0f}" role="img" aria-label="{escaped(name)}" '
        'font-family="sans-serif" font-size="12" fill="#222">\n'
        '<rect width="100%" height="100%" fill="#fff"/>\n' + "\n".join(parts) + "\n</svg>\n"
    )


def text(x: float, y: float, words: object, anchor: str = "middle", style: str = "") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}" {style}>{escaped(words)}</text>'


def line_chart(series: list[Series], x_label: str, y_label: str, title: str = "") -> str:
    """Draw each `Series` on shared axes, with a legend."""
    tables = [_points(one) for one in series]
    every = np.hstack([np.empty((4, 0)), *tables])
    top = 40 if title else 16
    bottom, right = top + _PLOT_HEIGHT, _WIDTH - _RIGHT
    across, up = _Axis(every[0], _LEFT, right), _Axis(every[1:], bottom, top)
    parts = [text(_WIDTH / 2, 22, title, style='font-size="15" font-weight="bold"')] if title else []
    parts += _frame(across, up, top, x_label, y_label)
    # Backwards, so that the first series lies on top.
    for number, (one, table) in reversed(list(enumerate(zip(series, tables, strict=True)))):
        parts += _marks(across.place(table[0]), up.place(table[1:]), number, one)
    legend, end = _legend(series, bottom + 60)
    return svg(_WIDTH, end + 12, title or f"{y_label} by {x_label}", parts + legend)


def stacked_chart(x: np.ndarray, layers: dict[str, np.ndarray], x_label: str, y_label: str) -> str:
    """Draw bands that lie on one another, each as high as its values."""
    kept = np.unique(np.linspace(0, len(x) - 1, _MOST_POINTS).astype(int))
    heights = np.cumsum([np.zeros(len(kept)), *(values[kept] for values in layers.values())], axis=0)
    top, edges = 16, np.append(x[kept], x[-1] + 1)
    across, up = _Axis(edges, _LEFT, _WIDTH - _RIGHT), _Axis(heights, top + _PLOT_HEIGHT, top)
    parts, steps = _frame(across, up, top, x_label, y_label), across.place(edges).repeat(2)[1:-1]
    for number, label in enumerate(layers):
        lower, upper = (
            [f"{a:.1f},{b:.1f}" for a, b in zip(steps, up.place(row).repeat(2), strict=True)]
            for row in heights[number : number + 2]
        )
        paint = (
            f'fill="{COLOURS[number % len(COLOURS)]}" fill-opacity="{(0.9, 0.5)[number // len(COLOURS) % 2]}"'
        )
        parts.append(
            f'<polygon points="{" ".join(lower + upper[::-1])}" {paint}>'
            f"<title>{escaped(label)}</title></polygon>"
        )
    return svg(_WIDTH, top + _PLOT_HEIGHT + 50, f"{y_label} by {x_label}", parts)


def heat_map(
    corners: np.ndarray,
    size: np.ndarray,
    values: np.ndarray,
    notes: list[str],
    x_label: str,
    y_label: str,
    label: str,
) -> str:
    """Draw a rectangle of `size` at each lower left corner, coloured by its value.

    A later one covers an earlier. Pointing at one shows its entry in `notes`.
    """
    top, right = 16, _WIDTH - _RIGHT
    bottom, edges = top + _PLOT_HEIGHT, np.stack([corners, corners + size])
    across, up = _Axis(edges[..., 0], _LEFT, right), _Axis(edges[..., 1], bottom, top)
    parts = _frame(across, up, top, x_label, y_label)
    (lefts, rights), (bottoms, tops) = across.place(edges[..., 0]), up.place(edges[..., 1])
    shades = (values - values.min()) / (np.ptp(values) or 1)
    for left, end, low, high, shade, value, note in zip(
        lefts, rights, bottoms, tops, shades, values, notes, strict=True
    ):
        parts.append(
            f'<path d="M{left:.1f} {high:.1f}H{end:.1f}V{low:.1f}H{left:.1f}z" fill="{_shade(shade)}">'
            f"<title>{escaped(note)}: {value:,.6g}</title></path>"
        )
    y, start = bottom + 56, _LEFT + 180
    parts += [
        f'<path d="M{start + 10 * step} {y}h10.5v12h-10.5z" fill="{_shade(step / 19)}"/>'
        for step in range(20)
    ]
    parts += [
        text(start - 8, y + 10, f"{label}: {values.min():,.4g}", "end"),
        text(start + 208, y + 10, f"{values.max():,.4g}", "start"),
    ]
    return svg(_WIDTH, y + 24, f"{label} by {x_label} and {y_label}", parts)


def _shade(share: float) -> str:
    channels = (
        np.interp(share, np.linspace(0, 1, len(_VIRIDIS)), channel) for channel in zip(*_VIRIDIS, strict=True)
    )
    return "#{:02x}{:02x}{:02x}".format(*map(round, channels))


def timeline(rows: dict[str, np.ndarray], x_label: str) -> str:
    """Draw a strip for each label, filled at the steps where its row is true."""
    steps, right, parts = max(map(len, rows.values())), _WIDTH - _RIGHT, list[str]()
    across = _Axis(np.array([0, steps]), _RIGHT, right)
    last = across.place(np.array(steps))
    for number, (label, row) in enumerate(rows.items()):
        top = 26 + _STRIP_HEIGHT * number
        edges = across.place(np.flatnonzero(np.diff(row, prepend=False, append=False))).reshape(-1, 2)
        spans = "".join(f"M{start:.2f} {top + 12}H{end:.2f}" for start, end in edges)
        parts += [
            text(_RIGHT, top - 6, label, "start"),
            f'<path d="M{_RIGHT} {top + 12}H{last:.2f}" stroke="#eee" stroke-width="24"/>',
            f'<path d="{spans}" stroke="{COLOURS[number % len(COLOURS)]}" stroke-width="24"/>',
        ]
    bottom = 6 + _STRIP_HEIGHT * len(rows)
    parts += _x_axis(across, bottom, x_label)
    return svg(_WIDTH, bottom + 50, f"what acts at each {x_label}", parts)


def _frame(across: _Axis, up: _Axis, top: float, x_label: str, y_label: str) -> list[str]:
    """The grid and both axes."""
    bottom, parts = top + _PLOT_HEIGHT, []
    for y, label in up.ticks():
        parts += [
            f'<path d="M{_LEFT} {y:.1f}H{_WIDTH - _RIGHT}" stroke="#e6e6e6"/>',
            text(_LEFT - 7, y + 4, label, "end"),
        ]
    return [
        *parts,
        *_x_axis(across, bottom, x_label),
        f'<path d="M{_LEFT} {top}V{bottom}" stroke="#888"/>',
        text(-(top + bottom) / 2, 14, y_label, style='transform="rotate(-90)"'),
    ]


def _x_axis(across: _Axis, y: float, label: str) -> list[str]:
    ticks = list(across.ticks())
    marks = "".join(f"M{x:.1f} {y}v5" for x, _ in ticks)
    return [
        f'<path d="M{ticks[0][0]:.1f} {y}H{ticks[-1][0]:.1f}{marks}" stroke="#888"/>',
        *(text(x, y + 19, number) for x, number in ticks),
        text((ticks[0][0] + ticks[-1][0]) / 2, y + 38, label),
    ]


class _Axis:
    """Runs between round numbers that enclose the values."""

    def __init__(self, values: np.ndarray, first_pixel: float, last_pixel: float) -> None:
        low, high = (float(values.min()), float(values.max())) if values.size else (0.0, 1.0)
        if high - low <= max(1e-7 * abs(low), 1 / _LARGEST):
            margin = max(1.0, abs(low) / 10)
            low, high = low - margin * (low != 0), high + margin
        rough = (high - low) / 7
        if (values == np.round(values)).all():
            rough = max(rough, 1.0)
        power = 10.0 ** math.floor(math.log10(rough))
        step = next(power * factor for factor in (1, 2, 5, 10, 20) if power * factor >= rough)
        self._ticks = step * np.arange(math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9) + 1)
        self._pixels = first_pixel, last_pixel

    def place(self, values: np.ndarray) -> np.ndarray:
        return np.interp(values, self._ticks[[0, -1]], self._pixels)

    def ticks(self) -> Iterator[tuple[float, str]]:
        largest = np.abs(self._ticks).max()
        unit, suffix = {2: (1e6, "M"), 3: (1e9, "G")}.get(int(math.log10(largest) // 3), (1, ""))
        for tick, pixel in zip(self._ticks, self.place(self._ticks), strict=True):
            yield pixel, f"{tick / unit:,.9g}{suffix}" if tick else "0"


def _points(series: Series) -> np.ndarray:
    """Rows x, y, low and high. Thinning keeps each stretch's lowest and highest point, so peaks survive."""
    bounds = (series.y if bound is None else bound for bound in (series.low, series.high))
    table = np.array([series.x, series.y, *bounds], np.float64)
    table = table[:, np.isfinite(table).all(axis=0)].clip(-_LARGEST, _LARGEST)
    count = table.shape[1]
    if count <= _MOST_POINTS:
        return table
    stretches = np.array_split(np.arange(count), _MOST_POINTS // 2)
    extremes = [part[pick(table[1, part])] for part in stretches for pick in (np.argmin, np.argmax)]
    return table[:, np.unique([0, *extremes, count - 1])]


def _stroke(number: int) -> str:
    round_, colour = divmod(number, len(COLOURS))
    return (
        f'stroke="{COLOURS[colour]}" stroke-width="1.8" stroke-dasharray="{_DASHES[round_ % len(_DASHES)]}"'
    )


def _marks(x: np.ndarray, heights: np.ndarray, number: int, series: Series) -> Iterator[str]:
    line, lower, upper = ([f"{a:.1f},{b:.1f}" for a, b in zip(x, row, strict=True)] for row in heights)
    colour = COLOURS[number % len(COLOURS)]
    if series.low is not None:
        yield f'<polygon points="{" ".join(lower + upper[::-1])}" fill="{colour}" fill-opacity="0.15"/>'
    if len(x) == 1 or not series.joined:
        for across, up in zip(x, heights[0], strict=True):
            yield f'<circle cx="{across:.1f}" cy="{up:.1f}" r="3.5" fill="{colour}"/>'
    else:
        yield f'<polyline points="{" ".join(line)}" fill="none" stroke-linejoin="round" {_stroke(number)}/>'


def _legend(series: list[Series], y: float) -> tuple[list[str], float]:
    """The keys, in as many rows as they need, and where the last row lies."""
    parts, x = [], _LEFT
    for number, one in enumerate(series):
        width = _KEY_WIDTH + _LETTER_WIDTH * len(one.label) + 16
        if x > _LEFT and x + width > _WIDTH:
            x, y = _LEFT, y + _LINE_HEIGHT
        parts += [
            f'<path d="M{x} {y - 4}h20" {_stroke(number)}/>'
            if one.joined
            else f'<circle cx="{x + 10}" cy="{y - 4}" r="3.5" fill="{COLOURS[number % len(COLOURS)]}"/>',
            text(x + _KEY_WIDTH, y, one.label, "start"),
        ]
        x += width
    return parts, y
