"""A policy's network in plain lists, which every format is written from."""

from typing import NamedTuple

from neatgym.genomes.genomes import ACTIVATIONS
from neatgym.networks.activation import ABSENT
from neatgym.networks.policy import Policy


class Neuron(NamedTuple):
    unit: int
    node: int
    activation: str
    links: list[tuple[int, float]]
    """Each source's unit, and the weight."""

    def is_delayed(self, source: int) -> bool:
        """Whether the link from `source` closes a loop, and so carries the last step's value."""
        return source >= self.unit


class Circuit(NamedTuple):
    """Unit 0 is the bias. Then come the sensors, and then the neurons in firing order."""

    sensors: list[int]
    """The input that each reads."""
    neurons: list[Neuron]
    modules: list[list[int]]
    """The output units of each module that exists. In a modular layout the last is its preference."""

    @staticmethod
    def of(policy: Policy) -> "Circuit":
        phenotypes = policy.phenotypes
        units, first_neuron = phenotypes.units[: phenotypes.unit_starts[1]], int(phenotypes.sensor_counts[0])
        links = phenotypes.synapses[: policy.link_count][["source", "weight"]].tolist()
        neurons, first = [], 0
        for unit, (node, end, activation) in enumerate(units[first_neuron:].tolist(), first_neuron):
            neurons.append(Neuron(unit, node, ACTIVATIONS[activation], links[first:end]))
            first = end
        modules = [outputs for outputs in phenotypes.outputs[0].tolist() if ABSENT not in outputs]
        return Circuit(units["node"][1:first_neuron].tolist(), neurons, modules)

    @property
    def has_loops(self) -> bool:
        return any(neuron.is_delayed(source) for neuron in self.neurons for source, _ in neuron.links)

    def depths(self) -> list[int]:
        """For each unit, the longest chain of undelayed links into it. A neuron's is at least 1."""
        depths = [0] * (1 + len(self.sensors))
        for neuron in self.neurons:
            before = (depths[source] for source, _ in neuron.links if not neuron.is_delayed(source))
            depths.append(1 + max(before, default=0))
        return depths
