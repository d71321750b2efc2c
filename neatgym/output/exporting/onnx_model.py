"""The policy as an ONNX model, from a batch of observations to a batch of actions."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from gymnasium import Space
from gymnasium.spaces import Box, Discrete, MultiDiscrete

from neatgym.core.errors import NeatgymError
from neatgym.networks import spaces
from neatgym.networks.acting import RAW, SIGN, WHOLE
from neatgym.networks.interface import Interface
from neatgym.networks.policy import Policy
from neatgym.output.exporting.circuit import Circuit
from neatgym.output.exporting.names import named_leaves
from neatgym.output.exporting.onnx_graph import Graph, Tensor
from neatgym.output.exporting.onnx_network import outputs_of

_FAR = 1e200
# Scores below any output: of a choice that is masked, and of one that only fills a row up.
_MASKED, _FILLER = -4 * _FAR, -8 * _FAR


def model_bytes(policy: Policy) -> bytes:
    circuit, interface = Circuit.of(policy), policy.interface
    if policy.plasticity is not None:
        raise NeatgymError("an .onnx export has fixed weights, and this network is plastic: export it to .py")
    if circuit.has_memory and interface.per_row:
        raise NeatgymError("an .onnx export can't carry memory from row to row: export it to .py")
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
    codec, values = interface.codec(), inputs.filled(1.0)
    if sensors := circuit.sensors:
        seen, near = inputs.columns(sensors), codec.nearness[sensors]
        if near.any():
            reach = np.where(near > 0, near, 1.0)
            seen = seen * (near == 0).astype(np.float64) + seen.filled(1.0) * near / (
                seen.apply("Abs") + reach
            )
        values = values.joined((seen - codec.offset[sensors]) * codec.scale[sensors])
    return outputs_of(circuit, values).columns(range(interface.outputs))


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
    if heads["kind"][0] == RAW:
        return output
    output = ((output - heads["centre"]) * heads["gain"]).apply("Max", -1.0).apply("Min", 1.0)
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
    """Every head picks the best of a row of scores.

    A head that goes by sign has the row (centre, its output).
    """
    by_sign, choice = (heads["kind"] == SIGN)[:, None], np.arange(heads["count"].max(), dtype=np.int64)
    first_output, first_choice, count = (
        heads[name].astype(np.int64)[:, None] for name in ("output", "choice", "count")
    )
    centre = heads["centre"][0]
    padded, zero, filler = outputs.joined(outputs.filled(centre), outputs.filled(_FILLER)), -2, -1
    columns = np.where(by_sign & (choice == 0), zero, first_output + choice - by_sign)
    scores = padded.columns(np.where(choice < count, columns, filler))
    allowed = mask.cast(np.bool_).columns(first_choice + np.minimum(choice, count - 1))
    # With both of its choices masked, a sign still decides.
    scores = allowed.apply("Where", scores, (scores - centre).apply("Sign") * (by_sign * _FAR) + _MASKED)
    return scores.apply("ArgMax", axis=2, keepdims=0) + heads["low"].astype(np.int64)
