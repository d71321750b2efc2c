"""The network as SVG: inputs on the left, a column for each depth, and outputs on the right."""

import heapq
import statistics
from collections.abc import Iterator

import numpy as np

from neatgym.networks.policy import Policy
from neatgym.output.exporting.circuit import Circuit
from neatgym.output.exporting.names import unit_names
from neatgym.output.showing.charts import COLOURS, escaped, svg, text

_Point = tuple[float, float]
_ROW, _COLUMN, _RADIUS, _MARGIN, _LETTER_WIDTH = 30, 90, 8, 36, 7
_LEAST_SPAN, _MOST_HEIGHT, _GRID_SIDE = 420, 900, 280
_LEAST_LABELLED_ROW = 13
_LONGEST_LABEL = 40
_MOST_LISTED_INPUTS = 24
"""A two-dimensional observation with more inputs than this is drawn as a grid."""


def link_colour(weight: float) -> str:
    return COLOURS[weight < 0]


def network_svg(policy: Policy, most_links: int | None = None) -> str:
    """Only what the outputs depend on. With `most_links`, the weakest links beyond that are left out."""
    circuit = Circuit.of(policy)
    picture = _Picture(policy, circuit)
    links = [
        (abs(weight), source, neuron.unit, weight, neuron.is_delayed(source))
        for neuron in circuit.neurons
        for source, weight in neuron.links
    ]
    shown = heapq.nlargest(most_links or len(links), links)
    strongest = (shown and shown[0][0]) or 1.0
    parts = list(picture.grid())
    parts += [picture.link(link[0] / strongest, *link[1:]) for link in reversed(shown)]
    parts += picture.nodes()
    key = "Blue links are positive and orange ones negative; wider is stronger."
    key += " Dashed links act a step later." * circuit.has_delays
    parts.append(text(picture.width / 2, picture.height - 24, key, style='fill="#666" font-size="11"'))
    if len(shown) < len(links):
        note = f"These are the strongest {len(shown):,} of {len(links):,} links."
        parts.append(text(picture.width / 2, picture.height - 9, note, style='fill="#666" font-size="11"'))
    return svg(picture.width, picture.height, "the network", parts)


