"""A policy evolved with neatgym. It needs only Python's standard library.

    reset()                           before each episode
    action = act(observation, info)   at each step; `info` may be left out, or hold an "action_mask"

Observations may be numbers, lists or arrays. An action is an int, or nested lists, tuples and dicts.
"""

from __future__ import annotations

import math
import struct
from array import array
from collections.abc import Callable, Iterator, Mapping
from math import inf
from typing import Any

POLICY: dict[str, Any] = {}

_FUNCTIONS: dict[str, Callable[..., Any]] = {}
# What the bias, each sensor and each neuron last showed; and each neuron's weights and state.
_values: list[float] = []
_weights: list[list[float]] = []
_states: list[list[float]] = []


def reset() -> None:
    """Forget the last episode."""
    _values[:] = [1.0] + [0.0] * (len(POLICY["sensors"]) + len(POLICY["neurons"]))
    _weights[:] = [list(neuron["weights"]) for neuron in POLICY["neurons"]]
    _states[:] = [[0.0] * 4 for _ in POLICY["neurons"]]


def act(observation: Any, info: Mapping[str, Any] | None = None) -> Any:
    """The action for `observation`, within `info["action_mask"]` if there is one."""
    if not _values:
        reset()
    # The policy was trained on observations rounded to 32 bits.
    inputs = array("f", _inputs(POLICY["observation"], observation))
    if not all(map(math.isfinite, inputs)):
        raise ValueError(f"the observation isn't finite: {observation}")
    mask = list(_allowed(POLICY["action"], info.get("action_mask") if info else None))
    if len(mask) != POLICY["choices"]:
        raise ValueError(f"the action mask has {len(mask)} entries for {POLICY['choices']} choices")
    if POLICY["per_row"]:
        width = len(inputs) // len(mask)
        outputs = [_step(inputs[row * width :])[0] if mask[row] else 0.0 for row in range(len(mask))]
    else:
        outputs = _step(inputs)
    return _action(POLICY["action"], (_decoded(head, outputs, mask) for head in POLICY["heads"]))


def _step(inputs: array[float]) -> list[float]:
    """Signals change in place, so a link from a neuron that fires later carries the last step's value."""
    first_neuron = 1 + len(POLICY["sensors"])
    _values[1:first_neuron] = [
        ((near / (near + abs(inputs[index])) if near else inputs[index]) - offset) * gain
        for index, near, offset, gain in POLICY["sensors"]
    ]
    for state in _states:
        state[1] = 0.0
    for _ in range(POLICY["substeps"]):
        signals = _values[:first_neuron] + [state[0] for state in _states]
        for index, neuron in enumerate(POLICY["neurons"]):
            drive = _drive(neuron, _weights[index], signals)
            if neuron["activation"]:
                drive = _FUNCTIONS["saturated"](_FUNCTIONS[neuron["activation"]](drive))
            stepped = _FUNCTIONS["step"](drive, _states[index], neuron["constants"], POLICY["time_step"])
            _states[index] = list(map(_FUNCTIONS["saturated"], stepped))
            if not POLICY["synchronous"]:
                signals[first_neuron + index] = _states[index][0]
    _values[first_neuron:] = [state[1] for state in _states]
    if POLICY["plasticity"]:
        _learn(first_neuron, POLICY["plasticity"])
    # Of several modules, the one whose last output is highest acts.
    return [_values[unit] for unit in max(POLICY["modules"], key=lambda units: _values[units[-1]])]


def _drive(neuron: dict[str, Any], weights: list[float], signals: list[float]) -> float:
    total, bias, terms = 0.0, 0.0, []
    for link, source in enumerate(neuron["sources"]):
        if source == 0 and POLICY["bias_last"]:
            bias += weights[link]
        else:
            terms.append(weights[link] * signals[source])
            total += terms[-1]
    if neuron["aggregation"]:
        name, empty = neuron["aggregation"]
        total = _FUNCTIONS[name](terms) if terms else empty
    return _FUNCTIONS["saturated"](bias + neuron["response"] * total) if POLICY["bias_last"] else total


