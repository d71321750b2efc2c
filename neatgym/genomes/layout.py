"""The nodes that a run starts with: their ids, and their places in the plane."""

import itertools
import math
from typing import NamedTuple

import numpy as np

from neatgym.core.jit import kernel
from neatgym.core.settings import Structure
from neatgym.genomes.functions import gene_for
from neatgym.genomes.genomes import NODE, Genomes, find_node, links_of, nodes_of
from neatgym.genomes.neurons import Neurons

# Off every row of nodes, so that a formula over positions can tell the bias from the inputs.
BIAS_POSITION = (1.0, 0.5)
_PARAMETER_GAP = 0.1
"""The sources of parameters lie in a column below the bias."""


class Layout(NamedTuple):
    """The nodes that a run starts with: their ids, and their positions in a plane from −1 to 1.

    Ids count through the inputs, the bias, each module's outputs, and then the hidden nodes. With several
    modules, each has one more output than `outputs`: its preference neuron.
    """

    sensor_positions: np.ndarray
    """(x, y) of each input, and last of the bias."""
    outputs: int
    """The number of outputs."""
    modules: int
    """The most modules that a genome may have."""
    first_split: int
    """The node that splits a link has the id `first_split + innovation`."""
    neurons: Neurons = Neurons()

    @property
    def inputs(self) -> int:
        """The number of inputs, which is also the bias's id."""
        return len(self.sensor_positions) - 1

    @property
    def module_width(self) -> int:
        return self.outputs + (self.modules > 1)

    @property
    def first_hidden(self) -> int:
        """The lowest id of a hidden node."""
        return self.inputs + 1 + self.modules * self.module_width

    @staticmethod
    def of(input_shape: tuple[int, ...], outputs: int, modules: int = 1, hidden: int = 0) -> Layout:
        positions = np.vstack([_input_positions(input_shape), BIAS_POSITION])
        layout = Layout(positions, outputs, modules, 0)
        return layout._replace(first_split=layout.first_hidden + hidden)

    @staticmethod
    def for_run(input_shape: tuple[int, ...], outputs: int, structure: Structure) -> Layout:
        """The layout of networks with these inputs and outputs, under the setting `structure`."""
        layout = Layout.of(input_shape, outputs, structure.modules, sum(structure.hidden))
        return layout._replace(neurons=Neurons.of(structure))

    def module_of(self, ids: np.ndarray) -> np.ndarray:
        """For each node, the module whose output or preference neuron it is, or else -1."""
        is_output = (ids > self.inputs) & (ids < self.first_hidden)
        return np.where(is_output, (ids - self.inputs - 1) // self.module_width, -1)

    def layers(self, structure: Structure) -> list[np.ndarray]:
        """The nodes of each hidden layer, and last the outputs of every module."""
        sizes = [*structure.hidden, self.modules * self.module_width]
        *hidden_ids, _ = itertools.accumulate(structure.hidden, initial=self.first_hidden)
        first_ids = [*hidden_ids, self.inputs + 1]
        floor = self.sensor_positions[:-1, 1].max()
        layers = []
        for number, (size, first_id) in enumerate(zip(sizes, first_ids, strict=True), 1):
            layer = np.zeros(size, NODE)
            layer["id"] = first_id + np.arange(size)
            layer["depth"] = number / len(sizes)
            layer["x"], layer["y"] = _spread(size), floor + (1 - floor) * layer["depth"]
            layer["activation"] = gene_for(structure.activations[0])
            layer["aggregation"] = gene_for(structure.aggregations[0], "aggregation")
            layers.append(layer)
        return layers

    def link_ends(self, genomes: Genomes) -> np.ndarray:
        """For each link, (x, y) of its source and (x, y) of its target."""
        ends = np.empty((len(genomes.links), 4))
        _locate_ends(genomes, self.sensor_positions, ends)
        return ends


def _spread(count: int, low: float = -1.0, high: float = 1.0) -> np.ndarray:
    return np.linspace(low, high, count) if count > 1 else np.full(count, (low + high) / 2)


def _input_positions(shape: tuple[int, ...]) -> np.ndarray:
    """A vector lies along y = -1, and a grid fills the lower half of the plane, channels side by side."""
    rows = shape[0] if len(shape) > 1 else 1
    x, y = np.meshgrid(_spread(math.prod(shape) // rows), np.linspace(-1, 0, rows))
    return np.column_stack([x.ravel(), y.ravel()])


@kernel
def _locate_ends(genomes: Genomes, sensor_positions: np.ndarray, ends: np.ndarray) -> None:
    for genome in range(len(genomes.link_starts) - 1):
        nodes = nodes_of(genomes, genome)
        for offset, link in enumerate(links_of(genomes, genome)):
            row = ends[genomes.link_starts[genome] + offset]
            for column, end in ((0, link.source), (2, link.target)):
                if end < 0:
                    row[column], row[column + 1] = BIAS_POSITION[0], BIAS_POSITION[1] + _PARAMETER_GAP * end
                elif end < len(sensor_positions):
                    row[column], row[column + 1] = sensor_positions[end, 0], sensor_positions[end, 1]
                else:
                    node = nodes[find_node(nodes, end)]
                    row[column], row[column + 1] = node.x, node.y
