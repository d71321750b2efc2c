"""A search that keeps genomes and breeds them, and the default one: NEAT's generational loop."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import numpy as np
from pydantic import PrivateAttr

from neatgym.core.state import State, require, saved_array
from neatgym.evaluation.candidates import Candidates, Evaluation
from neatgym.genomes.genomes import Genomes
from neatgym.genomes.integrity import saved_genomes
from neatgym.search.breeding import Breeder
from neatgym.search.lab import GenerationLab
from neatgym.search.search import Parts, Search
from neatgym.search.selection import Parents, checked_parents
from neatgym.search.weights import Weights


class BreedingSearch(Search):
    """The base for a `Search` that keeps genomes, and breeds them with the run's weights and mutations.

    A subclass needs only `tell`, which picks parents and calls `breed`.
    """

    parts: ClassVar[tuple[str, ...]] = ("weights",)

    _parts: Parts = PrivateAttr()
    _breeder: Breeder = PrivateAttr()

    @property
    def genomes(self) -> Genomes:
        """The elites, and then the children."""
        return self.state["genomes"]

    @property
    def elites(self) -> int:
        """How many of the first `genomes` are elites."""
        return self.state["elites"]

    def start(self, parts: Parts, ancestor: Genomes | None, rng: np.random.Generator) -> None:
        self._parts, size = parts, self.setup.settings.population
        self._breeder = breeder = Breeder(self.setup, parts.mutations)
        genomes = breeder.found(size, rng)
        self._weights().start(genomes, rng)
        if ancestor is not None:
            genomes = ancestor.take([0] * size)
            breeder.mutator.count_from(ancestor)
            self._weights().adopt(genomes, rng)
        self.state.update(genomes=genomes, ids=np.arange(size), elites=0, generation=0)

    def ask(self, rng: np.random.Generator) -> Candidates:
        state = self.state
        if state["genomes"].size != self._size():
            self._resize(rng)
        lab = GenerationLab(self.setup, self._private("_breeder"), state["generation"], state["elites"])
        candidates = self._weights().develop(Candidates(state["genomes"], state["ids"]), lab)
        state["genomes"] = candidates.genomes
        return candidates

    def breed(self, parents: Parents, evaluation: Evaluation, rng: np.random.Generator) -> None:
        """Replace the genomes, each of which has a row in `evaluation`, by the elites and their children."""
        state, breeder = self.state, self._private("_breeder")
        parents = breeder.plan(parents, state["genomes"], evaluation)
        genomes = breeder.breed(state["genomes"], parents, evaluation.fitness, self._weights(), rng)
        ids = np.arange(genomes.size) + (int(state["ids"].max()) + 1)
        ids[: len(parents.elites)] = state["ids"][parents.elites]
        state.update(
            genomes=genomes, ids=ids, elites=len(parents.elites), generation=evaluation.generation + 1
        )

    def _resize(self, rng: np.random.Generator) -> None:
        """After `resume` has changed the population: the last children go, or some gain a child."""
        state, size = self.state, self._size()
        kept = np.arange(min(size, self.genomes.size))
        more = rng.integers(len(kept), size=size - len(kept))
        level = np.zeros(self.genomes.size)
        genomes = self._breeder.breed(self.genomes, Parents(kept, more, more), level, self._weights(), rng)
        ids = np.append(state["ids"][kept], int(state["ids"].max()) + 1 + np.arange(len(more)))
        state.update(genomes=genomes, ids=ids, elites=min(state["elites"], size))

    def _size(self) -> int:
        """How many genomes there should be. Here the elites are an archive, beside the population."""
        return self.elites + self.setup.settings.population

    def save(self) -> State:
        return self.state | {"next_innovation": self._breeder.mutator.next_innovation}

    def load(self, saved: Mapping[str, Any]) -> None:
        super().load(saved)
        elites, genomes = int(saved["elites"]), saved_genomes(saved["genomes"], self.setup.layout)
        require(0 <= elites <= genomes.size and saved["generation"] >= 0, "its counts are out of range")
        ids = saved_array(saved, "ids", np.int64, genomes.size)
        self.state.update(genomes=genomes, ids=ids, elites=elites, generation=int(saved["generation"]))
        self._breeder.mutator.count_on(genomes, self.state.pop("next_innovation"))

    def _weights(self) -> Weights:
        return self._private("_parts").weights


class GeneticSearch(BreedingSearch):
    """NEAT's genetic algorithm: the selection picks parents, whose children are mutated and given weights."""

    parts: ClassVar[tuple[str, ...]] = ("selection", "weights")

    @property
    def handles_objectives(self) -> bool:
        return self._private("_parts").selection.handles_objectives

    def nominate(self, evaluation: Evaluation) -> Sequence[int]:
        return [evaluation.best, *self._private("_parts").selection.nominate(evaluation.fitness)]

    def tell(
        self, candidates: Candidates, evaluation: Evaluation, rng: np.random.Generator
    ) -> np.ndarray | None:
        parents = self._private("_parts").selection.select(candidates.genomes, evaluation.fitness, rng)
        parents = checked_parents(
            parents, candidates.genomes.size, (self.setup.settings.selection or {})["name"]
        )
        self.breed(parents, evaluation, rng)
        return parents.species

    def _size(self) -> int:
        return self.setup.settings.population

    def migrate(self, checkpoint: Mapping[str, Any], own: State) -> State:
        return {
            "genomes": checkpoint["genomes"],
            "ids": np.arange(len(checkpoint["genomes"][0]) - 1),
            "elites": len(checkpoint["elites"]),
            "generation": len(checkpoint["history"]),
            "next_innovation": checkpoint["next_innovation"],
        }
