"""SharpNEAT's phases: when networks grow and fitness doesn't, they only lose genes for a while."""

import math
from typing import NamedTuple

import numpy as np

from neatgym.genetics.genomes import Genomes
from neatgym.genetics.layout import Layout
from neatgym.neural.expression import express, gene_indices
from neatgym.settings import Structure
from neatgym.trend import Trend

_GROWTH = 1.2
"""How far the mean genome must have grown since the last pruning."""
_SHRINKAGE = 0.8
"""Pruning goes on while it keeps bringing the mean genome down to this share."""
_PROGRESS = 0.02
"""As a share of all that the best has gained."""
_CUTTING = 0.5
"""The share of children that lose a working link. The others have time to make up for earlier losses."""


class Phase(NamedTuple):
    pruning: bool = False
    floor: float = math.inf
    """The mean links at their lowest in the last pruning phase, or at the start."""
    trend: Trend = Trend()
    """Of the best fitness. While pruning, it is the loss of links that counts as progress."""

    def after(self, genomes: Genomes, merit: np.ndarray, structure: Structure) -> "Phase":
        links, trend = len(genomes.links) / genomes.size, self.trend.after(float(merit.max()), _PROGRESS)
        if trend.age == 0:
            return Phase(False, links, trend)
        if self.pruning:
            if links < _SHRINKAGE * self.floor:
                return Phase(True, links, self.trend._replace(waited=0))
            trend = self.trend._replace(waited=self.trend.waited + 1)
        if trend.waited >= structure.prune_patience and (self.pruning or links > _GROWTH * self.floor):
            return Phase(not self.pruning, links, trend._replace(waited=0))
        return self._replace(trend=trend)


def pruned(genomes: Genomes, spared: int, layout: Layout, rng: np.random.Generator) -> Genomes:
    """Each but the first `spared` loses all that its outputs don't depend on, and some a weak link too."""
    owners, node_owners, wiring = genomes.owners, genomes.node_owners, express(genomes, layout, None)
    counts, synapses = np.diff(wiring.synapse_starts), wiring.synapses[: wiring.synapse_starts[-1]]
    working = gene_indices(synapses, wiring.synapse_starts, genomes.link_starts)
    kept = owners < spared
    kept[working] = True
    cutting = np.flatnonzero((rng.random(genomes.size) < _CUTTING) & (counts > 1))
    cutting = cutting[cutting >= spared]
    # The weakest of three at random.
    drawn = wiring.synapse_starts[cutting] + rng.integers(counts[cutting], size=(3, len(cutting)))
    kept[working[drawn[np.abs(synapses["weight"][drawn]).argmin(axis=0), np.arange(len(cutting))]]] = False

    links, owners, ids = genomes.links[kept], owners[kept], genomes.nodes["id"]
    ends = np.concatenate([(owners << 32) + links[end] for end in ("source", "target")])
    stays = (ids < layout.first_split) | (node_owners < spared) | np.isin((node_owners << 32) + ids, ends)
    return Genomes.owning(genomes.size, owners, links, node_owners[stays], genomes.nodes[stays])
