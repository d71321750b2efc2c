"""A network that acts on Python's observations, one step at a time."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from gymnasium.spaces import Box

from neatgym.core.errors import NeatgymError
from neatgym.networks.acting import decider
from neatgym.networks.activation import Phenotypes
from neatgym.networks.interface import Interface

Act = Callable[[Any, Mapping[str, Any] | None], Any]
"""From an observation and its `info` to an action."""


def bad_observation(observation: Any) -> NeatgymError:
    return NeatgymError(f"the environment gave an observation that isn't finite: {observation}")


class Actor:
    """`act` runs the network `acting[0]` of the phenotypes, whose state it changes."""

    def __init__(
        self, phenotypes: Phenotypes, interface: Interface, scaling: np.ndarray | None = None
    ) -> None:
        self.phenotypes, self.interface = phenotypes, interface
        self.codec, self.buffers, self.acting = (
            interface.codec(scaling),
            interface.buffers(),
            np.zeros(1, np.int64),
        )
        self.act = self._bound()

    def _bound(self) -> Act:
        """A closure, since looking attributes up would cost as much as a small network does."""
        interface, (row, mask, decision) = self.interface, self.buffers
        decide = decider(self.phenotypes, self.acting, self.codec, self.buffers)
        observe, action, masked = interface.observer(row), interface.reader(decision), True
        space = interface.observation_space
        shaped = row.reshape(space.shape) if isinstance(space, Box) else row
        shape = space.shape if isinstance(space, Box) else "no shape"

        def act(observation: Any, info: Mapping[str, Any] | None) -> Any:
            nonlocal masked
            if getattr(observation, "shape", None) == shape:
                shaped[...] = observation
            else:
                observe(observation)
            if masked or (info and "action_mask" in info):
                masked = interface.read_mask(info, mask)
            if not decide():
                raise bad_observation(observation)
            return action()

        return act

    def __getstate__(self) -> dict[str, Any]:
        # `act` is bound to machine code and to these very buffers.
        return {name: value for name, value in vars(self).items() if name != "act"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self.act = self._bound()
