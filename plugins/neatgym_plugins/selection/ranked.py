"""What selections share when a genome's chances depend on its rank alone."""

from typing import Annotated

import numpy as np
from pydantic import Field

import neatgym


class Ranked(neatgym.Selection):
    """Keeps the best, and draws parents by rank. So the sign and scale of the fitness don't matter."""

    elites: Annotated[int, Field(ge=0)] = 1
    """How many of the best genomes survive unchanged."""
    crossover: neatgym.Share = 0.75
    """The share of children with two parents."""

    def draw(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """The standing of `count` parents: from 0, the top of the population, to 1, its bottom."""
        raise NotImplementedError

    def select(
        self, genomes: neatgym.Genomes, fitness: np.ndarray, rng: np.random.Generator
    ) -> neatgym.Parents:
        size = genomes.size
        # Shuffled first, so that equal fitness gives equal chances.
        shuffled = rng.permutation(size)
        ranking = shuffled[(-fitness[shuffled]).argsort(kind="stable")]
        children = size - self.elites
        ranks = (self.draw(2 * children, rng) * size).astype(np.int64)
        first, second = ranking[np.minimum(ranks, size - 1)].reshape(2, children)
        mated = rng.random(children) < self.crossover
        return neatgym.Parents(ranking[: self.elites], first, np.where(mated, second, first))

    def check(self) -> None:
        if self.elites >= (population := self.setup.settings.population):
            raise neatgym.NeatgymError(
                f"selection.elites = {self.elites} leaves no room for a child in a population of {population}"
            )
