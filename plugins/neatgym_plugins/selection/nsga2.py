"""Deb's NSGA-II, with which MM-NEAT selects."""

from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field

import neatgym


class Nsga2(neatgym.Selection):
    """For several objectives: the best Pareto fronts survive, and within a front the least crowded."""

    handles_objectives: ClassVar[bool] = True

    survival: Annotated[float, Field(gt=0, lt=1)] = 0.5
    entrants: Annotated[int, Field(ge=1, le=1000)] = 2
    crossover: neatgym.Share = 0.5

    def select(
        self, genomes: neatgym.Genomes, fitness: np.ndarray, rng: np.random.Generator
    ) -> neatgym.Parents:
        # Shuffled first, so that equal standing gives equal chances.
        shuffled = rng.permutation(genomes.size)
        scores = fitness.reshape(genomes.size, -1)[shuffled]
        ranks = neatgym.pareto_ranks(scores)
        ranking = shuffled[np.lexsort((-crowding_distances(scores, ranks), ranks))]
        survivors = ranking[: max(1, int(self.survival * genomes.size))]
        children = genomes.size - len(survivors)
        # The lowest of n uniform numbers is Beta(1, n).
        places = (rng.beta(1, self.entrants, (2, children)) * len(survivors)).astype(np.int64)
        first, second = survivors.take(places, mode="clip")
        return neatgym.Parents(
            survivors, first, np.where(rng.random(children) < self.crossover, second, first)
        )


def crowding_distances(scores: np.ndarray, ranks: np.ndarray) -> np.ndarray:
    """The gap between each genome's neighbours, as a share of its front, summed over the objectives."""
    sizes, distances = np.bincount(ranks), np.zeros(len(ranks))
    lasts = sizes.cumsum() - 1
    firsts = lasts + 1 - sizes
    for column in scores.T:
        order = np.lexsort((column, ranks))
        # Halved, so that no difference overflows.
        values, gaps = column[order] / 2, np.zeros(len(ranks))
        spans = (values[lasts] - values[firsts]).repeat(sizes)
        gaps[1:-1] = values[2:] - values[:-2]
        gaps[firsts] = gaps[lasts] = np.inf
        distances[order] += gaps / np.where(spans > 0, spans, 1)
    return distances
