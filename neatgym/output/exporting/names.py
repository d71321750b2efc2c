"""What to call the parts of a space, and the units that read and drive them."""

from collections.abc import Iterator

import numpy as np
from gymnasium import Space
from gymnasium.spaces import Dict, Discrete, MultiDiscrete, Tuple

from neatgym.networks import spaces
from neatgym.networks.acting import BEST
from neatgym.networks.policy import Policy
from neatgym.output.exporting.circuit import Circuit


def named_leaves(space: Space, name: str) -> Iterator[tuple[str, Space]]:
    """Each simple space, under the expression that picks it out, such as `observation['position']`."""
    if isinstance(space, Dict | Tuple):
        for key, part in space.items() if isinstance(space, Dict) else enumerate(space):
            yield from named_leaves(part, f"{name}[{key!r}]")
    else:
        yield name, space


def unit_names(policy: Policy, circuit: Circuit) -> list[str]:
    inputs, outputs, layout = input_names(policy), _output_names(policy), policy.layout
    names = ["bias", *(inputs[sensor] for sensor in circuit.sensors)]
    for neuron in circuit.neurons:
        module, output = divmod(neuron.node - layout.inputs - 1, layout.module_width)
        if neuron.node >= layout.first_hidden:
            names.append(f"node {neuron.node}")
        else:
            names.append(f"module {module}: " * (layout.modules > 1) + [*outputs, "preference"][output])
    return names


def input_names(policy: Policy) -> list[str]:
    if policy.interface.input_names:
        return policy.interface.input_names
    if policy.interface.per_row:
        return list(_elements("row", policy.interface.input_shape))
    names: list[str] = []
    for name, leaf in named_leaves(policy.interface.observation_space, "obs"):
        elements = _elements(name, leaf.shape or ())
        if isinstance(leaf, Discrete | MultiDiscrete):
            for element, count, start in zip(elements, *spaces.choices(leaf), strict=True):
                names += _values(element, count, start)
        else:
            names += elements
    return names


def _output_names(policy: Policy) -> list[str]:
    if policy.interface.output_names:
        return policy.interface.output_names
    if policy.interface.per_row:
        return ["the row's score"]
    leaves = named_leaves(policy.interface.action_space, "action")
    elements = (element for name, leaf in leaves for element in _elements(name, leaf.shape or ()))
    names: list[str] = []
    for element, head in zip(elements, policy.interface.heads, strict=True):
        names += _values(element, head["count"], head["low"]) if head["kind"] == BEST else [element]
    return names


def _elements(name: str, shape: tuple[int, ...]) -> Iterator[str]:
    return (f"{name}{list(index)}" if index else name for index in np.ndindex(shape))


def _values(element: str, count: int, start: float) -> list[str]:
    return [f"{element} = {int(start) + offset}" for offset in range(count)]
