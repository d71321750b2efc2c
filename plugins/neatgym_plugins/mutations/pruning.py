"""SharpNEAT's phases: when networks grow and fitness doesn't, they only lose genes for a while."""

import math
from collections.abc import Mapping
from typing import Annotated, Any, NamedTuple

import numpy as np
from pydantic import Field

import neatgym
from neatgym import Genomes, Layout, Trend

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

    def after(self, genomes: Genomes, merit: np.ndarray, patience: int) -> Phase:
        links, trend = len(genomes.links) / genomes.size, self.trend.after(float(merit.max()), _PROGRESS)
        if trend.age == 0:
            return Phase(False, links, trend)
        if self.pruning:
            if links < _SHRINKAGE * self.floor:
                return Phase(True, links, self.trend._replace(waited=0))
            trend = self.trend._replace(waited=self.trend.waited + 1)
        if trend.waited >= patience and (self.pruning or links > _GROWTH * self.floor):
            return Phase(not self.pruning, links, trend._replace(waited=0))
        return self._replace(trend=trend)


class Pruning(neatgym.Mutation):
    """Keeps networks small, by phases in which they only lose genes.

    A phase starts once the mean genome has gained a fifth and the best fitness has stalled. Each child then
    has one parent and loses all that its outputs don't depend on, and half of them lose a weak link too.
    """

    prune: bool = False
    """Turns the phases on."""
    prune_patience: Annotated[int, Field(ge=1, lt=2**62)] = 10
    """The generations without a better fitness that start a phase.

    The phase ends once the mean genome takes longer than this to shrink by a fifth.
    """

    @property
    def phase(self) -> Phase:
        return self.state.get("phase", Phase())

    def start(self, topology: neatgym.Topology) -> neatgym.Topology:
        return topology._replace(restart_hidden=0) if self.prune else topology

    def plan(
        self, parents: neatgym.Parents, genomes: Genomes, evaluation: neatgym.Evaluation
    ) -> neatgym.Parents:
        if self.prune:
            self.state["phase"] = self.phase.after(genomes, evaluation.merit, self.prune_patience)
        # Crossover would bring back what was pruned.
        return parents._replace(second=parents.first) if self.phase.pruning else parents

    def mutate(self, offspring: neatgym.Offspring, rng: np.random.Generator) -> neatgym.Offspring:
        if not self.phase.pruning:
            return offspring
        genomes = pruned(offspring.genomes, offspring.elites, self.setup.layout, rng)
        return offspring._replace(
            genomes=genomes, structure=offspring.structure.model_copy(update={"fixed": True})
        )

    def load(self, saved: Mapping[str, Any]) -> None:
        pruning, floor, trend = saved.get("phase", Phase())
        self.state["phase"] = Phase(bool(pruning), float(floor), Trend(*map(float, trend)))

    def migrate(self, checkpoint: Mapping[str, Any], own: neatgym.State) -> neatgym.State:
        return {"phase": checkpoint["phase"]}


def pruned(genomes: Genomes, spared: int, layout: Layout, rng: np.random.Generator) -> Genomes:
    """Each but the first `spared` loses all that its outputs don't depend on, and some a weak link too."""
    owners, node_owners = genomes.owners, genomes.node_owners
    working, starts = neatgym.Networks(genomes, layout).links_in_use()
    counts, weights = np.diff(starts), genomes.links["weight"][working]
    kept = owners < spared
    kept[working] = True
    # A neuron in use keeps its parameters.
    targets = (owners << 32) + genomes.links["target"]
    kept |= (genomes.links["source"] < 0) & np.isin(targets, targets[working])
    cutting = np.flatnonzero((rng.random(genomes.size) < _CUTTING) & (counts > 1))
    cutting = cutting[cutting >= spared]
    # The weakest of three at random.
    drawn = starts[cutting] + rng.integers(counts[cutting], size=(3, len(cutting)))
    kept[working[drawn[np.abs(weights[drawn]).argmin(axis=0), np.arange(len(cutting))]]] = False

    links, owners, ids = genomes.links[kept], owners[kept], genomes.nodes["id"]
    ends = np.concatenate([(owners << 32) + links[end] for end in ("source", "target")])
    stays = (ids < layout.first_split) | (node_owners < spared) | np.isin((node_owners << 32) + ids, ends)
    return Genomes.owning(genomes.size, owners, links, node_owners[stays], genomes.nodes[stays])
