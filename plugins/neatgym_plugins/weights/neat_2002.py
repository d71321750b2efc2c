"""The weight mutation of the NEAT paper."""

from typing import Annotated

import numpy as np
from pydantic import Field

import neatgym


class Neat2002(neatgym.Weights):
    """The NEAT paper's weight mutation: each weight is nudged by a uniform amount, or drawn anew."""

    mutate: neatgym.Share = 0.8
    """The share of children whose weights change at all."""
    redraw: neatgym.Share = 0.1
    """The share of their weights that are drawn anew."""
    power: Annotated[float, Field(gt=0, le=1e6)] = 2.5
    """A nudge or a new weight is uniform within ± this."""
    limit: Annotated[float, Field(gt=0, le=1e6)] = 8.0
    """Weights are clipped to ± this."""

    def start(self, genomes: neatgym.Genomes, rng: np.random.Generator) -> None:
        genomes.links["weight"] = rng.uniform(-1, 1, len(genomes.links))

    def adopt(self, genomes: neatgym.Genomes, rng: np.random.Generator) -> None:
        self._mutate(genomes, 1, rng)

    def vary(self, brood: neatgym.Brood, rng: np.random.Generator) -> None:
        self._mutate(brood.children, brood.elites, rng)

    def _mutate(self, genomes: neatgym.Genomes, spared: int, rng: np.random.Generator) -> None:
        chosen = (rng.random(genomes.size) < self.mutate) & (np.arange(genomes.size) >= spared)
        weights, struck = genomes.links["weight"], chosen.repeat(genomes.link_counts)
        count = np.count_nonzero(struck)
        kept = weights[struck] * (rng.random(count) >= self.redraw)
        weights[struck] = (kept + rng.uniform(-self.power, self.power, count)).clip(-self.limit, self.limit)
