"""What a program is made of, and its two other forms: text, and a network with a neuron for each operator.

A program has a tree for each output, so a population is an array of (programs, outputs, nodes). A node's low
bits are its kind. The rest is an input's index, a constant in thousandths, or an index among the functions.
"""

import numpy as np

import neatgym
from neatgym_plugins.weights import gp_trees
from neatgym_plugins.weights.gp_trees import ADD, KIND, KIND_BITS, MULTIPLY, SUBTRACT, arity

INPUT, CONSTANT, ACTIVATION, AGGREGATION = 0, 1, gp_trees.SIN, gp_trees.DIVIDE
PLAIN = "identity"
"""The activation of every neuron that doesn't stand for another."""

_INFIX = {"sum": (ADD, SUBTRACT), "product": (MULTIPLY,)}
_UNIT, _LARGEST_CONSTANT = 1000, 100_000
_CONSTANT_SHARE = 0.25
"""Of new leaves."""
_NUDGE, _LEAST_NUDGE = 0.3, 0.03
"""A constant's step is in proportion to its size, and a little more, so that it can cross zero."""


class Language:
    """The run's inputs, constants if it has a bias, and its activations and aggregations as operators."""

    def __init__(self, layout: neatgym.Layout, structure: neatgym.Structure) -> None:
        self._layout, self._has_constants = layout, structure.bias
        # Of each operator: its kind and its name, and its neuron's activation and aggregation.
        functions = [(ACTIVATION, name, name, "sum") for name in structure.activations if name != PLAIN]
        for name in structure.aggregations:
            functions += [(kind, name, PLAIN, name) for kind in _INFIX.get(name, [AGGREGATION])]
        kinds, self._names, activations, aggregations = zip(*functions, strict=True)
        self.operators = _nodes(np.array(kinds), np.arange(len(kinds)))
        # The last row is for a leaf.
        self._activations = np.array([neatgym.gene_for(name) for name in (*activations, PLAIN)])
        self._aggregations = np.array(
            [neatgym.gene_for(name, "aggregation") for name in (*aggregations, "sum")]
        )

    def leaves(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """Random inputs and constants."""
        constant = rng.random(count) < _CONSTANT_SHARE * self._has_constants
        inputs = _nodes(INPUT, rng.integers(self._layout.inputs, size=count))
        return np.where(constant, _constants(rng.standard_normal(count)), inputs)

    def altered(self, nodes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Each constant nudged, and each other node replaced by a random one with as many operands."""
        kinds, values, new = nodes & KIND, (nodes >> KIND_BITS) / _UNIT, self.leaves(len(nodes), rng)
        for low, high in ((ACTIVATION, ACTIVATION), (ADD, AGGREGATION)):
            peers = self.operators[(self.operators & KIND >= low) & (self.operators & KIND <= high)]
            chosen = (kinds >= low) & (kinds <= high)
            new[chosen] = rng.choice(peers, chosen.sum())
        nudged = rng.normal(values, _NUDGE * np.abs(values) + _LEAST_NUDGE)
        return np.where(kinds == CONSTANT, _constants(nudged), new)

    def knows(self, nodes: np.ndarray) -> np.ndarray:
        kinds, index = nodes & KIND, nodes >> KIND_BITS
        is_input = (kinds == INPUT) & (index >= 0) & (index < self._layout.inputs)
        return is_input | (kinds == CONSTANT) | np.isin(nodes, self.operators)

    def text(self, program: np.ndarray, input_names: list[str]) -> str:
        """A Python expression: with several outputs, a tuple. An input that has no name is `x[i]`."""

        def symbol(node: int) -> str:
            kind, index = node & KIND, node >> KIND_BITS
            if kind == INPUT:
                return input_names[index] if index < len(input_names) else f"x[{index}]"
            if kind == CONSTANT:
                return repr(index / _UNIT)
            if kind in (ACTIVATION, AGGREGATION):
                return self._names[index].replace("-", "_")
            return gp_trees.SYMBOLS[kind]

        return ", ".join(gp_trees.formula(tree, symbol) for tree in program)

    def genomes(self, programs: np.ndarray) -> neatgym.Genomes:
        """Networks that compute the programs to the bit. A gene's number comes from its place in the tree."""
        layout, (size, outputs, room) = self._layout, programs.shape
        owner, output, place = gp_trees.in_use(programs).nonzero()
        codes = programs[owner, output, place]
        kinds, index, parent = codes & KIND, codes >> KIND_BITS, np.empty(len(codes), np.int64)
        _find_parents(codes, np.empty(room + 1, np.int64), parent)
        is_root, is_second = place == 0, (place > 0) & (parent != np.arange(len(codes)) - 1)
        # An input is linked straight to its operator, but two links can't have the same ends.
        is_neuron = (
            (kinds != INPUT)
            | is_root
            | (is_second & (codes == codes[np.minimum(parent + 1, len(codes) - 1)]))
        )
        # Splitting link n makes the node `first_split + n`, so nodes and links take different numbers.
        number = 3 * (output * room + place)
        ids = np.where(is_root, layout.inputs + 1 + output, layout.first_split + number)

        nodes, function = np.zeros(len(codes), neatgym.NODE), np.where(kinds < ACTIVATION, -1, index)
        nodes["id"], nodes["depth"] = ids, 1 - place / room
        nodes["x"], nodes["y"] = (2 * output + 1) / outputs - 1, 2 * nodes["depth"] - 1
        nodes["activation"], nodes["aggregation"] = self._activations[function], self._aggregations[function]

        links = np.zeros((len(codes), 2), neatgym.LINK)
        links["innovation"] = number[:, None] + [1, 2]
        upward, feeding = links.T
        upward["source"], upward["target"] = np.where(is_neuron, ids, index), ids[parent]
        upward["weight"] = np.where(is_second & (kinds[parent] == SUBTRACT), -1, 1)
        feeding["source"], feeding["target"] = np.where(kinds == INPUT, index, layout.inputs), ids
        feeding["weight"] = np.where(kinds == CONSTANT, index / _UNIT, 1)
        upward["enabled"], feeding["enabled"] = ~is_root, is_neuron & (kinds < ACTIVATION)
        linked = links["enabled"]
        return neatgym.Genomes.owning(
            size, owner.repeat(linked.sum(axis=1)), links[linked], owner[is_neuron], nodes[is_neuron]
        )


def _nodes(kind: int | np.ndarray, index: np.ndarray) -> np.ndarray:
    return (index.astype(np.int32) << KIND_BITS | kind).astype(np.int32)


def _constants(values: np.ndarray) -> np.ndarray:
    return _nodes(CONSTANT, np.rint(values.clip(-_LARGEST_CONSTANT, _LARGEST_CONSTANT) * _UNIT))


@neatgym.kernel
def _find_parents(nodes: np.ndarray, waiting: np.ndarray, parents: np.ndarray) -> None:
    """For trees laid end to end. A root is its own parent."""
    top = 0
    for node in range(len(nodes)):
        parents[node] = waiting[top - 1] if top else node
        top = max(top - 1, 0)
        for _ in range(arity(nodes[node])):
            waiting[top] = node
            top += 1
