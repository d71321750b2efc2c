"""The inputs and outputs of a problem that has no environment, as the user gives them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from gymnasium import Space
from gymnasium.spaces import Box

from neatgym.core.errors import NeatgymError, refuse_neat_python
from neatgym.core.settings import MAX_INPUTS
from neatgym.genomes.neurons import Neurons
from neatgym.networks import spaces
from neatgym.networks.interface import Interface

Inputs = int | Sequence[str]
Outputs = int | Sequence[str] | Space


class Ports(NamedTuple):
    inputs: int
    outputs: int | Space
    """So many numbers as the neurons give them, or a space."""
    input_names: list[str] | None = None
    output_names: list[str] | None = None

    @staticmethod
    def of(inputs: Inputs, outputs: Outputs, output_names: Sequence[str] | None = None) -> Ports:
        """Each is a count or a list of names.

        `outputs` may be a space, whose names are then `output_names`.
        """
        count, input_names = _counted("inputs", inputs)
        names = None if output_names is None else _counted("output_names", [*output_names])[1]
        if isinstance(outputs, Space):
            return Ports(count, outputs, input_names, names)
        width, own_names = _counted("outputs", outputs)
        return Ports(count, width, input_names, names or own_names)

    def interface(self, neurons: Neurons) -> Interface:
        observations = Box(-np.inf, np.inf, (self.inputs,))
        if isinstance(self.outputs, Space):
            interface = Interface(observations, self.outputs, span=neurons.span)
        elif neurons.within_one:
            interface = Interface(observations, Box(-1, 1, (self.outputs,)))
        else:
            interface = Interface.raw(self.inputs, self.outputs)
        interface.name(self.input_names, self.output_names)
        return interface

    def saved(self) -> list[Any]:
        outputs = spaces.to_json(self.outputs) if isinstance(self.outputs, Space) else self.outputs
        return [self.input_names or self.inputs, outputs, self.output_names]

    @staticmethod
    def from_saved(saved: Sequence[Any]) -> Ports:
        inputs, outputs, names = saved
        return Ports.of(inputs, spaces.from_json(outputs) if isinstance(outputs, dict) else outputs, names)


def _counted(role: str, given: Any) -> tuple[int, list[str] | None]:
    refuse_neat_python(given)
    listed = (
        not isinstance(given, str)
        and hasattr(given, "__len__")
        and all(isinstance(name, str) for name in given)
    )
    count = len(given) if listed else given
    if not isinstance(count, int | np.integer) or not 1 <= count <= MAX_INPUTS:
        raise NeatgymError(
            f"{role} must be a whole number from 1 to {MAX_INPUTS:,}, or a list of names, not {given!r:.80}"
        )
    return int(count), [*map(str, given)] if listed else None
