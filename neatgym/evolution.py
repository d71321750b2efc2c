"""Ask and tell, for a problem that the caller scores."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from gymnasium.spaces import Box
from numpy.typing import ArrayLike

from neatgym.configuration import resolve
from neatgym.errors import NeatgymError
from neatgym.genetics.genomes import Genomes
from neatgym.genetics.layout import Layout
from neatgym.genetics.population import Population
from neatgym.neural.interface import Interface
from neatgym.neural.networks import Networks
from neatgym.policy import Policy
from neatgym.registry import Registry
from neatgym.scores import checked_fitness, total
from neatgym.settings import MAX_INPUTS, EvolutionSettings
from neatgym.strategies import Setup


class Evolution:
    """Call `ask` for a generation's networks, score them, and `tell` the scores.

    The settings are `population`, `seed`, `recurrent`, `structure`, `selection` and `weights`.
    """

    def __init__(self, inputs: int, outputs: int, *, plugins: Iterable[object] = (), **settings: Any) -> None:
        for name, count in {"inputs": inputs, "outputs": outputs}.items():
            if not isinstance(count, int | np.integer) or not 1 <= count <= MAX_INPUTS:
                raise NeatgymError(f"{name} must be a whole number from 1 to {MAX_INPUTS:,}, not {count!r}")
        self.settings, strategies = resolve(EvolutionSettings, Registry(plugins), settings)
        structure = self.settings.structure
        if structure.sensors != "all":
            raise NeatgymError("structure.sensors must be 'all' here: ask and tell don't see the stimuli")
        layout = Layout.of((int(inputs),), int(outputs), structure.modules, sum(structure.hidden))
        self._population = Population(Setup(self.settings, layout, has_task=False), strategies)
        self._asked = False
        self._champion: tuple[Genomes, str | None] | None = None
        self.best_fitness = -np.inf
        """The highest fitness told so far."""

    @property
    def generation(self) -> int:
        """How many generations were told."""
        return self._population.generation

    @property
    def genomes(self) -> Genomes:
        return self._population.genomes

    @property
    def policy(self) -> Policy:
        """The network that earned `best_fitness`. Its `act` maps inputs to outputs."""
        if self._champion is None:
            raise NeatgymError("there is no policy before the first tell()")
        layout, (genome, formula) = self._population.layout, self._champion
        interface = Interface(Box(-np.inf, np.inf, (layout.inputs,)), Box(-1, 1, (layout.outputs,)))
        return Policy(genome, layout, interface, self._population.weights.plasticity(), formula)

    def ask(self) -> Networks:
        if self._asked:
            raise NeatgymError("ask() was called twice: tell() the fitness of the last networks first")
        networks = self._population.express()
        self._asked = True
        return networks

    def tell(self, fitness: ArrayLike) -> None:
        """One number a genome: higher is better, at any sign and scale. After an error, tell again."""
        if not self._asked:
            raise NeatgymError("tell() was called with no ask() before it")
        population = self._population
        scores = checked_fitness(
            fitness, self.genomes.size, "the fitness", population.selection.handles_objectives
        )
        merit = total(scores)
        best = int(merit.argmax())
        if merit[best] > self.best_fitness:
            self.best_fitness = float(merit[best])
            self._champion = self.genomes.take([best]), population.weights.describe(best)
        population.breed(population.select(scores), scores, merit)
        self._asked = False
