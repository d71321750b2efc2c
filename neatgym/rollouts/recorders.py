"""How a strategy learns more of an episode than its last numbers. Nothing is kept unless one asks."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from neatgym.networks.acting import Buffers
from neatgym.networks.activation import Phenotypes


class Trajectory(NamedTuple):
    """One episode, as a `Recorder` is given it.

    The first three fields have a row for each step, or none if no recorder asks for `steps`.
    """

    observations: np.ndarray
    """What the network was shown: flat, and not yet scaled."""
    masks: np.ndarray
    """The action mask: the choices that it had."""
    rewards: np.ndarray
    """What the environment paid."""
    synapses: np.ndarray
    """The links in use as the episode left them: each one's `weight`, and its index in the genome, `gene`."""


class Recorder(NamedTuple):
    """A strategy's request to keep something of each episode. Nothing is kept unless one asks."""

    summarise: Callable[[Trajectory], Any]
    """Makes a record from a `Trajectory`.

    It runs where the episode is played, perhaps in another process, so return something small.
    """
    steps: bool = True
    """Whether it reads the steps, which take time to keep."""
    collect: Callable[[list[Any]], None] | None = None
    """Is given the records of each batch of episodes, in the same order for any number of workers."""


class Steps(NamedTuple):
    observations: np.ndarray
    masks: np.ndarray
    rewards: np.ndarray

    @staticmethod
    def room(count: int, like: Buffers) -> Steps:
        observations, masks = (np.empty((count, len(row)), row.dtype) for row in like[:2])
        return Steps(observations, masks, np.empty(count))

    @staticmethod
    def join(parts: list[Steps]) -> Steps:
        return Steps(*map(np.concatenate, zip(*parts, strict=True)))


class Tape:
    """The steps of an episode that Python plays."""

    def __init__(self, buffers: Buffers) -> None:
        self._buffers, self._observations, self._masks, self._rewards = (
            buffers,
            bytearray(),
            bytearray(),
            list[float](),
        )

    def add(self, reward: float) -> None:
        """Keep the step that the buffers hold."""
        self._observations += self._buffers.observation.data
        self._masks += self._buffers.mask.data
        self._rewards.append(reward)

    def steps(self) -> Steps:
        count, (observation, mask, _) = len(self._rewards), self._buffers
        return Steps(
            np.frombuffer(self._observations, observation.dtype).reshape(count, len(observation)),
            np.frombuffer(self._masks, mask.dtype).reshape(count, len(mask)),
            np.array(self._rewards),
        )


class Recording:
    """The records of one batch of jobs."""

    def __init__(self, recorders: Mapping[str, Recorder], phenotypes: Phenotypes) -> None:
        self._recorders, self._phenotypes = recorders, phenotypes
        self.needs_steps = any(recorder.steps for recorder in recorders.values())
        self.records = {name: np.full(len(phenotypes.outputs), None) for name in recorders}

    def add(self, job: int, steps: Steps) -> None:
        """Call it when the job's episode has ended."""
        starts = self._phenotypes.synapse_starts
        trajectory = Trajectory(*steps, self._phenotypes.synapses[starts[job] : starts[job + 1]])
        for name, recorder in self._recorders.items():
            self.records[name][job] = recorder.summarise(trajectory)
