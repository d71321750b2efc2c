"""The policy as an ONNX model, from a batch of observations to a batch of actions."""

import functools
import itertools
import math
from collections.abc import Callable
from typing import Any

import numpy as np
from gymnasium import Space
from gymnasium.spaces import Box, Discrete, MultiDiscrete

from neatgym.core.errors import NeatgymError
from neatgym.networks import spaces
from neatgym.networks.acting import SIGN, WHOLE
from neatgym.networks.interface import Interface
from neatgym.networks.policy import Policy
from neatgym.output.exporting.circuit import Circuit, Neuron
from neatgym.output.exporting.names import named_leaves
from neatgym.output.exporting.onnx_graph import Graph, Tensor

_ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "algebraic": lambda total: total / (total * total + 1.0).apply("Sqrt"),
    "tanh": lambda total: -2.0 / ((total * 2.0).apply("Exp") + 1.0) + 1.0,
    "linear": lambda total: total.apply("Clip", -1.0, 1.0),
    "relu": lambda total: total.apply("Clip", 0.0, 1.0),
    "sine": lambda total: total.apply("Sin"),
    "gauss": lambda total: (total * total).apply("Neg").apply("Exp"),
    "abs": lambda total: total.apply("Abs").apply("Clip", 0.0, 1.0),
}
# Scores below any output: of a choice that is masked, and of one that only fills a row up.
_MASKED, _FILLER = -4.0, -8.0


def model_bytes(policy: Policy) -> bytes:
    circuit, interface = Circuit.of(policy), policy.interface
    if policy.plasticity is not None or circuit.has_loops:
        memory = "is recurrent" if circuit.has_loops else "is plastic (its weights change as it plays)"
        raise NeatgymError(
            f"an .onnx export keeps no state between steps, and this network {memory}: export it to .py"
        )
    graph = Graph()
    parts = [_observed(graph, *leaf) for leaf in named_leaves(interface.observation_space, "observation")]
    inputs = parts[0].joined(*parts[1:]).reshaped(-1, interface.inputs)
    outputs = _outputs(circuit, interface, inputs).reshaped(-1, interface.rows * interface.outputs)
    _act(graph, interface, outputs)
    return graph.serialised()


def _observed(graph: Graph, name: str, space: Space) -> Tensor:
    """One leaf of the observation, as (batch, inputs)."""
    shape = space.shape or ()
    if not isinstance(space, Discrete | MultiDiscrete):
        return graph.input(name, np.float32, shape).reshaped(-1, math.prod(shape)).cast(np.float64)
    counts, starts = spaces.choices(space)
    numbers = graph.input(name, np.int64, shape).reshaped(-1, len(counts))
    values = np.concatenate([np.arange(count) + start for count, start in zip(counts, starts, strict=True)])
    repeated = numbers.columns(np.arange(len(counts)).repeat(counts))
    return repeated.apply("Equal", values.astype(np.int64)).cast(np.float64)


def _outputs(circuit: Circuit, interface: Interface, inputs: Tensor) -> Tensor:
    """One matrix product for each group of neurons that share a depth and an activation."""
    codec, depths = interface.codec(), circuit.depths()
    values = inputs.filled(1.0)
    if sensors := circuit.sensors:
        seen, near = inputs.columns(sensors), codec.nearness[sensors]
        if near.any():
            reach = np.where(near > 0, near, 1.0)
            seen = seen * (near == 0).astype(np.float64) + seen.filled(1.0) * near / (
                seen.apply("Abs") + reach
            )
        values = values.joined((seen - codec.offset[sensors]) * codec.scale[sensors])
    column_of = {unit: unit for unit in range(1 + len(sensors))}

    def group_of(neuron: Neuron) -> tuple[int, str]:
        return depths[neuron.unit], neuron.activation

    for (_, activation), members in itertools.groupby(sorted(circuit.neurons, key=group_of), group_of):
        group = list(members)
        sources, weights = _weight_matrix(group)
        totals = values.columns([column_of[source] for source in sources]).apply("MatMul", weights)
        values = values.joined(_ACTIVATIONS[activation](totals))
        column_of |= {neuron.unit: column for column, neuron in enumerate(group, len(column_of))}
    modules = [values.columns([column_of[unit] for unit in module]) for module in circuit.modules]
    return functools.reduce(_preferred, modules).columns(range(interface.outputs))


