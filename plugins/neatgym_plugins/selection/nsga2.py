"""Deb's NSGA-II, with which MM-NEAT selects."""

from collections.abc import Iterator
from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field

import neatgym


class Nsga2(neatgym.Selection):
    """NSGA-II, for a fitness with several objectives: the best trade-offs between them survive.

    Genomes are ranked by Pareto front, and within a front by the gap between their neighbours. It takes a
    single objective too. With two, sorting n genomes takes n log n time; with more, up to n times the
    size of a front.
    """

    handles_objectives: ClassVar[bool] = True

    survival: Annotated[float, Field(gt=0, lt=1)] = 0.5
    """The best share of the population, which survives unchanged and has all the children."""
    entrants: ClassVar[int] = 2
    """Each parent is the best of this many random survivors."""
    crossover: neatgym.Share = 0.5
    """The share of children with two parents."""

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


@neatgym.hookimpl
def neatgym_charts(stored: neatgym.StoredRun) -> Iterator[tuple[str, str]]:
    """The first objective against each other one."""
    if len(stored.objectives) < 2:
        return
    scores = np.column_stack([*stored.objectives.values()])
    scores = scores[scores[:, 0].argsort()]
    best = neatgym.pareto_ranks(scores) == 0
    groups = {"on the front": scores[best], "dominated": scores[~best]}
    first, *others = stored.objectives
    for column, name in enumerate(others, 1):
        dots = [
            neatgym.charts.Series(label, rows[:, 0], rows[:, column], joined=False)
            for label, rows in groups.items()
        ]
        yield "Pareto front of the last generation", neatgym.charts.line_chart(dots, first, name)
