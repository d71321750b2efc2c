"""Lifetime learning: the episodes and mutations that a weights strategy may have before scoring."""

import functools
from typing import Any

import numpy as np

from neatgym.core import seeds
from neatgym.core.errors import NeatgymError
from neatgym.evaluation.evaluator import starts_for
from neatgym.evaluation.strategy import Setup
from neatgym.genomes.genomes import Genomes
from neatgym.networks.activation import Plasticity
from neatgym.networks.batch import Networks
from neatgym.rollouts.jobs import Start
from neatgym.rollouts.recorders import Recorder
from neatgym.search.breeding import Breeder


class GenerationLab:
    """A `Lab` for one generation."""

    def __init__(self, setup: Setup, breeder: Breeder, generation: int, elites: int) -> None:
        self._setup, self._breeder = setup, breeder
        self.generation, self.elites, self.mutator = generation, elites, breeder.mutator

    @functools.cached_property
    def rng(self) -> np.random.Generator:
        return seeds.generator(self._setup.settings.seed, seeds.PRACTICE, self.generation)

    def mutate(self, genomes: Genomes, copies: np.ndarray | None = None) -> Genomes:
        origins, spared = np.arange(genomes.size), self.elites
        if copies is not None:
            origins, spared = np.concatenate([origins, copies]), genomes.size
        return self._breeder.mutate(genomes.take(origins), spared, self.rng, origins=origins)

    def play(
        self,
        genomes: Genomes,
        recorder: Recorder,
        plasticity: Plasticity | None = None,
        only: np.ndarray | None = None,
    ) -> list[Any]:
        if (runner := self._setup.runner) is None:
            raise NeatgymError("there is no task to play: under ask and tell, the caller scores the networks")
        recorders = {"": recorder}
        if only is None:
            only = np.arange(self.elites, genomes.size)
            # The whole generation lives through this episode, so the mutations that collect records get them.
            for mutation in self._breeder.mutations.values():
                recorders |= {name: other for name, other in mutation.recorders().items() if other.collect}
        if len(only) == 0:
            return []
        networks = Networks(genomes.take(only), self._setup.layout, plasticity)
        return runner.play(networks, [self._start()], recorders=recorders).records[""].ravel().tolist()

    def _start(self) -> Start:
        """In a deterministic task, the start of the scored episodes, whose ground is then known."""
        if self._setup.deterministic:
            return starts_for(self._setup.settings.seed, seeds.TRAINING, 1)[0]
        return Start(seeds.for_episodes(self.rng, seeds.PRACTICE, 1)[0])
