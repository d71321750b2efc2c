"""The one loop: ask, evaluate, update the champion, tell. Every way of running neatgym goes through it."""

import contextlib
from collections.abc import Container, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pluggy

from neatgym.core import clock, seeds
from neatgym.core.errors import NeatgymError
from neatgym.core.state import State, Stateful
from neatgym.evaluation.candidates import Candidates, Evaluation
from neatgym.evaluation.champion import Champion, Champions
from neatgym.evaluation.history import Generation
from neatgym.evaluation.species import Species, SpeciesHistory
from neatgym.evaluation.strategy import Setup, Strategy
from neatgym.evaluation.tasks import Task
from neatgym.genomes.genomes import Genomes
from neatgym.networks.policy import Policy
from neatgym.rollouts.jobs import CUT
from neatgym.runs.results import Result
from neatgym.search.search import Search

MAX_WEIGHT = 1e100
"""Far above any use, and low enough that no sum of weighted inputs overflows."""


class Change(NamedTuple):
    """A setting that `resume` changed."""

    generation: int
    """The first under the new value."""
    setting: str
    old: Any
    new: Any


class Run:
    """A run in progress, as observers are given it. They may read it, and must change nothing."""

    def __init__(
        self,
        setup: Setup,
        strategies: Mapping[str, Strategy],
        champions: Champions,
        plugins: pluggy.PluginManager,
        task: Task | None = None,
        evaluator: Stateful | None = None,
    ) -> None:
        self.settings = setup.settings
        """Every setting, with the defaults filled in."""
        self.setup = setup
        """What its strategies know of it, as a `Setup`."""
        self.task = task
        """Its `Task`, or None under `Evolution`."""
        self.strategies, self.champions, self.plugins = strategies, champions, plugins
        self.search: Search = strategies["search"]  # type: ignore[assignment]
        self._parts: dict[str, Stateful] = {**strategies, "champions": champions}
        if evaluator is not None:
            self._parts["evaluator"] = evaluator
        self.folder: Path | None = None
        """Where its files go, if anywhere."""
        self.history: list[Generation] = []
        """A `Generation` for each generation so far."""
        self.scores = np.empty(0)
        """The last generation's fitness: (genomes,) or (genomes, objectives)."""
        self.began = clock.now()
        self.over = False
        """Whether the last generation has been played."""
        self.species_history = SpeciesHistory()
        self.changes: list[Change] = []
        """What `resume` has changed, each with its `generation`, `setting`, `old` and `new`."""
        self.is_measuring = False
        """Whether the inputs' scale is still to come from the rows that the caller passes."""
        self.closing = contextlib.ExitStack()
        """An `ExitStack` for an observer's own cleaning up. It is closed however the run ends."""

    def ask(self, scaling: np.ndarray | None = None) -> Candidates:
        """`scaling` is for candidates that bring none."""
        self._rng = seeds.generator(self.settings.seed, seeds.SEARCH, len(self.history))
        candidates = self.search.ask(self._rng)
        if not np.abs(candidates.genomes.links["weight"]).max(initial=0) <= MAX_WEIGHT:
            seam = "weights" if self.settings.weights else "search"
            raise NeatgymError(
                f"the {seam} {getattr(self.settings, seam)['name']!r} gave a weight that isn't finite"
            )
        return (
            candidates
            if scaling is None or candidates.scaling is not None
            else candidates._replace(scaling=scaling)
        )

    def tell(self, candidates: Candidates, evaluation: Evaluation) -> None:
        self.champions.consider(candidates, evaluation, self.search.nominate(evaluation))
        sizes = self._sizes(candidates)
        species = self.search.tell(candidates, evaluation, self._rng)
        count = (
            1 if species is None else self.species_history.add(len(self.history), species, evaluation.merit)
        )
        self.scores = evaluation.fitness
        self.history.append(self._row(evaluation, count, *sizes))

    @property
    def seconds(self) -> float:
        """Since the run's start, without the time for which it lay stopped or numba compiled."""
        return clock.now() - self.began

    @property
    def route(self) -> str | None:
        """The back end that plays the episodes, or None under `Evolution`."""
        runner = self.setup.runner
        return runner.backend.route if runner and runner.backend else None

    @property
    def progress(self) -> float:
        """The share of the episodes now being played that have ended."""
        runner = self.setup.runner
        return runner.backend.progress if runner and runner.backend else 0.0

    @property
    def species(self) -> list[Species]:
        """A `Species` for each species in each generation."""
        return self.species_history.rows()

    @property
    def genomes(self) -> Genomes | None:
        """The coming generation's `Genomes`, or None if the search breeds no population.

        `run.setup.policy(run.genomes.take([i]))` makes a policy of one.
        """
        return getattr(self.search, "genomes", None)

    def result(self, champion: Champion, steps: int, test_returns: list[float], has_goal: bool) -> Result:
        outcome = self.champions.solved, steps, self.seconds, test_returns, self.policy(champion)
        place = self.route or "ask and tell", self.folder
        return Result(
            *outcome, self.history, self.settings, *place, has_goal, self.search, self.species_history
        )

    def policy(self, champion: Champion | None = None) -> Policy:
        """The champion so far."""
        champion = champion or self.champions.current
        return self.setup.policy(champion.genome, champion.plasticity, champion.formula, champion.scaling)

    def save(self) -> State:
        """Each part's own state, by its name."""
        return {name: part.save() for name, part in self._parts.items()}

    def load(self, saved: Mapping[str, Any], afresh: Container[str] = ()) -> None:
        for name, part in self._parts.items():
            if name not in afresh:
                part.load(saved[name])

    def _sizes(self, candidates: Candidates) -> tuple[float, float]:
        """The mean hidden nodes and enabled links."""
        genomes = candidates.genomes
        hidden = np.count_nonzero(genomes.nodes["id"] >= self.setup.layout.first_hidden)
        return int(hidden) / genomes.size, int(np.count_nonzero(genomes.links["enabled"])) / genomes.size

    def _row(self, evaluation: Evaluation, species: int, nodes: float, links: float) -> Generation:
        size, runner = len(evaluation.merit), self.setup.runner
        return Generation(
            generation=len(self.history),
            best=float(evaluation.merit[evaluation.best]),
            mean=float((evaluation.merit / size).sum()),
            champion=self.champions.current.merit,
            species=species,
            population=size,
            nodes=nodes,
            links=links,
            evaluations=size + (self.history[-1].evaluations if self.history else 0),
            steps=runner.steps if runner else 0,
            episodes=evaluation.episodes["steps"].shape[1] if evaluation.episodes else 1,
            cut=float(evaluation.episodes[CUT].mean()) if CUT in evaluation.episodes else 0.0,
        )
