"""A first look at a task, from which plugins can fit a run's defaults to it."""

import itertools
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from neatgym.core import clock, seeds
from neatgym.networks.interface import Interface
from neatgym.rollouts.episodes import RandomActor
from neatgym.rollouts.instances import Instances
from neatgym.rollouts.jobs import Start
from neatgym.rollouts.recorders import Tape
from neatgym.rollouts.runner import Runner
from neatgym.rollouts.wrappers import offers


class Glimpse(NamedTuple):
    """The start of an episode of a `Survey`."""

    observations: np.ndarray
    """A row for each step."""
    rewards: np.ndarray
    """One for each step."""
    ended: bool
    """Whether the env ended it before its time limit."""


class Survey:
    """A first look at an environment, which the hook `neatgym_defaults` is given.

    Nothing is played unless a plugin asks. What it sees depends on the seed, and not on the machine.
    """

    def __init__(self, runner: Runner, interface: Interface, chosen: Mapping[str, Any], seed: int) -> None:
        assert runner.instances is not None
        self._runner, self._rng = runner, seeds.generator(seed, seeds.SURVEY)
        self._instances: Instances = runner.instances
        self.interface = interface
        """The `Interface`, which has the spaces."""
        self.chosen = chosen
        """The settings that the user, the task or a chosen strategy gave.

        They hold whatever a plugin returns.
        """
        instance = runner.instances.current
        self.max_steps = runner.max_steps or instance.limit
        """The longest that an episode may be."""
        self.compiled = offers(instance.bare, "compiled")
        """Whether the env has a compiled step, and so costs next to nothing."""
        self.cut_short = False
        """Whether the time limit ended an episode of the survey."""

    def episodes(self, most_steps: int, idle: bool = False) -> Iterator[Glimpse]:
        """Yields one `Glimpse` after another, of random play, until the time limit.

        With `idle`, each action is the middle of its range.
        """
        actor = RandomActor(self.interface, self._rng, reach=0.0 if idle else 1.0)
        while not self.cut_short:
            tape, start, ended = (
                Tape(actor.buffers),
                Start(seeds.for_episodes(self._rng, seeds.SURVEY, 1)[0]),
                False,
            )
            with self._instances.for_episode(fresh=False).episode(
                actor.act, start, self._runner.max_steps
            ) as steps:
                for reward, ended, _ in itertools.islice(steps, most_steps):  # noqa: B007
                    tape.add(reward)
                    if clock.now() >= self._runner.deadline:
                        self.cut_short = True
                        break
            observations, _, rewards = tape.steps()
            yield Glimpse(observations, rewards, ended and len(rewards) < self.max_steps)
