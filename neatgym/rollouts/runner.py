"""Where networks play: an environment or a table, on the fastest back end that it allows."""

import math
from collections.abc import Mapping
from types import MappingProxyType
from typing import Any, NamedTuple, Self

import gymnasium
import numpy as np

from neatgym.core.errors import NeatgymError
from neatgym.networks import batch, spaces
from neatgym.networks.batch import Networks
from neatgym.networks.interface import Interface
from neatgym.networks.ports import Ports
from neatgym.rollouts import backends
from neatgym.rollouts.backends import Source, Wishes
from neatgym.rollouts.environments import EnvMaker, Maker
from neatgym.rollouts.function import ScoreFunction
from neatgym.rollouts.instances import BRIEF_PROBE_STEPS, PROBE_STEPS, Instances
from neatgym.rollouts.jobs import Backend, Cutoff, Jobs, Lineage, Numbers, Records, Start, each, joined
from neatgym.rollouts.recorders import Recorder
from neatgym.rollouts.table import Table

Ground = str | EnvMaker | Table | ScoreFunction
# Each job has a copy of its network, so many episodes are played a batch at a time.
_GENES_A_BATCH = 4_000_000
_JOBS_A_BATCH = 20_000
_FEW_EPISODES = 3


class Rollouts(NamedTuple):
    """Each array is shaped (networks, episodes)."""

    episodes: Numbers
    records: Records


class OutOfTime(Exception):
    """The deadline passed while the `chosen` networks played.

    An episode that didn't end has NaN for its steps.
    """

    def __init__(self, networks: Networks, chosen: np.ndarray, episodes: Numbers) -> None:
        self.networks, self.chosen, self.episodes = networks, chosen, episodes


class Runner:
    """Make one, look at its spaces, and then `examine` and `connect` it with the networks' interface."""

    def __init__(self, ground: Ground, keywords: Mapping[str, Any], max_steps: int | None) -> None:
        self.max_steps = max_steps
        """None for the env's own limit."""
        self.steps, self.deadline = 0, math.inf
        self.instances: Instances | None = None
        self.backend: Backend | None = None
        self._source: Source
        self.observation_space: gymnasium.Space
        self.action_space: gymnasium.Space
        self.ports: Ports | None = None
        """Of a table or a score function, which has no env."""
        if isinstance(ground, Table | ScoreFunction):
            if keywords:
                kind = "table" if isinstance(ground, Table) else "function"
                raise NeatgymError(
                    f"this task is a {kind}, so it takes no env settings: {', '.join(keywords)}"
                )
            self._source, self.ports = ground, ground.ports
            self.observation_space = gymnasium.spaces.Box(-np.inf, np.inf, (self.ports.inputs,))
            outputs = self.ports.outputs
            self.action_space = (
                gymnasium.spaces.Box(-1, 1, (outputs,)) if isinstance(outputs, int) else outputs
            )
            return
        self._source = self.instances = Instances(Maker.of(ground, keywords))
        env = self.instances.current.env
        self.instances.maker = self.instances.maker.registering(env)
        self.observation_space, self.action_space = (
            spaces.without_text(env.observation_space),
            env.action_space,
        )

    def examine(self, interface: Interface, wishes: Wishes, episodes: float = math.inf) -> None:
        """Find out how far an instance can be trusted for so many episodes. A search plays without end."""
        if (instances := self.instances) is None:
            return
        if episodes == math.inf:
            instances.current.check_trainable()
        if episodes <= _FEW_EPISODES or (episodes < math.inf and instances.borrowed):
            instances.assume_the_worst()
        else:
            # An env with snapshots is an emulator, whose every step is dear.
            steps = BRIEF_PROBE_STEPS if backends.allows_tree(instances, wishes) else PROBE_STEPS
            instances.examine(interface, self.max_steps, steps, self.deadline)

    def connect(self, interface: Interface, wishes: Wishes) -> Self:
        self.interface, self.backend = interface, backends.choose(self._source, interface, wishes)
        return self

    def play(
        self,
        networks: Networks,
        starts: list[Start],
        *,
        only: np.ndarray | None = None,
        max_steps: int | None = None,
        recorders: Mapping[str, Recorder] = MappingProxyType({}),
        fresh: bool = False,
        cutoff: Cutoff | None = None,
        held_out: bool = False,
    ) -> Rollouts:
        """Each network, or `only` those, plays from every start. See `Jobs` for the rest."""
        assert self.backend is not None
        phenotypes, parts = networks.phenotypes, list[Rollouts]()
        chosen = np.arange(len(networks)) if only is None else only
        genes = int(phenotypes.unit_starts[-1] + phenotypes.synapse_starts[-1]) * len(chosen) // len(networks)
        at_once = max(1, min(_GENES_A_BATCH // genes, _JOBS_A_BATCH // len(chosen)))
        for first in range(0, len(starts), at_once):
            some = starts[first : first + at_once]
            whole = len(some) == 1 and only is None
            copies = (
                batch.fresh_copy(phenotypes) if whole else batch.take(phenotypes, chosen.repeat(len(some)))
            )
            start_of, limit = np.arange(len(chosen) * len(some)) % len(some), max_steps or self.max_steps
            jobs = Jobs(
                copies,
                some,
                start_of,
                limit,
                recorders,
                fresh,
                self.deadline,
                cutoff,
                networks.scaling,
                held_out,
            )
            if isinstance(self._source, ScoreFunction):
                indices = chosen.repeat(len(some))
                jobs = jobs._replace(
                    lineage=Lineage(networks.genomes, networks.layout, networks.plasticity, indices)
                )
            parts.append(self._run(jobs))
        played = Rollouts(*(joined(list(columns), axis=1) for columns in zip(*parts, strict=True)))
        if math.isnan(steps := played.episodes["steps"].sum()):
            self.steps += int(np.nansum(played.episodes["steps"]))
            raise OutOfTime(networks, chosen, played.episodes)
        self.steps += int(steps)
        for name, recorder in recorders.items():
            if recorder.collect is not None:
                recorder.collect(played.records[name].ravel().tolist())
        return played

    def _run(self, jobs: Jobs) -> Rollouts:
        assert self.backend is not None
        numbers, records = self.backend.run(jobs)
        columns = dict(sorted(numbers.items())), records
        return Rollouts(
            *(each(arrays, lambda values: values.reshape(-1, len(jobs.starts))) for arrays in columns)
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        try:
            if self.backend is not None:
                self.backend.close()
        finally:
            if self.instances is not None:
                self.instances.close()
