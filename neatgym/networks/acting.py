"""From an observation to an action, in compiled code: scale, activate, decode."""

import functools
import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from neatgym.core.jit import entry_point, kernel, subkernel
from neatgym.networks.activation import Network, Phenotypes, activate, learn, network_at

REAL, WHOLE, SIGN, BEST, RAW = range(5)
HEAD = np.dtype(
    [
        ("low", "f8"),
        ("high", "f8"),
        ("kind", "i8"),
        ("output", "u8"),
        ("choice", "u8"),
        ("count", "u8"),
        ("centre", "f8"),
        ("gain", "f8"),
    ],
    align=True,
)
"""How one number of the action is read from the outputs, starting at `output`.

REAL and WHOLE stretch one output over [low, high]. SIGN and BEST pick one of `count` values from `low` up,
by one output's sign or by the highest of `count` outputs; `choice` is where their part of the mask starts.
An output counts as `(output - centre) * gain`, up to ±1. RAW passes it on as it is.
"""


class Codec(NamedTuple):
    """An `Interface` as kernels take it. It holds working space, so each thread needs its own."""

    nearness: np.ndarray
    offset: np.ndarray
    scale: np.ndarray
    heads: np.ndarray
    rows: int
    inputs: np.ndarray
    outputs: np.ndarray
    modules: np.ndarray
    """The module that gave each row's outputs."""


class Buffers(NamedTuple):
    """One step, as kernels take it."""

    observation: np.ndarray
    mask: np.ndarray
    action: np.ndarray


@subkernel
def act(
    network: Network,
    codec: Codec,
    observation: np.ndarray,
    mask: np.ndarray,
    action: np.ndarray,
) -> bool:
    """In a kernel, one step of a network: it fills `action`, and tells whether the observation was finite.

    `network` comes from `network_at`, and `codec` from `Interface.codec`.
    """
    width = np.uint64(len(codec.inputs))
    finite = True
    for row in range(codec.rows):
        if codec.rows > 1 and not mask[row]:
            continue
        seen = observation[row * len(codec.inputs) :]
        for index in range(width):
            near, value = codec.nearness[index], np.float64(seen[index])
            value = near / (near + abs(value)) if near else value
            codec.inputs[index] = (value - codec.offset[index]) * codec.scale[index]
            finite &= abs(seen[index]) < math.inf
        outputs = codec.outputs[row : row + 1] if codec.rows > 1 else codec.outputs
        codec.modules[row] = activate(network, codec.inputs, outputs)
        learn(network)
    for index in range(len(action)):
        action[index] = decode(codec.heads[index], codec.outputs, mask)
    return finite


@subkernel
def decode(head: np.record, outputs: np.ndarray, mask: np.ndarray) -> float:
    if head.kind == SIGN:
        if bool(mask[head.choice]) != bool(mask[head.choice + np.uint64(1)]):
            return head.low + (not mask[head.choice])
        return head.low + (outputs[head.output] > head.centre)
    if head.kind == BEST:
        best, highest = 0.0, -math.inf
        for choice in range(head.count):
            if mask[head.choice + choice] and outputs[head.output + choice] > highest:
                best, highest = float(choice), outputs[head.output + choice]
        return head.low + best
    if head.kind == RAW:
        return outputs[head.output]
    value = _stretch(outputs[head.output], head)
    return value if head.kind == REAL else np.floor(value + 0.5)


@subkernel
def _stretch(output: float, head: np.record) -> float:
    """From ±1 to [low, high]. Towards an open side the reach is about 1,000."""
    low, high = head.low, head.high
    if low > -math.inf and high < math.inf:
        slope = 0.5 * (high - low) * head.gain
        return min(high, max(low, 0.5 * (low + high) - slope * head.centre + slope * output))
    output = min(1.0, max(-1.0, (output - head.centre) * head.gain))
    if low > -math.inf:
        return low + (1.0 + output) / (1.002 - output)
    if high < math.inf:
        return high - (1.0 - output) / (1.002 + output)
    return output / math.sqrt(1.000001 - output * output)


_starters: dict[np.dtype, Callable[..., Iterator[bool]]] = {}


def decider(phenotypes: Phenotypes, acting: np.ndarray, codec: Codec, buffers: Buffers) -> Callable[[], bool]:
    """Each call has the network `acting[0]` fill the action, and tells whether the observation was finite."""
    # Finding the arguments' types takes ten times as long as the rest, and only the observation's varies.
    if (start := _starters.get(buffers.observation.dtype)) is None:
        start = _starters[buffers.observation.dtype] = entry_point(
            _decisions, phenotypes, acting, codec, buffers
        )
    decide = functools.partial(next, start(phenotypes, acting, codec, buffers))
    # The kernel holds no reference to its arrays.
    vars(decide)["arrays"] = phenotypes, acting, codec, buffers
    return decide


@kernel
def _decisions(phenotypes: Phenotypes, acting: np.ndarray, codec: Codec, buffers: Buffers) -> Iterator[bool]:
    """A generator takes its arguments in once, and that costs ten times a small network's step."""
    while True:
        yield _decide(phenotypes, acting, codec, buffers)


@subkernel
def _decide(phenotypes: Phenotypes, acting: np.ndarray, codec: Codec, buffers: Buffers) -> bool:
    return act(network_at(phenotypes, acting[0]), codec, buffers.observation, buffers.mask, buffers.action)


@kernel
def act_rows(
    phenotypes: Phenotypes, codec: Codec, rows: np.ndarray, mask: np.ndarray, actions: np.ndarray
) -> None:
    for index in range(len(actions)):
        network = network_at(phenotypes, index)
        for row in range(len(rows)):
            for unit in range(len(network.values)):
                network.values[unit] = 0.0
            act(network, codec, rows[row], mask, actions[index, row])


@kernel
def decode_rows(heads: np.ndarray, outputs: np.ndarray, mask: np.ndarray, actions: np.ndarray) -> None:
    for row in range(len(outputs)):
        for index in range(len(heads)):
            actions[row, index] = decode(heads[index], outputs[row], mask)