class _Picture:
    def __init__(self, policy: Policy, circuit: Circuit) -> None:
        self._circuit, self._names = circuit, unit_names(policy, circuit)
        self._outputs = [unit for module in circuit.modules for unit in module]
        self._places: dict[int, _Point] = {}
        self._labelled: set[int] = set()
        shape = policy.interface.input_shape
        self._grid = shape if len(shape) == 2 and policy.layout.inputs > _MOST_LISTED_INPUTS else None
        sensors = [unit for _, unit in sorted((node, unit) for unit, node in enumerate(circuit.sensors, 1))]
        listed, hidden = [0] if self._grid else [*sensors, 0], self._hidden_columns()
        tallest = max(map(len, [listed, *hidden, self._outputs]))
        self._span = min(
            _MOST_HEIGHT, max(_ROW * (tallest + 1), _GRID_SIDE + _ROW if self._grid else 5 * _ROW)
        )
        left = _MARGIN + (_GRID_SIDE if self._grid else self._label_width(listed))
        right = left + max(_LEAST_SPAN, _COLUMN * (len(hidden) + 1))
        self.width = right + self._label_width(self._outputs) + _MARGIN
        self.height = self._span + 2 * _MARGIN + 10
        if self._grid:
            self._place_grid(sensors, self._grid)
        else:
            self._place(listed, left)
        for number, column in enumerate(hidden, 1):
            # Columns are shifted by turns, so that a link which skips one rarely runs through its nodes.
            x, shift = left + (right - left) * number / (len(hidden) + 1), (0.5, 0.25, 0.75)[number % 3]
            self._place(sorted(column, key=self._source_height), x, shift)
        self._place(self._outputs, right)

    def _hidden_columns(self) -> list[list[int]]:
        depths, outputs, columns = self._circuit.depths(), set(self._outputs), dict[int, list[int]]()
        for neuron in self._circuit.neurons:
            if neuron.unit not in outputs:
                columns.setdefault(depths[neuron.unit], []).append(neuron.unit)
        return [columns[depth] for depth in sorted(columns)]

    def _source_height(self, unit: int) -> float:
        links = self._circuit.neurons[unit - len(self._circuit.sensors) - 1].links
        return statistics.fmean(
            [self._places[source][1] for source, _ in links if source in self._places] or [0]
        )

    def _place(self, units: list[int], x: float, shift: float = 0.5) -> None:
        gap = self._span / len(units)
        self._places |= {unit: (x, _MARGIN + gap * (row + shift)) for row, unit in enumerate(units)}
        self._labelled.update(units if gap >= _LEAST_LABELLED_ROW else ())

    def _place_grid(self, sensors: list[int], shape: tuple[int, ...]) -> None:
        for unit in sensors:
            cell = np.array(divmod(self._circuit.sensors[unit - 1], shape[1]))
            y, x = _MARGIN + (cell + 0.5) * _GRID_SIDE / shape
            self._places[unit] = x, y
        self._places[0] = _MARGIN + _GRID_SIDE - _RADIUS, _MARGIN + _GRID_SIDE + _ROW * 0.7
        self._labelled.add(0)

    def _label(self, unit: int) -> str:
        name = self._names[unit]
        return name if len(name) <= _LONGEST_LABEL else f"{name[: _LONGEST_LABEL - 11]}…{name[-10:]}"

    def _label_width(self, units: list[int]) -> int:
        return _LETTER_WIDTH * max(len(self._label(unit)) for unit in units)

    def grid(self) -> Iterator[str]:
        if self._grid:
            rows, columns = (np.linspace(_MARGIN, _MARGIN + _GRID_SIDE, count + 1) for count in self._grid)
            lines = [f"M{_MARGIN} {y:.1f}h{_GRID_SIDE}" for y in rows]
            lines += [f"M{x:.1f} {_MARGIN}v{_GRID_SIDE}" for x in columns]
            yield f'<path d="{"".join(lines)}" stroke="#ddd"/>'
            yield text(_MARGIN, _MARGIN - 8, f"inputs, {self._grid[0]} × {self._grid[1]}", "start")

    def link(self, strength: float, source: int, target: int, weight: float, delayed: bool) -> str:
        (x0, y0), (x1, y1) = self._places[source], self._places[target]
        if source == target:
            bend = f"C{x0 + 24:.1f} {y0 - 34:.1f} {x0 - 24:.1f} {y0 - 34:.1f}"
        elif delayed or x1 <= x0:
            # To the left of the way that it runs, so that the two links of a loop lie apart.
            share = 36 / np.hypot(x1 - x0, y1 - y0)
            bend = f"Q{(x0 + x1) / 2 + share * (y1 - y0):.1f} {(y0 + y1) / 2 - share * (x1 - x0):.1f}"
        else:
            bend = "L"
        dashes = ' stroke-dasharray="5 4"' * delayed
        return (
            f'<path class="link" d="M{x0:.1f} {y0:.1f}{bend} {x1:.1f} {y1:.1f}" fill="none" '
            f'stroke="{link_colour(weight)}" stroke-width="{0.7 + 3.3 * strength:.1f}" '
            f'stroke-opacity="{0.35 + 0.5 * strength:.2f}"{dashes}>'
            f"<title>{escaped(f'{self._names[source]} → {self._names[target]}: {weight:.4g}')}</title></path>"
        )

    def nodes(self) -> Iterator[str]:
        activations = {neuron.unit: self._circuit.label(neuron) for neuron in self._circuit.neurons}
        outputs = set(self._outputs)
        for unit, (x, y) in self._places.items():
            sensor, labelled = unit not in activations, unit in self._labelled
            fill = "#dde3ea" if sensor else "#333" if unit in outputs else "#fff"
            tip = self._names[unit] if sensor else f"{self._names[unit]} ({activations[unit]})"
            yield (
                f'<circle cx="{x:.1f}" cy="{y:.1f}" r="{_RADIUS if labelled else 3}" fill="{fill}" '
                f'stroke="#333"><title>{escaped(tip)}</title></circle>'
            )
            if labelled and sensor:
                yield text(x - 14, y + 4, self._label(unit), "end")
            elif labelled and unit in outputs:
                yield text(x + 14, y + 4, self._label(unit), "start")
