"""From an observation to an action, in compiled code: scale, activate, decode."""

import functools
import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from neatgym.jit import kernel, subkernel
from neatgym.neural.activation import Network, Wiring, activate, learn, network_at

REAL, WHOLE, SIGN, BEST = range(4)
HEAD = np.dtype(
    [("low", "f8"), ("high", "f8"), ("kind", "i8"), ("output", "u8"), ("choice", "u8"), ("count", "u8")],
    align=True,
)
"""How one number of the action is read from the outputs, starting at `output`.

REAL and WHOLE stretch one output over [low, high]. SIGN and BEST pick one of `count` values from `low` up,
by one output's sign or by the highest of `count` outputs; `choice` is where their part of the mask starts.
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


class Lanes(NamedTuple):
    """Episodes that are played side by side, one a row."""

    networks: np.ndarray
    """Which network plays, or `IDLE`."""
    observations: np.ndarray
    masks: np.ndarray
    actions: np.ndarray
    quiet: np.ndarray
    """Steps since each input was last other than zero. It has no columns unless the run asks for this."""


IDLE = -1


@subkernel
def act(
    network: Network,
    codec: Codec,
    observation: np.ndarray,
    mask: np.ndarray,
    action: np.ndarray,
    quiet: np.ndarray,
) -> bool:
    """Fill `action`. Returns whether the observation was finite."""
    width = np.uint64(len(codec.inputs))
    finite = True
    for index in range(len(quiet)):
        quiet[index] += 1
    for row in range(codec.rows):
        if codec.rows > 1 and not mask[row]:
            continue
        seen = observation[row * len(codec.inputs) :]
        for index in range(width):
            near, value = codec.nearness[index], np.float64(seen[index])
            value = near / (near + abs(value)) if near else value
            codec.inputs[index] = (value - codec.offset[index]) * codec.scale[index]
            finite &= abs(seen[index]) < math.inf
        for index in range(len(quiet)):
            quiet[index] = 0 if seen[index] else quiet[index]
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
        return head.low + (outputs[head.output] > 0)
    if head.kind == BEST:
        best, highest = 0.0, -math.inf
        for choice in range(head.count):
            if mask[head.choice + choice] and outputs[head.output + choice] > highest:
                best, highest = float(choice), outputs[head.output + choice]
        return head.low + best
    value = _stretch(outputs[head.output], head.low, head.high)
    return value if head.kind == REAL else np.floor(value + 0.5)


@subkernel
def _stretch(output: float, low: float, high: float) -> float:
    """From ±1 to [low, high]. Towards an open side the reach is about 1,000."""
    if low > -math.inf and high < math.inf:
        return min(high, max(low, 0.5 * (low + high) + 0.5 * (high - low) * output))
    if low > -math.inf:
        return low + (1.0 + output) / (1.002 - output)
    if high < math.inf:
        return high - (1.0 - output) / (1.002 + output)
    return output / math.sqrt(1.000001 - output * output)


def decider(wiring: Wiring, codec: Codec, lanes: Lanes) -> Callable[[], int]:
    """Each call decides once in each busy lane, and gives one whose observation isn't finite, or `IDLE`."""
    decide = functools.partial(next, _decisions(wiring, codec, lanes))
    # The kernel holds no reference to its arrays.
    vars(decide)["arrays"] = wiring, codec, lanes
    return decide


@kernel
def _decisions(wiring: Wiring, codec: Codec, lanes: Lanes) -> Iterator[int]:
    """A generator takes its arguments in once, and that costs ten times a small network's step."""
    while True:
        yield _act_lanes(wiring, codec, lanes)


@subkernel
def _act_lanes(wiring: Wiring, codec: Codec, lanes: Lanes) -> int:
    for lane in range(len(lanes.networks)):
        if lanes.networks[lane] != IDLE:
            network, mask = network_at(wiring, lanes.networks[lane]), lanes.masks[lane]
            if not act(
                network, codec, lanes.observations[lane], mask, lanes.actions[lane], lanes.quiet[lane]
            ):
                return lane
    return IDLE


@kernel
def decode_rows(heads: np.ndarray, outputs: np.ndarray, mask: np.ndarray, actions: np.ndarray) -> None:
    for row in range(len(outputs)):
        for index in range(len(heads)):
            actions[row, index] = decode(heads[index], outputs[row], mask)
