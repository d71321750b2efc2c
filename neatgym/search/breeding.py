"""Making genomes: founding, crossover, the run's mutations, and weights."""

from collections.abc import Mapping

import numpy as np

from neatgym.core.errors import NeatgymError
from neatgym.core.settings import Structure
from neatgym.core.state import require
from neatgym.evaluation.candidates import Evaluation
from neatgym.evaluation.strategy import Setup
from neatgym.genomes.crossover import Matings, cross
from neatgym.genomes.founding import Topology, found, restart_layer
from neatgym.genomes.genomes import UNNUMBERED, Genomes
from neatgym.genomes.integrity import check_genomes, leads_forward
from neatgym.genomes.mutation import Mutator, Sources
from neatgym.search.mutation import Mutation, NeatMutation, Offspring
from neatgym.search.selection import Parents
from neatgym.search.weights import Brood, Weights


class Breeder:
    """Makes genomes for a search of your own. It keeps none, only the count of innovations.

    A link's number is looked up among the genomes that are bred together. So pass as elites any that must
    stay aligned with the children, such as an archive.
    """

    mutator: Mutator
    """It hands out innovation numbers and node ids, once `found` has been called."""

    def __init__(self, setup: Setup, mutations: Mapping[str, Mutation]) -> None:
        self._settings, self._layout, self.mutations = setup.settings, setup.layout, mutations
        self._topology = Topology.of(setup.layout, setup.settings.structure)
        for mutation in mutations.values():
            self._topology = mutation.start(self._topology)
        sensors = np.arange(setup.layout.inputs + setup.settings.structure.bias)
        self._sources = np.append(sensors, setup.layout.neurons.parameter_sources)

    def found(self, count: int, rng: np.random.Generator) -> Genomes:
        """The first genomes, with weights of zero."""
        structure, recurrent = self._settings.structure, self._settings.recurrent
        founders = found(self._layout, structure, count, rng, recurrent, self._topology)
        self.mutator = Mutator(self._layout, structure, recurrent, founders)
        return founders

    def plan(self, parents: Parents, genomes: Genomes, evaluation: Evaluation) -> Parents:
        """Show the mutations the scores and the couples, before the children are made."""
        for mutation in self.mutations.values():
            parents = mutation.plan(parents, genomes, evaluation)
        return parents

    def breed(
        self,
        genomes: Genomes,
        parents: Parents,
        fitness: np.ndarray,
        weights: Weights,
        rng: np.random.Generator,
    ) -> Genomes:
        """The elites, and then a child of each couple."""
        structure, elites, matings = self._settings.structure, len(parents.elites), parents.matings(fitness)
        # A tie gives the child both parents' links, which could pass the cap.
        counts = genomes.link_counts
        matings.tied[counts[matings.fitter] + counts[matings.other] > structure.max_links] = False
        bred = Matings(*(column[: -parents.restarts] for column in matings)) if parents.restarts else matings
        children = self.mutate(cross(genomes, bred, rng), elites, rng, weights.structure(structure))
        if parents.restarts:
            children = self._with_restarts(children, parents.restarts, rng)
        brood = Brood(genomes, fitness, parents.species, children, *matings[:2], elites, parents.restarts)
        if isinstance(weights.vary(brood, rng), Genomes):  # type: ignore[func-returns-value]
            raise NeatgymError(
                "vary must change the brood in place: to replace the generation, write a neatgym.Search"
            )
        return children

    def mutate(
        self,
        genomes: Genomes,
        elites: int,
        rng: np.random.Generator,
        structure: Structure | None = None,
        origins: np.ndarray | None = None,
    ) -> Genomes:
        """One round of each mutation, on all but the first `elites`.

        It uses `genomes` up: pass a fresh copy.
        """
        origins = np.arange(genomes.size) if origins is None else origins
        sources, structure = (
            Sources.shared(self._sources, genomes.size),
            structure or self._settings.structure,
        )
        offspring = Offspring(genomes, elites, origins, structure, sources, self.mutator)
        for name, mutation in self.mutations.items():
            if offspring.structure.fixed:
                break
            before, offspring = offspring.genomes, mutation.mutate(offspring, rng)
            if type(mutation).mutate is not NeatMutation.mutate:
                self._admit(name, before, offspring)
        return offspring.genomes

    def _admit(self, name: str, before: Genomes, offspring: Offspring) -> None:
        """Number a mutation's new links, and keep unsound genomes from the kernels."""
        if not isinstance(offspring, Offspring) or offspring.genomes.size != before.size:
            raise NeatgymError(
                f"the mutation {name!r} must return the Offspring, with as many genomes as it had"
            )
        if offspring.genomes is not before:
            self.mutator.number(offspring.genomes)
            try:
                check_genomes(offspring.genomes, self._layout)
                may_loop = (
                    self._settings.recurrent or leads_forward(offspring.genomes) or not leads_forward(before)
                )
                require(may_loop, "a link that leads to no greater depth, in a run that isn't recurrent")
            except ValueError as fault:
                raise NeatgymError(f"the mutation {name!r} made {fault}") from None

    def _with_restarts(self, children: Genomes, count: int, rng: np.random.Generator) -> Genomes:
        layout, structure = self._layout, self._settings.structure
        if hidden := restart_layer(layout, structure, self._topology, count):
            structure = structure.model_copy(update={"hidden": [hidden]})
        restarts = found(layout, structure, count, rng, self._settings.recurrent, self._topology)
        # The layout has no ids for a restart's own layer.
        for ids in (restarts.nodes["id"], restarts.links["source"], restarts.links["target"]):
            ids[ids >= layout.first_split] += self.mutator.next_node_id - layout.first_split
        self.mutator.reserve_nodes(hidden)
        restarts.links["weight"] = rng.standard_normal(len(restarts.links))
        # A first generation's link may have died out since, and come back under another number.
        restarts.links["innovation"] = UNNUMBERED
        genomes = Genomes.join([children, restarts])
        self.mutator.number(genomes, len(restarts.links))
        return genomes
