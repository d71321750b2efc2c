"""The genomes of the current generation, and how the next one comes from their scores."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from neatgym import seeds
from neatgym.errors import NeatgymError
from neatgym.genetics.crossover import Matings, cross
from neatgym.genetics.genomes import Genomes, starts_of
from neatgym.genetics.innovation import UNNUMBERED
from neatgym.genetics.layout import found, restart_layer
from neatgym.genetics.modules import with_duplicates
from neatgym.genetics.mutation import Mutator, Sensors
from neatgym.genetics.pruning import Phase, pruned
from neatgym.neural.networks import Networks
from neatgym.settings import Structure
from neatgym.strategies import Brood, Parents, Selection, Setup, Strategy, Weights

MAX_WEIGHT = 1e100
"""Far above any use, and low enough that no sum of weighted inputs overflows."""


class Population:
    def __init__(self, setup: Setup, strategies: Mapping[str, Any]) -> None:
        self.settings, self.layout = setup.settings, setup.layout
        self.selection: Selection = strategies["selection"]
        self.weights: Weights = strategies["weights"]
        strategy: Strategy
        for strategy in strategies.values():
            strategy._setup = setup
            strategy.check()
        self.generation = 0
        self.elites = np.empty(0, np.int64)
        """Where the first genomes of this generation stood in the last one."""
        self.species_count = 1
        self.phase = Phase()
        structure = self.settings.structure
        rng = self.rng = seeds.generator(self.settings.seed, seeds.FOUNDING)
        self.genomes = found(self.layout, structure, self.settings.population, rng, self.settings.recurrent)
        self.weights.start(self.genomes, rng)
        self.mutator = Mutator(self.layout, structure, self.settings.recurrent, self.genomes)
        self._bias = np.arange(self.layout.inputs, self.layout.inputs + structure.bias)
        inputs = np.arange(self.layout.inputs if structure.sensors == "all" else 0)
        self.sensors = Sensors.shared(np.append(inputs, self._bias), self.genomes.size)

    def adopt(self, genome: Genomes) -> None:
        """Replace the first generation by copies of `genome`, for the weights strategy to vary."""
        self.genomes = genome.take([0] * self.genomes.size)
        self.mutator.count_from(genome)
        self.weights.adopt(self.genomes, self.rng)

    def express(self) -> Networks:
        if not np.abs(self.genomes.links["weight"]).max(initial=0) <= MAX_WEIGHT:
            raise NeatgymError(
                f"the weights {self.settings.weights['name']!r} gave a weight that isn't finite"
            )
        return Networks(self.genomes, self.layout, self.weights.plasticity())

    def select(self, fitness: np.ndarray) -> Parents:
        self.rng = seeds.generator(self.settings.seed, seeds.BREEDING, self.generation)
        return self._checked(self.selection.select(self.genomes, fitness, self.rng))

    def breed(self, parents: Parents, fitness: np.ndarray, merit: np.ndarray) -> None:
        rng = self.rng
        if self.settings.structure.prune:
            self.phase = self.phase.after(self.genomes, merit, self.settings.structure)
        if self.phase.pruning:
            # Crossover would bring back what was pruned.
            parents = parents._replace(second=parents.first)
        matings = _matings(parents, fitness)
        # A tie gives the child both parents' links, which could pass the cap.
        counts, cap = self.genomes.link_counts, self.settings.structure.max_links
        matings.tied[counts[matings.fitter] + counts[matings.other] > cap] = False
        self.elites, spared = parents.elites, len(parents.elites)
        self.sensors = Sensors(self.sensors.ids, *(column[matings.fitter] for column in self.sensors[1:]))
        bred = Matings(*(column[: len(column) - parents.reborn] for column in matings))
        children = cross(self.genomes, bred, rng)
        children = self.mutate(children, self.weights.structure(self.settings.structure), rng)
        if parents.reborn:
            children = self._with_reborn(children, parents.reborn, rng)
        brood = Brood(self.genomes, fitness, parents.species, children, *matings[:2], spared, parents.reborn)
        if isinstance(stand_ins := self.weights.vary(brood, rng), Genomes):
            children = stand_ins
        if parents.species is not None:
            self.species_count = int(np.count_nonzero(np.bincount(parents.species)))
        self.genomes = children
        self.generation += 1

    def mutate(self, genomes: Genomes, structure: Structure, rng: np.random.Generator) -> Genomes:
        if structure.fixed:
            return genomes
        spared = len(self.elites)
        if self.phase.pruning:
            return pruned(genomes, spared, self.layout, rng)
        if structure.duplicate_module:
            genomes, new_links = with_duplicates(genomes, spared, self.layout, structure, rng)
            self.mutator.number(genomes, new_links)
        return self.mutator.mutate(genomes, spared, structure, self.sensors, rng)

    def _with_reborn(self, children: Genomes, count: int, rng: np.random.Generator) -> Genomes:
        structure = self.settings.structure
        if hidden := restart_layer(self.layout, structure, count):
            structure = structure.model_copy(update={"hidden": [hidden]})
        reborn = found(self.layout, structure, count, rng, self.settings.recurrent)
        # The layout has no ids for a restart's own layer.
        for ids in (reborn.nodes["id"], reborn.links["source"], reborn.links["target"]):
            ids[ids >= self.layout.first_split] += self.mutator.next_node_id - self.layout.first_split
        self.mutator.reserve_nodes(hidden)
        reborn.links["weight"] = rng.standard_normal(len(reborn.links))
        # A first generation's link may have died out since, and come back under another number.
        reborn.links["innovation"] = UNNUMBERED
        genomes = Genomes.join([children, reborn])
        self.mutator.number(genomes, len(reborn.links))
        return genomes

    def notice(self, quiet: np.ndarray) -> None:
        """Open sensors to new links, given the steps since each genome last met each input's stimulus."""
        structure = self.settings.structure
        if structure.sensors == "stimulated":
            met = np.flatnonzero(np.isfinite(quiet).any(axis=0))
            self.sensors = Sensors.shared(np.union1d(self.sensors.ids, met), self.genomes.size)
        else:
            recent = np.column_stack([quiet < structure.recent_steps, np.full(len(quiet), structure.bias)])
            starts = starts_of(recent.sum(axis=1))
            self.sensors = Sensors(recent.nonzero()[1].copy(), starts[:-1], starts[1:])

    def _checked(self, parents: Parents) -> Parents:
        size, blame = self.genomes.size, f"the selection {self.settings.selection['name']!r}"
        elites, first, second = (np.asarray(indices, np.int64) for indices in parents[:3])
        if len(first) != len(second) or len(elites) + len(first) != size:
            raise NeatgymError(
                f"{blame} gave {len(elites)} elites, {len(first)} first and {len(second)} second parents "
                f"for a population of {size}"
            )
        if np.concatenate([elites, first, second]).view(np.uint64).max() >= size:
            raise NeatgymError(f"{blame} gave a parent outside 0 to {size - 1}")
        species = None if parents.species is None else np.asarray(parents.species, np.int64)
        if species is not None and (species.shape != (size,) or species.min() < 0):
            raise NeatgymError(f"{blame} must give each of the {size} genomes a species of 0 or more")
        if not 0 <= parents.reborn <= len(first):
            raise NeatgymError(f"{blame} wants {parents.reborn} of its {len(first)} children reborn")
        return Parents(elites, first, second, species, parents.reborn, parents.challenger)


def _matings(parents: Parents, fitness: np.ndarray) -> Matings:
    first, second = (
        np.concatenate([parents.elites, parents.first]),
        np.concatenate([parents.elites, parents.second]),
    )
    ahead, behind = fitness[first] > fitness[second], fitness[first] < fitness[second]
    if fitness.ndim == 2:
        ahead, behind = ahead.any(axis=1), behind.any(axis=1)
    swap = behind & ~ahead
    return Matings(np.where(swap, second, first), np.where(swap, first, second), ~(ahead | behind))
