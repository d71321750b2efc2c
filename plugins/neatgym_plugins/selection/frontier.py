"""For tasks in which fitness is how far one gets, and the furthest may stand at a dead end."""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import Field

import neatgym


class Frontier(neatgym.Selection):
    """For tasks in which fitness is how far one gets, and the furthest may stand at a dead end.

    Genomes fall into levels by how far they are behind the best. The best survives, and so does the newest
    genome of each top level, so that other ways of getting there keep arriving. Parents come from the top
    level while it advances, and from further back the longer it stalls. A child has one parent.
    """

    width: Annotated[float, Field(ge=0)] = 0.0
    """The width of a level, in units of fitness. With 0, each distinct fitness is a level."""
    kept: ClassVar[float] = 0.4
    """The share of the population that may survive."""
    retreat: ClassVar[float] = 0.25
    """How many levels further back the mean parent stands for each generation without progress."""

    def select(
        self, genomes: neatgym.Genomes, fitness: np.ndarray, rng: np.random.Generator
    ) -> neatgym.Parents:
        best, room = int(fitness.argmax()), max(1, int(self.kept * genomes.size))
        behind = fitness[best] - fitness
        levels = np.unique(behind // self.width if self.width else behind, return_inverse=True)[1]
        count = min(room, int(levels.max()) + 1)
        # Children stand after the elites.
        newest = [int(np.flatnonzero(levels == level)[-1]) for level in range(count)]
        elites = np.array([*dict.fromkeys([best, *newest])][:room])
        reach = min(0.5 + self.retreat * self._stalled(fitness[best]), count / 2)
        chances = np.exp(-levels / reach) / np.bincount(levels)[levels]
        parents = rng.choice(genomes.size, genomes.size - len(elites), p=chances / chances.sum())
        return neatgym.Parents(elites, parents, parents)

    def load(self, saved: Mapping[str, Any]) -> None:
        super().load(saved)
        if saved:
            progress = neatgym.saved_array(saved, "progress", np.float64, 2)
            neatgym.require(np.isfinite(progress).all() and progress[1] >= 0, "its frontier is unsound")

    def _stalled(self, best: float) -> float:
        """Generations since the best fitness last rose by more than a level."""
        mark, stalled = self.state.get("progress", (best, -1))
        self.state["progress"] = np.array((best, 0) if best - mark > self.width else (mark, stalled + 1))
        return self.state["progress"][1]
