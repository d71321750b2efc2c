"""One evolved network, ready to act."""

import functools
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium.spaces import Box

from neatgym.errors import NeatgymError
from neatgym.genetics.genomes import Genomes
from neatgym.genetics.layout import Layout
from neatgym.neural.acting import IDLE, Codec, Lanes, decider
from neatgym.neural.activation import Plasticity, Wiring
from neatgym.neural.expression import express
from neatgym.neural.interface import Interface
from neatgym.neural.networks import fresh_copy


@dataclass(frozen=True)
class Origin:
    """Where a policy was trained, so that `eval` and `play` can go back there."""

    task: str | None = None
    env_id: str | None = None
    """None if the env came from a function, or the task is a table."""
    env: dict[str, Any] = field(default_factory=dict)
    max_steps: int | None = None
    """None if the env's own limit applied."""


@dataclass(eq=False, repr=False)
class Policy:
    genome: Genomes
    layout: Layout
    interface: Interface
    plasticity: Plasticity | None = None
    formula: str | None = None
    """The formula that gave the weights, if the weights strategy has one."""
    origin: Origin = field(default_factory=Origin)

    def act(self, observation: Any, info: Mapping[str, Any] | None = None) -> Any:
        """The action for `observation`, within `info["action_mask"]` if there is one."""
        return self._actor(observation, info)

    def reset(self) -> None:
        """Call this between episodes: a recurrent or plastic network has memory."""
        running = self._workspace[0]
        running.values[:] = 0
        running.synapses[:] = self.wiring.synapses

    def save(self, path: str | os.PathLike[str]) -> None:
        from neatgym.storage.policy_file import save_policy

        save_policy(self, Path(path))

    @functools.cached_property
    def wiring(self) -> Wiring:
        """The network as an episode starts."""
        return express(self.genome, self.layout, self.plasticity)

    @property
    def hidden_nodes(self) -> list[int]:
        """The ids of the hidden nodes that the outputs depend on."""
        units = self.wiring.units["node"][: self.wiring.unit_starts[-1]]
        return sorted(units[units >= self.layout.first_hidden].tolist())

    @property
    def link_count(self) -> int:
        """How many links the outputs depend on."""
        return int(self.wiring.synapse_starts[-1])

    @property
    def module_count(self) -> int:
        return int(self.layout.module_of(self.genome.nodes["id"]).max()) + 1

    @property
    def module(self) -> int:
        """The module that gave the last action."""
        _, codec, lanes = self._workspace
        row = lanes.actions[0, 0] - codec.heads["low"][0] if self.interface.per_row else 0
        return int(codec.modules[max(0, min(int(row), codec.rows - 1))])

    def __repr__(self) -> str:
        return f"<Policy with {len(self.hidden_nodes)} hidden nodes and {self.link_count} links>"

    def __copy__(self) -> "Policy":
        """The same network with memory of its own, as at the start of an episode."""
        return replace(self)

    def __getstate__(self) -> dict[str, Any]:
        # The actor is bound to machine code and to this policy's buffers.
        return {name: value for name, value in vars(self).items() if name != "_actor"}

    @functools.cached_property
    def _workspace(self) -> tuple[Wiring, Codec, Lanes]:
        return fresh_copy(self.wiring), self.interface.codec(), self.interface.lanes(1)

    @functools.cached_property
    def _actor(self) -> Callable[[Any, Mapping[str, Any] | None], Any]:
        interface, lanes, decide = self.interface, self._workspace[-1], decider(*self._workspace)
        lanes.networks[0], mask, masked = 0, lanes.masks[0], True
        observe, action = interface.observer(lanes.observations[0]), interface.reader(lanes.actions[0])
        shape = interface.observation_space.shape if isinstance(interface.observation_space, Box) else None

        def actor(observation: Any, info: Mapping[str, Any] | None) -> Any:
            nonlocal masked
            # The attribute first, since `np.shape` takes as long as the network does.
            if shape is not None and getattr(observation, "shape", None) != shape != np.shape(observation):
                raise NeatgymError(f"the observation has the shape {np.shape(observation)}, not {shape}")
            observe(observation)
            if masked or (info and "action_mask" in info):
                masked = interface.read_mask(info, mask)
            if decide() != IDLE:
                raise NeatgymError(f"the observation isn't finite: {observation}")
            return action()

        return actor
