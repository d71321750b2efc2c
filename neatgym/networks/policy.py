"""One evolved network, ready to act."""

import functools
import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium.spaces import Box
from numpy.typing import ArrayLike

from neatgym.core.display import Displayable
from neatgym.core.errors import NeatgymError, refuse_neat_python
from neatgym.genomes import functions
from neatgym.genomes.genomes import Genomes
from neatgym.genomes.layout import Layout
from neatgym.networks import neat_python, policy_file
from neatgym.networks.activation import Phenotypes, Plasticity
from neatgym.networks.actor import Actor
from neatgym.networks.batch import fresh_copy
from neatgym.networks.expression import express
from neatgym.networks.genes import gene_lines
from neatgym.networks.interface import Interface
from neatgym.networks.policy_file import Origin
from neatgym.networks.single import Network, actions_for, checked_rows, members, network_of

CHAMPION = "champion.json"


@dataclass(eq=False, repr=False)
class Policy(Displayable):
    """A network with all that it needs to act: its spaces, and the scaling of its inputs.

    It plays one episode at a time, so give each thread its own `copy.copy(policy)`. A notebook shows it as a
    picture of the network.
    """

    genome: Genomes
    """Its genes, as `Genomes` of size 1."""
    layout: Layout
    """The `Layout` of its nodes."""
    interface: Interface
    """Its spaces and its input scaling, as an `Interface`."""
    plasticity: Plasticity | None = None
    """The rule by which its weights change as it acts, if they do."""
    formula: str | None = None
    """The formula that gave the weights, or the program that the network computes, if there is one."""
    origin: Origin = field(default_factory=Origin)
    """The task, the environment's id and the keywords that it was trained with."""

    def act(self, observation: Any, info: Mapping[str, Any] | None = None) -> Any:
        """The action for `observation`, within `info["action_mask"]` if there is one."""
        return self._actor.act(observation, info)

    def predict(self, observations: Any) -> np.ndarray:
        """The action for each of many observations, each starting with no memory."""
        interface, width = self.interface, self.interface.rows * self.interface.inputs
        if isinstance(interface.observation_space, Box):
            shape = interface.observation_space.shape
            if np.shape(observations)[1:] != shape:
                raise NeatgymError(
                    f"predict takes rows of the shape {shape}, not the shape {np.shape(observations)}"
                )
            rows = np.reshape(observations, (-1, width))
        else:
            rows = np.empty((len(observations), width))
            for row, observation in zip(rows, observations, strict=True):
                interface.observer(row)(observation)
        # Rounded as `act` does.
        rows = checked_rows(rows, width).astype(np.float32).astype(np.float64)
        actions = members(interface, actions_for(fresh_copy(self.phenotypes), interface, rows)[0])
        return actions.astype(interface.action_space.dtype or object)

    @functools.cached_property
    def activate(self) -> Callable[[ArrayLike], Any]:
        """As `Network.activate`, so a score function can be given a policy.

        Its memory is apart from `act`'s.
        """
        return self._network.activate

    def genes(self) -> str:
        """A line for each node and each link."""
        return "\n".join(gene_lines(self.genome, self.layout, self.interface))

    def reset(self) -> None:
        """Call this between episodes: a recurrent or plastic network has memory."""
        if "_network" in vars(self):
            self._network.reset()
        running = self._actor.phenotypes
        running.values[:] = 0
        running.synapses[:] = self.phenotypes.synapses

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write it as JSON, which `load_policy` reads."""
        parts = self.genome, self.layout, self.interface, self.plasticity, self.formula, self.origin
        policy_file.write(policy_file.Parts(*parts), Path(path))

    @functools.cached_property
    def phenotypes(self) -> Phenotypes:
        """The network in the form that kernels take, as an episode starts."""
        return express(self.genome, self.layout, self.plasticity)

    @property
    def hidden_nodes(self) -> list[int]:
        """The ids of the hidden nodes that the outputs depend on."""
        units = self.phenotypes.units["node"][: self.phenotypes.unit_starts[-1]]
        return sorted(units[units >= self.layout.first_hidden].tolist())

    @property
    def link_count(self) -> int:
        """How many links the outputs depend on."""
        return int(self.phenotypes.synapse_starts[-1])

    @property
    def module_count(self) -> int:
        """How many modules it has."""
        return int(self.layout.module_of(self.genome.nodes["id"]).max()) + 1

    @property
    def module(self) -> int:
        """The module that gave the last action."""
        codec = self._actor.codec
        row = self._actor.buffers.action[0] - codec.heads["low"][0] if self.interface.per_row else 0
        return int(codec.modules[max(0, min(int(row), codec.rows - 1))])

    def __repr__(self) -> str:
        return f"<Policy with {len(self.hidden_nodes)} hidden nodes and {self.link_count} links>"

    def __copy__(self) -> Policy:
        """The same network with memory of its own, as at the start of an episode."""
        return replace(self)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in ("activate", "_network")}

    @functools.cached_property
    def _network(self) -> Network:
        return network_of(self)

    @functools.cached_property
    def _actor(self) -> Actor:
        return Actor(fresh_copy(self.phenotypes), self.interface)


def load_policy(
    path: str | os.PathLike[str], *, time_step: float | None = None, plugins: Iterable[object] = ()
) -> Policy:
    """The policy in a file, the champion of a run folder, or a network that neat-python exported as JSON.

    neat-python's continuous-time and spiking networks need the `time_step` by which each `act` advances them.
    `plugins` register the activations and aggregations of your own that the file names.
    """
    file = Path(path, CHAMPION) if Path(path).is_dir() else Path(path)
    document = policy_file.document_in(file)
    foreign = isinstance(document, dict) and "network_type" in document
    # A plugin file runs each time that it is loaded, so only where it may be needed.
    if plugins and (foreign or policy_file.names_functions(document)):
        functions.load_plugins(plugins)
    if foreign:
        return Policy(*neat_python.read(document, file, time_step))
    if time_step is not None:
        raise NeatgymError(f"time_step is for neat-python's networks, and {file} holds its own")
    return Policy(*policy_file.read(document, file))


def as_policy(policy: Policy | Network | str | os.PathLike[str], plugins: Iterable[object] = ()) -> Policy:
    refuse_neat_python(policy)
    if isinstance(policy, Network):
        return policy.policy
    return policy if isinstance(policy, Policy) else load_policy(policy, plugins=plugins)
