"""Slow and obvious versions of the kernels, over plain dicts, and generated genomes to compare them on."""

import math
from typing import NamedTuple

import numpy as np
from hypothesis import strategies as st

from neatgym import ACTIVATIONS, gene_for
from neatgym.genomes.genomes import LINK, NODE, Genomes
from neatgym.genomes.layout import Layout

SQUASH = {
    "algebraic": lambda total: total / math.sqrt(1 + total**2),
    "tanh": math.tanh,
    "linear": lambda total: min(1, max(-1, total)),
    "relu": lambda total: min(1, max(0, total)),
    "sine": math.sin,
    "gauss": lambda total: math.exp(-(total**2)),
    "abs": lambda total: min(1, abs(total)),
}

LAYOUT = Layout.of((3,), 2)
"""Of the generated genomes: inputs 0 to 2, the bias 3, outputs 4 and 5, and hidden nodes from 6."""
_SENSORS, _OUTPUTS, _HIDDEN = [0, 1, 2, 3], [4, 5], [6, 7, 8, 9]


class Link(NamedTuple):
    source: int
    target: int
    weight: float
    enabled: bool = True


class Genome(NamedTuple):
    nodes: dict
    """id: the name of its activation"""
    links: dict
    """innovation: `Link`"""


def pack(*genomes):
    parts = []
    for genome in genomes:
        nodes = [(node, 0, 0, 0, gene_for(name), 0) for node, name in sorted(genome.nodes.items())]
        links = [(innovation, *link) for innovation, link in sorted(genome.links.items())]
        link_starts, node_starts = np.array([0, len(links)]), np.array([0, len(nodes)])
        parts.append(Genomes(link_starts, np.array(links, LINK), node_starts, np.array(nodes, NODE)))
    return Genomes.join(parts)


def unpack(genomes):
    singles = [genomes.take([index]) for index in range(genomes.size)]
    return [
        Genome(
            {node[0]: ACTIVATIONS[node[-2]] for node in single.nodes.tolist()},
            {innovation: Link(*rest) for innovation, *rest in single.links.tolist()},
        )
        for single in singles
    ]


@st.composite
def genomes(draw, recurrent=False):
    """A link's innovation number follows from its ends, so any two of these can be lined up."""
    neurons = [*draw(st.lists(st.sampled_from(_HIDDEN), unique=True)), *_OUTPUTS]
    possible = [
        (source, target)
        for position, target in enumerate(neurons)
        for source in _SENSORS + (neurons if recurrent else neurons[:position])
    ]
    ends = draw(st.lists(st.sampled_from(possible), unique=True, min_size=draw(st.sampled_from([0, 8]))))
    weights, enabled = st.floats(-2, 2), st.sampled_from([True, True, True, False])
    return Genome(
        {node: draw(st.sampled_from(ACTIVATIONS)) for node in neurons},
        {10 * source + target: Link(source, target, draw(weights), draw(enabled)) for source, target in ends},
    )


class Network:
    """Asks each output for its value. A neuron that is asked again meanwhile gives that of the last step."""

    def __init__(self, genome, layout=LAYOUT, plasticity=None):
        self.nodes, self.plasticity = genome.nodes, plasticity
        self.outputs = range(layout.inputs + 1, layout.inputs + 1 + layout.outputs)
        self.links = [link for _, link in sorted(genome.links.items()) if link.enabled]
        self.values = dict.fromkeys(genome.nodes, 0.0)

    def step(self, inputs):
        self.values |= dict(enumerate([*inputs, 1.0]))
        asked = set()

        def value(node):
            if node in self.nodes and node not in asked:
                asked.add(node)
                total = sum(link.weight * value(link.source) for link in self.links if link.target == node)
                self.values[node] = SQUASH[self.nodes[node]](total)
            return self.values[node]

        outputs = [value(node) for node in self.outputs]
        if self.plasticity:
            self.links = [self._learned(link) for link in self.links]
        return outputs

    def _learned(self, link):
        rule, sender, receiver = self.plasticity, self.values[link.source], self.values[link.target]
        change = rule.correlation * sender * receiver + rule.sender * sender + rule.receiver * receiver
        return link._replace(weight=min(rule.limit, max(-rule.limit, link.weight + change + rule.constant)))


def inheritance(fitter, other, tied):
    """For each gene that a child must have, the values that it may take."""
    donors = [fitter, other] if tied else [fitter]
    nodes = {
        node: {parent.nodes[node] for parent in (fitter, other) if node in parent.nodes}
        for donor in donors
        for node in donor.nodes
    }
    links = {}
    for innovation in {innovation for donor in donors for innovation in donor.links}:
        genes = [parent.links[innovation] for parent in (fitter, other) if innovation in parent.links]
        states = {gene.enabled for gene in genes}
        if len(genes) == 2 and False in states:
            states.add(True)
        links[innovation] = {gene._replace(enabled=state) for gene in genes for state in states}
    return Genome(nodes, links)


def distance(one, other, coefficients):
    matching, unshared = one.links.keys() & other.links.keys(), one.links.keys() ^ other.links.keys()
    last_of_both = min(max(one.links, default=-1), max(other.links, default=-1))
    excess = sum(innovation > last_of_both for innovation in unshared)
    size = max(len(one.links), len(other.links), 1)
    differences = [abs(one.links[number].weight - other.links[number].weight) for number in matching]
    terms = excess / size, (len(unshared) - excess) / size, sum(differences) / max(len(matching), 1)
    return float(np.dot(coefficients, terms))
