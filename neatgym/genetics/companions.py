"""A second genome beside each of a run's, for a weights strategy whose payload is itself a network."""

import numpy as np

from neatgym.errors import NeatgymError
from neatgym.genetics.genomes import Genomes
from neatgym.genetics.integrity import check_genomes, require
from neatgym.genetics.layout import Layout
from neatgym.genetics.population import Population
from neatgym.neural.networks import Networks
from neatgym.scores import total
from neatgym.settings import Structure
from neatgym.strategies import Brood, Parents, Selection, Setup, Weights


class Companions:
    """They mate as the run's genomes do, grow under `structure`, and get their own weights from `weights`.

    They live in `owner.state`, and so are saved with it. `weights` must keep no state of its own.
    """

    def __init__(
        self, owner: Weights, inputs: int, outputs: int, structure: Structure, weights: Weights
    ) -> None:
        settings = owner.setup.settings.model_copy(update={"structure": structure, "recurrent": False})
        layout = Layout.of((inputs,), outputs, structure.modules, sum(structure.hidden))
        self._state = owner.state
        self._population = Population(
            Setup(settings, layout, has_task=False), {"selection": Selection(), "weights": weights}
        )
        self._store()

    def breed(self, brood: Brood, rng: np.random.Generator) -> None:
        """Make the companions of `brood.children`."""
        population, elites = self._population, brood.elites
        population.genomes, population.rng = self._stored(), rng
        population.mutator.count_from(population.genomes)
        couples = brood.fitter[elites:], brood.other[elites:]
        parents = Parents(brood.fitter[:elites], *couples, brood.species, brood.reborn)
        population.breed(parents, brood.fitness, total(brood.fitness))
        self._store()

    def networks(self) -> Networks:
        self._population.genomes = self._stored()
        return self._population.express()

    def _store(self) -> None:
        self._state.update(self._population.genomes._asdict())

    def _stored(self) -> Genomes:
        """After `resume` they come from a file, and kernels check no index."""
        known = self._population.genomes
        if self._state.get("links") is known.links:
            return known
        try:
            loaded = Genomes(*(self._state[name] for name in Genomes._fields))
            check_genomes(loaded, self._population.layout)
            require(loaded.size == known.size, "another population's size")
        except (KeyError, ValueError) as error:
            raise NeatgymError(f"the checkpoint is damaged: its companion genomes have {error}") from None
        return loaded
