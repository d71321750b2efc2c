"""The seam for selection: who survives, and who mates."""

from collections.abc import Sequence
from typing import ClassVar, NamedTuple

import numpy as np

from neatgym.core.errors import NeatgymError
from neatgym.evaluation.strategy import Strategy
from neatgym.genomes.crossover import Matings
from neatgym.genomes.genomes import Genomes


class Parents(NamedTuple):
    """The next generation, as indices into this one: first the elites, then one child for each couple."""

    elites: np.ndarray
    """Genomes that survive unchanged."""
    first: np.ndarray
    """Each child's first parent."""
    second: np.ndarray
    """Each child's second parent: the same as `first` for a child with only one."""
    species: np.ndarray | None = None
    """The species of each genome in this generation, if the selection forms any."""
    restarts: int = 0
    """This many of the last children start again, as genomes with no parents."""

    def matings(self, fitness: np.ndarray) -> Matings:
        """For each genome of the next generation, its `fitter` and its `other` parent.

        An elite is its own.
        """
        first, second = np.concatenate([self.elites, self.first]), np.concatenate([self.elites, self.second])
        mine, theirs = fitness[first], fitness[second]
        ahead, behind = mine > theirs, mine < theirs
        if fitness.ndim == 2:
            ahead, behind = ahead.any(axis=1), behind.any(axis=1)
        swap = behind & ~ahead
        return Matings(np.where(swap, second, first), np.where(swap, first, second), ~(ahead | behind))


class Selection(Strategy):
    """The strategy that decides who survives and who mates."""

    handles_objectives: ClassVar[bool] = False
    """Whether `fitness` may be shaped (genomes, objectives)."""

    def nominate(self, fitness: np.ndarray) -> Sequence[int]:
        """The genomes that challenge the champion beside the best one. It is called before `select`."""
        return ()

    def select(self, genomes: Genomes, fitness: np.ndarray, rng: np.random.Generator) -> Parents:
        """`Parents` whose elites and couples add up to `genomes.size`.

        Higher fitness is better. It may have any sign and scale, and may be equal throughout.
        """
        raise NotImplementedError


def checked_parents(parents: Parents, size: int, name: str) -> Parents:
    blame = f"the selection {name!r}"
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
    if not 0 <= parents.restarts <= len(first):
        raise NeatgymError(f"{blame} wants {parents.restarts} of its {len(first)} children to restart")
    return Parents(elites, first, second, species, parents.restarts)
