"""The training passes that a weights strategy may run before a generation is scored."""

import functools

import numpy as np

from neatgym import seeds
from neatgym.genetics.genomes import Genomes
from neatgym.genetics.population import Population
from neatgym.loop.mending import Mending
from neatgym.loop.scoring import starts_for
from neatgym.neural.activation import Plasticity
from neatgym.neural.expression import express, gene_indices
from neatgym.routes.arena import Arena
from neatgym.routes.jobs import Start
from neatgym.settings import Settings


class Practice:
    """A `Lab` for one generation."""

    def __init__(self, population: Population, arena: Arena) -> None:
        self._population, self._arena = population, arena

    @functools.cached_property
    def _rng(self) -> np.random.Generator:
        return seeds.generator(self._population.settings.seed, seeds.PRACTICE, self._population.generation)

    def mutate(self, genomes: Genomes) -> Genomes:
        copies = genomes.take(np.arange(genomes.size))
        return self._population.mutate(copies, self._population.settings.structure, self._rng)

    def mend(self, genomes: Genomes, lead: float, tries: int, detectors: float) -> Genomes:
        population = self._population
        if population.generation == 0 or len(population.elites) == genomes.size:
            return genomes
        # A table's rows have no order, and so no end.
        if self._arena.env is None or population.settings.structure.fixed:
            return self.mutate(genomes)
        return Mending(genomes, population, self._arena, self._start(), lead, self._rng).mutants(
            tries, detectors
        )

    def _start(self) -> Start:
        """In a deterministic task, the start of the scored episodes, whose ground is then known."""
        settings = self._population.settings
        if isinstance(settings, Settings) and settings.deterministic:
            return starts_for(settings, seeds.TRAINING, 1)[0]
        return Start(seeds.for_episodes(self._rng, seeds.PRACTICE, 1)[0])

    def learn(self, genomes: Genomes, plasticity: Plasticity) -> Genomes:
        population, spared = self._population, len(self._population.elites)
        if spared == genomes.size:
            return genomes
        wiring = express(genomes.take(np.arange(spared, genomes.size)), population.layout, plasticity)
        start = self._start()
        watching = population.settings.structure.sensors == "stimulated"
        played = self._arena.play(wiring, [start], watching=watching)
        if watching:
            population.notice(played.quiet)
        synapses = played.synapses[: wiring.synapse_starts[-1]]
        links = genomes.links.copy()
        learned = gene_indices(synapses, wiring.synapse_starts, genomes.link_starts[spared:])
        links["weight"][learned] = synapses["weight"]
        return genomes._replace(links=links)