def _weight_matrix(group: list[Neuron]) -> tuple[list[int], np.ndarray]:
    """The bias is always among the sources, so that the matrix is never empty."""
    sources = sorted({0, *(source for neuron in group for source, _ in neuron.links)})
    row_of = {source: row for row, source in enumerate(sources)}
    weights = np.zeros((len(sources), len(group)))
    for column, neuron in enumerate(group):
        for source, weight in neuron.links:
            weights[row_of[source], column] += weight
    return sources, weights


def _preferred(best: Tensor, module: Tensor) -> Tensor:
    return module.columns([-1]).apply("Greater", best.columns([-1])).apply("Where", module, best)


def _act(graph: Graph, interface: Interface, outputs: Tensor) -> None:
    mask = (
        graph.optional_input("action_mask", np.ones((1, interface.choices), np.int8))
        if interface.choices
        else None
    )
    first = 0
    for name, space in named_leaves(interface.action_space, "action"):
        shape = space.shape or ()
        heads = interface.heads[first : first + math.prod(shape)]
        first += len(heads)
        numbers = (
            _stretched(heads, outputs)
            if mask is None or isinstance(space, Box)
            else _chosen(heads, outputs, mask)
        )
        graph.output(name, numbers.reshaped(-1, *shape), space.dtype, shape)


def _stretched(heads: np.ndarray, outputs: Tensor) -> Tensor:
    output = outputs.columns(heads["output"])
    closed_below, closed_above = np.isfinite(heads["low"]), np.isfinite(heads["high"])
    low, high = np.where(closed_below, heads["low"], 0), np.where(closed_above, heads["high"], 0)
    value = (output * (0.5 * (high - low)) + 0.5 * (low + high)).apply("Max", low).apply("Min", high)
    open_sides: list[tuple[Any, Callable[[], Tensor]]] = [
        (closed_below & ~closed_above, lambda: (output + 1.0) / (1.002 - output) + low),
        (~closed_below & closed_above, lambda: (output - 1.0) / (output + 1.002) + high),
        (~closed_below & ~closed_above, lambda: output / (1.000001 - output * output).apply("Sqrt")),
    ]
    for applies, formula in open_sides:
        if applies.any():
            value = outputs.graph.constant(applies).apply("Where", formula(), value)
    return (value + 0.5).apply("Floor") if heads["kind"][0] == WHOLE else value


def _chosen(heads: np.ndarray, outputs: Tensor, mask: Tensor) -> Tensor:
    """Every head picks the best of a row of scores. A head that goes by sign has the row (0, its output)."""
    by_sign, choice = (heads["kind"] == SIGN)[:, None], np.arange(heads["count"].max(), dtype=np.int64)
    first_output, first_choice, count = (
        heads[name].astype(np.int64)[:, None] for name in ("output", "choice", "count")
    )
    padded, zero, filler = outputs.joined(outputs.filled(0.0), outputs.filled(_FILLER)), -2, -1
    columns = np.where(by_sign & (choice == 0), zero, first_output + choice - by_sign)
    scores = padded.columns(np.where(choice < count, columns, filler))
    allowed = mask.cast(np.bool_).columns(first_choice + np.minimum(choice, count - 1))
    # With both of its choices masked, a sign still decides.
    scores = allowed.apply("Where", scores, scores.apply("Sign") * by_sign.astype(np.float64) + _MASKED)
    return scores.apply("ArgMax", axis=2, keepdims=0) + heads["low"].astype(np.int64)
