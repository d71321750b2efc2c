"""Genetic programming as the whole search: an evolved expression gives each output."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import Field, PrivateAttr

import neatgym
from neatgym_plugins.search.gp_language import PLAIN, Language
from neatgym_plugins.weights import gp_breeding, gp_trees

_MOST_NODES = 20_000_000
"""In the whole population. Each may become a neuron and two links."""
_LEAF_POOL = 4096


class ProgramSearch(neatgym.Search):
    """Evolves a program over the inputs, which is printed, and runs and is saved as a network."""

    parts: ClassVar[tuple[str, ...]] = ("selection",)
    defaults: ClassVar[Mapping[str, Any]] = {
        "population": 200,
        "selection": {"name": "tournament", "share": 0.03},
        "structure": {"activations": [PLAIN], "aggregations": ["sum", "product", "min", "max"]},
    }

    crossover: neatgym.Share = 0.6
    """The chance that a branch is replaced by one of the other parent's."""
    aligned: ClassVar[float] = 0.3
    """The chance that this branch comes from the same place."""
    mutation: neatgym.Share = 0.25
    """The chance that a branch is replaced by a random one."""
    alter: ClassVar[float] = 0.03
    """The chance for each node that it is replaced by another, or nudged if it is a constant."""
    start_depth: ClassVar[int] = 4
    """The greatest depth of a random tree."""
    max_size: Annotated[int, Field(ge=3, le=10_000)] = 60
    """The most nodes in each output's tree."""
    names: list[Annotated[str, Field(pattern=r"^[^\W\d]\w*$")]] = Field([])
    """What the printed program calls the first so many inputs."""

    _selection: neatgym.Selection = PrivateAttr()
    _language: Language = PrivateAttr()

    @property
    def handles_objectives(self) -> bool:
        return self._selection.handles_objectives

    def check(self) -> None:
        settings, structure = self.setup.settings, self.setup.settings.structure
        needs = {
            "structure.hidden=[]: the program is the whole network": not structure.hidden,
            "structure.modules=1": structure.modules == 1,
            "recurrent=false: a program has no memory": not settings.recurrent,
            "structure.neuron=static: a program has no memory": structure.neuron == "static",
            f"structure.activations to begin with {PLAIN!r}; the others are its functions": (
                structure.activations[0] == PLAIN
            ),
        }
        if unmet := [need for need, met in needs.items() if not met]:
            raise neatgym.NeatgymError(f"the search 'gp' needs {'; and '.join(unmet)}")
        if (trees := settings.population * self.setup.layout.outputs) * self.max_size > _MOST_NODES:
            raise neatgym.NeatgymError(
                f"{trees:,} trees of {self.max_size:,} nodes pass the limit of {_MOST_NODES:,} nodes: "
                "lower population or search.max_size"
            )

    def start(self, parts: neatgym.Parts, ancestor: neatgym.Genomes | None, rng: np.random.Generator) -> None:
        if ancestor is not None:
            raise neatgym.NeatgymError(
                "the search 'gp' can't start from a policy, which holds no trees: resume its run"
            )
        assert parts.selection is not None
        self._selection = parts.selection
        self._language = Language(self.setup.layout, self.setup.settings.structure)
        size = self.setup.settings.population
        self.state.update(programs=self._random_programs(size, rng), ids=np.arange(size))

    def ask(self, rng: np.random.Generator) -> neatgym.Candidates:
        programs, ids, size = self.state["programs"], self.state["ids"], self.setup.settings.population
        if len(ids) != size:
            # `resume` has changed the population.
            programs, ids = programs[np.arange(size) % len(ids)], self._ids_after(ids[:size], size)
            self.state.update(programs=programs, ids=ids)
        return neatgym.Candidates(
            self._language.genomes(programs),
            ids,
            formula=lambda index: self._language.text(programs[index], self._input_names()),
        )

    def nominate(self, evaluation: neatgym.Evaluation) -> Sequence[int]:
        return [evaluation.best, *self._selection.nominate(evaluation.fitness)]

    def tell(
        self, candidates: neatgym.Candidates, evaluation: neatgym.Evaluation, rng: np.random.Generator
    ) -> np.ndarray | None:
        parents = self._selection.select(candidates.genomes, evaluation.fitness, rng)
        fitter, other, _ = parents.matings(evaluation.fitness)
        programs, elites = self.state["programs"][fitter], len(parents.elites)
        self._vary(programs[elites:], other[elites:], rng)
        if parents.restarts:
            programs[-parents.restarts :] = self._random_programs(parents.restarts, rng)
        ids = self._ids_after(self.state["ids"][fitter[:elites]], len(programs))
        self.state.update(programs=programs, ids=ids)
        return parents.species

    def load(self, saved: Mapping[str, Any]) -> None:
        ids = neatgym.saved_array(saved, "ids", np.int64, None)
        programs = neatgym.saved_array(
            saved, "programs", np.int32, len(ids), self.setup.layout.outputs, self.max_size
        )
        whole = len(ids) and gp_trees.all_whole(programs, self._language.knows(programs))
        neatgym.require(whole, "it lacks a whole program for each candidate")
        self.state.update(programs=programs, ids=ids)

    def _vary(self, children: np.ndarray, donors: np.ndarray, rng: np.random.Generator) -> None:
        """One tree of each child changes, and takes its branches from the donor's tree for that output."""
        outputs = rng.integers(self.setup.layout.outputs, size=len(children))
        trees = children[np.arange(len(children)), outputs]
        gp_breeding.vary(trees, self.state["programs"][donors, outputs], self._rules(rng), rng)
        struck = gp_trees.in_use(trees) & (rng.random(trees.shape) < self.alter)
        trees[struck] = self._language.altered(trees[struck], rng)
        children[np.arange(len(children)), outputs] = trees

    def _random_programs(self, count: int, rng: np.random.Generator) -> np.ndarray:
        outputs = self.setup.layout.outputs
        return gp_breeding.random_trees(count * outputs, self._rules(rng), rng).reshape(count, outputs, -1)

    def _rules(self, rng: np.random.Generator) -> gp_breeding.Rules:
        """Only its size limits a tree's depth."""
        symbols = self._language.leaves(_LEAF_POOL, rng), self._language.operators
        limits = self.start_depth, self.max_size, self.max_size
        return gp_breeding.Rules(self.crossover, self.aligned, self.mutation, *limits, *symbols)

    def _ids_after(self, kept: np.ndarray, size: int) -> np.ndarray:
        return np.append(kept, self.state["ids"].max() + 1 + np.arange(size - len(kept)))

    def _input_names(self) -> list[str]:
        own = self.setup.made_interface().input_names or []
        return self.names or [name if name.isidentifier() else f"x[{at}]" for at, name in enumerate(own)]
