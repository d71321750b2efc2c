"""A policy's network in plain lists, which every format is written from."""

from typing import NamedTuple

import numpy as np

from neatgym.genomes.functions import Activation, Aggregation
from neatgym.genomes.models import instant
from neatgym.genomes.neurons import Neurons
from neatgym.networks.activation import ABSENT
from neatgym.networks.policy import Policy


class Neuron(NamedTuple):
    unit: int
    node: int
    activation: Activation
    aggregation: Aggregation | None
    """None for a sum."""
    response: float
    constants: list[float]
    first_delayed: int
    links: list[tuple[int, float]]
    """Each source's unit, and the weight."""

    def is_delayed(self, source: int) -> bool:
        """Whether the link from `source` carries the last step's value, as one that closes a loop does."""
        return source >= self.first_delayed


class Circuit(NamedTuple):
    """Unit 0 is the bias. Then come the sensors, and then the neurons in firing order."""

    sensors: list[int]
    """The input that each reads."""
    neurons: list[Neuron]
    modules: list[list[int]]
    """The output units of each module that exists. In a modular layout the last is its preference."""
    shared: Neurons
    has_cells: bool
    """Whether the kernel adds each bias last, and not in its link's turn."""

    @staticmethod
    def of(policy: Policy) -> Circuit:
        phenotypes = policy.phenotypes
        units, first_neuron = phenotypes.units[: phenotypes.unit_starts[1]], int(phenotypes.sensor_counts[0])
        links = phenotypes.synapses[: policy.link_count][["source", "weight"]].tolist()
        shared, cells, nodes = policy.layout.neurons, phenotypes.cells, policy.genome.nodes
        genes = {node: rest for node, *rest in nodes[["id", "activation", "aggregation"]].tolist()}
        neurons, first = [], 0
        for unit, (node, end) in enumerate(units[["node", "end"]][first_neuron:].tolist(), first_neuron):
            activation, aggregation = genes[node]
            functions = (
                shared.find("activation", activation),
                shared.find("aggregation", aggregation) if aggregation else None,
            )
            response, constants = (
                (cells[unit]["response"], cells[unit]["constants"]) if len(cells) else (1, np.zeros(4))
            )
            first_delayed = first_neuron if shared.model.synchronous else unit
            neurons.append(
                Neuron(
                    unit,
                    node,
                    *functions,
                    float(response),
                    constants.tolist(),
                    first_delayed,
                    links[first:end],
                )
            )
            first = end
        modules = [outputs for outputs in phenotypes.outputs[0].tolist() if ABSENT not in outputs]
        return Circuit(units["node"][1:first_neuron].tolist(), neurons, modules, shared, len(cells) > 0)

    @property
    def has_delays(self) -> bool:
        return any(neuron.is_delayed(source) for neuron in self.neurons for source, _ in neuron.links)

    @property
    def has_memory(self) -> bool:
        return self.has_delays or self.shared.model.step is not instant

    def label(self, neuron: Neuron) -> str:
        """Its functions' names."""
        name = self.shared.kind if self.shared.model.spikes else neuron.activation.name
        return f"{name} of {neuron.aggregation.name}" if neuron.aggregation else name

    def depths(self) -> list[int]:
        """For each unit, the longest chain of undelayed links into it. A neuron's is at least 1."""
        depths = [0] * (1 + len(self.sensors))
        for neuron in self.neurons:
            before = (depths[source] for source, _ in neuron.links if not neuron.is_delayed(source))
            depths.append(1 + max(before, default=0))
        return depths