def _learn(first_neuron: int, rule: dict[str, float]) -> None:
    for index, neuron in enumerate(POLICY["neurons"]):
        value, weights = _values[first_neuron + index], _weights[index]
        slope = rule["correlation"] * value + rule["sender"]
        offset = rule["receiver"] * value + rule["constant"]
        for link, source in enumerate(neuron["sources"]):
            weight = weights[link] + (slope * _values[source] + offset)
            weights[link] = min(rule["limit"], max(-rule["limit"], weight))


def _decoded(head: dict[str, Any], outputs: list[float], mask: list[bool]) -> float:
    """One number of the action."""
    kind, first, low = head["kind"], head["output"], head["low"]
    allowed = [choice for choice in range(head["count"]) if mask[head["choice"] + choice]]
    if kind == "sign":
        return low + (allowed[0] if len(allowed) == 1 else outputs[first] > head["centre"])
    if kind == "best":
        return low + max(allowed, key=lambda choice: outputs[first + choice], default=0)
    if kind == "raw":
        return outputs[first]
    value = _stretched(outputs[first], low, head["high"], head["centre"], head["gain"])
    return value if kind == "real" else math.floor(value + 0.5)


def _stretched(output: float, low: float, high: float, centre: float, gain: float) -> float:
    if low > -inf and high < inf:
        slope = 0.5 * (high - low) * gain
        return min(high, max(low, 0.5 * (low + high) - slope * centre + slope * output))
    output = min(1.0, max(-1.0, (output - centre) * gain))
    if low > -inf:
        return low + (1.0 + output) / (1.002 - output)
    if high < inf:
        return high - (1.0 - output) / (1.002 + output)
    return output / math.sqrt(1.000001 - output * output)


def _flat(value: Any) -> list[Any]:
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, (list, tuple)):
        return [number for item in value for number in _flat(item)]
    return [value]


def _inputs(space: dict[str, Any], observation: Any) -> Iterator[float]:
    if "parts" in space:
        for key, part in space["parts"]:
            yield from _inputs(part, observation[key])
        return
    numbers = _flat(observation)
    if len(numbers) != math.prod(space["shape"]):
        raise ValueError(f"the observation has {len(numbers)} numbers, but its shape is {space['shape']}")
    if space["type"] in ("Box", "MultiBinary"):
        yield from numbers
        return
    for index, (start, count) in enumerate(space["values"]):
        if numbers[index] not in range(start, start + count):
            raise ValueError(f"the observation {numbers[index]} isn't from {start} to {start + count - 1}")
        yield from (numbers[index] == value for value in range(start, start + count))


def _allowed(space: dict[str, Any], mask: Any) -> Iterator[bool]:
    if "parts" in space:
        for key, part in space["parts"]:
            yield from _allowed(part, None if mask is None else mask[key])
    elif mask is None or space["type"] == "Box":
        yield from [True] * sum(count for _, count in space["values"])
    elif space["type"] == "MultiBinary":
        # 0 and 1 force that value, and 2 leaves the choice open.
        for entry in _flat(mask):
            yield from (entry != 1, entry != 0)
    else:
        yield from map(bool, _flat(mask))


def _action(space: dict[str, Any], numbers: Iterator[float]) -> Any:
    if "parts" in space:
        parts = {key: _action(part, numbers) for key, part in space["parts"]}
        return parts if space["type"] == "Dict" else tuple(parts.values())
    return _shaped(space["shape"], space["float"], numbers)


def _shaped(shape: list[int], float_code: str | None, numbers: Iterator[float]) -> Any:
    if shape:
        return [_shaped(shape[1:], float_code, numbers) for _ in range(shape[0])]
    number = next(numbers)
    return struct.unpack(float_code, struct.pack(float_code, number))[0] if float_code else int(number)
