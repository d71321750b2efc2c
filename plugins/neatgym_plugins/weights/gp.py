"""Genetic programming: one evolved formula gives every weight of a network."""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import Field

import neatgym
from neatgym_plugins.weights import gp_breeding, gp_trees

_MOST_NODES = 1_000_000_000
"""In the whole population, at a byte each."""
_LEAVES, _OPERATORS = np.split(np.arange(len(gp_trees.SYMBOLS), dtype=np.uint8), [gp_trees.VARIABLES])


class GeneticProgram(neatgym.Weights):
    """An evolved formula gives each link's weight from the positions of its ends, (x1, y1) and (x2, y2)."""

    crossover: neatgym.Share = 0.9
    aligned: neatgym.Share = 0.0
    mutation: neatgym.Share = 0.1
    start_depth: ClassVar[int] = 8
    max_depth: Annotated[int, Field(ge=1, le=100)] = 15
    max_size: Annotated[int, Field(ge=3, le=10_000)] = 255
    limit: ClassVar[float] = 30.0

    def check(self) -> None:
        if self.max_size * (population := self.setup.settings.population) > _MOST_NODES:
            raise neatgym.NeatgymError(
                f"{population:,} formulas of {self.max_size:,} nodes pass the limit of {_MOST_NODES:,} "
                "nodes: lower population or weights.max_size"
            )

    def start(self, genomes: neatgym.Genomes, rng: np.random.Generator) -> None:
        trees = self.state["trees"] = gp_breeding.random_trees(genomes.size, self._rules(), rng)
        genomes.links["weight"] = self._weights(trees, genomes, 0)

    def vary(self, brood: neatgym.Brood, rng: np.random.Generator) -> None:
        trees = self.state["trees"] = gp_breeding.offspring(self.state["trees"], brood, self._rules(), rng)
        brood.weights[:] = self._weights(trees, brood.children, brood.elites)

    def develop(self, candidates: neatgym.Candidates, lab: neatgym.Lab) -> neatgym.Candidates:
        trees = self.state["trees"]
        if len(trees) != candidates.genomes.size:
            raise neatgym.NeatgymError("the checkpoint is damaged: it lacks a whole formula for each genome")
        return candidates._replace(formula=lambda genome: gp_trees.formula(trees[genome]))

    def load(self, saved: Mapping[str, Any]) -> None:
        trees = self.state["trees"] = neatgym.saved_array(saved, "trees", np.uint8, None, self.max_size)
        neatgym.require(
            gp_trees.all_whole(trees, trees <= gp_trees.DIVIDE), "it lacks a whole formula for each genome"
        )

    def _weights(self, trees: np.ndarray, genomes: neatgym.Genomes, first: int) -> np.ndarray:
        ends = self.setup.layout.link_ends(genomes)
        return gp_trees.weigh(trees[first:], genomes.link_starts[first:], ends, self.limit)

    def _rules(self) -> gp_breeding.Rules:
        start_depth = min(self.start_depth, self.max_depth)
        return gp_breeding.Rules(
            self.crossover,
            self.aligned,
            self.mutation,
            start_depth,
            self.max_depth,
            self.max_size,
            _LEAVES,
            _OPERATORS,
        )
