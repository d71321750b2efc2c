"""Conformance checks for plugins. Each raises an `AssertionError` that says which promise was broken.

A strategy is given as `train` takes it, and further keywords are `train`'s too.
"""

import contextlib
import copy
import random
import tempfile
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from gymnasium.spaces import Box

from neatgym.core.errors import NeatgymError
from neatgym.core.hooks import hookimpl
from neatgym.core.state import copied
from neatgym.evaluation.candidates import Candidates
from neatgym.evaluation.fitness import Episodes
from neatgym.evaluation.tasks import Task
from neatgym.genomes.genomes import Genomes
from neatgym.genomes.integrity import check_genomes
from neatgym.rollouts.table import Table
from neatgym.runs.api import TaskLike, resume, train
from neatgym.runs.configuration import as_options, strategy_class
from neatgym.runs.evolution import Evolution
from neatgym.runs.loop import Run
from neatgym.runs.registry import SEAMS, Registry
from neatgym.runs.results import Result
from neatgym.search.mutation import Offspring
from neatgym.search.search import Search
from neatgym.search.selection import Parents
from neatgym.search.weights import Brood, Lab

_GENERATIONS, _PAUSE = 6, 3
_BRIEF: dict[str, Any] = {
    "seed": 0,
    "population": 20,
    "workers": 1,
    "progress": False,
    "validation_episodes": 2,
    "test_episodes": 2,
}
_POPULATIONS = (2, 7, 151)
_FITNESSES = {
    "of both signs": (1, 0),
    "negative": (1, -1e6),
    "huge": (1e100, 0),
    "equal": (0, 3),
    "zero": (0, 0),
}
"""The scale and the offset of each."""

_ROWS = np.random.default_rng(0).uniform(-1, 1, (8, 3))
_TOY = Task(
    table=Table(
        _ROWS, Box(-1, 1, (2,)), lambda outputs: {"return": -np.abs(outputs - _ROWS[:, :2] ** 2).sum((1, 2))}
    )
)


def check_search(
    search: Any, task: TaskLike = _TOY, *, plugins: Iterable[object] = (), **settings: Any
) -> None:
    """Check that a search's candidates are sound genomes with unique ids, and that it passes `check_run`."""
    with _as_failures():
        check_run(task, search=_watched("search", search, _SearchWatch, plugins), plugins=plugins, **settings)


def check_mutation(
    mutation: Any, task: TaskLike = _TOY, *, plugins: Iterable[object] = (), **settings: Any
) -> None:
    """Check that a mutation spares the elites, leaves sound genomes, and passes `check_run`.

    It is run before NEAT's own mutation.
    """
    with _as_failures():
        options = _watched("mutation", mutation, _MutationWatch, plugins)
        check_run(task, mutations=[options, "neat"], plugins=plugins, **settings)


def check_selection(
    selection: Any, *, elitist: bool = True, plugins: Iterable[object] = (), **settings: Any
) -> None:
    """Check that a selection fills the population exactly, favours the fitter, and passes `check_run`.

    It is tried on populations of 2, 7 and 151, with fitness that is negative, huge, equal or zero, and must
    leave its arguments unchanged. If it is `elitist`, a best genome must survive each generation.
    """
    with _as_failures():
        options = _watched("selection", selection, _SelectionWatch, plugins)
        options["name"].elitist = elitist
        for population in _POPULATIONS:
            for kind, (scale, offset) in _FITNESSES.items():
                with _as_failures(f"with {population} genomes and fitness that is {kind}: "):
                    evolution = Evolution(3, 2, population=population, seed=0, selection=options)
                    for luck in np.random.default_rng(0).standard_normal((_GENERATIONS, population)):
                        evolution.ask()
                        evolution.tell(scale * luck + offset)
        check_run(_TOY, selection=options, plugins=plugins, **settings)


def check_weights(
    weights: Any, task: TaskLike = _TOY, *, plugins: Iterable[object] = (), **settings: Any
) -> None:
    """Check that a weights strategy gives finite weights, and passes `check_run`.

    It must leave the elites, their formulas, the parents and the structure unchanged.
    """
    with _as_failures():
        options = _watched("weights", weights, _WeightsWatch, plugins)
        check_run(task, weights=options, plugins=plugins, **settings)


def check_fitness(
    fitness: Any, task: TaskLike = _TOY, *, plugins: Iterable[object] = (), **settings: Any
) -> None:
    """Check that a fitness gives finite scores, changes no state in `merit`, and passes `check_run`."""
    with _as_failures():
        options = _watched("fitness", fitness, _FitnessWatch, plugins)
        check_run(task, fitness=options, plugins=plugins, **settings)


def check_task(task: TaskLike, **settings: Any) -> None:
    """Check that a task passes `check_run`, and that the seed changes no return if it is `deterministic`."""
    with _as_failures():
        if check_run(task, **settings).settings.model_dump()["deterministic"]:
            doubting: dict[str, Any] = {"deterministic": False, "generations": 1, "test_episodes": 8}
            returns = train(task, **_BRIEF | settings | doubting).test_returns
            _require(len(set(returns)) == 1, f"it isn't deterministic: one policy earned {returns}")


def check_run(task: TaskLike, *, plugins: Iterable[object] = (), **settings: Any) -> Result:
    """Check that a short run leaves global random state alone, repeats from its seed, and resumes exactly.

    Returns the resumed run's result. Settings that are refused raise `NeatgymError`, as in `train`.
    """
    settings = _BRIEF | settings | {"generations": _GENERATIONS, "stop_when_solved": False}
    first, second, resumed = _Ending(), _Ending(), _Ending()
    for ending in (first, second):
        with _global_chance_watched():
            train(task, plugins=[*plugins, ending], **settings)
    _require(_same(first.state, second.state), "the same seed gave two different runs: draw only from rng")
    with tempfile.TemporaryDirectory() as folder:
        settings["generations"] = _PAUSE
        train(task, out=folder, plugins=plugins, **settings)
        strategies = {seam: settings[seam] for seam in settings.keys() & {*SEAMS, "mutations"}}
        result = resume(
            folder, task, plugins=[*plugins, resumed], generations=_GENERATIONS, progress=False, **strategies
        )
    _require(
        _same(first.state, resumed.state),
        "a resumed run differs from an unbroken one: keep all that outlives a generation in self.state",
    )
    return result


class _Ending:
    """An observer that keeps all that a run ended with."""

    state: object = None

    @hookimpl
    def neatgym_run_end(self, run: Run, result: Result) -> None:
        self.state = run.history, copied(run.save()), result.policy.genome, result.test_returns


class _SearchWatch:
    def ask(self: Any, rng: np.random.Generator) -> Candidates:
        candidates = super().ask(rng)  # type: ignore[misc]
        _require(isinstance(candidates, Candidates), "ask must return Candidates")
        _require_sound(candidates.genomes, self.setup.layout, "ask gave")
        ids = candidates.ids
        _require(
            ids is None or len(set(ids)) == candidates.genomes.size, "each candidate needs an id of its own"
        )
        return candidates


class _MutationWatch:
    def mutate(self: Any, offspring: Offspring, rng: np.random.Generator) -> Offspring:
        before, elites = offspring.genomes.take(np.arange(offspring.elites)), np.arange(offspring.elites)
        mutated = super().mutate(offspring, rng)  # type: ignore[misc]
        if isinstance(mutated, Offspring):
            _require(_same(before, mutated.genomes.take(elites)), "mutate changed an elite")
            if mutated.genomes is offspring.genomes:
                _require_sound(mutated.genomes, self.setup.layout, "mutate made")
        return mutated


class _SelectionWatch:
    def select(self: Any, genomes: Genomes, fitness: np.ndarray, rng: np.random.Generator) -> Parents:
        given = copy.deepcopy((genomes, fitness))
        parents = super().select(genomes, fitness, rng)  # type: ignore[misc]
        _require(_same(given, (genomes, fitness)), "select changed the genomes or the fitness")
        if fitness.ndim == 1:
            kept = np.isin(np.flatnonzero(fitness == fitness.max()), parents.elites).any()
            _require(kept or not type(self).elitist, "the best genome isn't among the elites")
            order = np.sort(fitness)
            better, worse = (
                np.isin(np.append(parents.first, parents.second), np.flatnonzero(half)).sum()
                for half in (fitness >= order[len(order) // 2], fitness < order[len(order) // 2])
            )
            # In a small population that may be chance.
            _require(better > worse or genomes.size < 100, "the worse half has most of the children")
        return parents


class _WeightsWatch:
    def vary(self: Any, brood: Brood, rng: np.random.Generator) -> Any:
        parents, children = copy.deepcopy((brood.parents, brood.children))
        type(self).inherited = [type(self).formulas[parent] for parent in brood.fitter[: brood.elites]]
        returned = super().vary(brood, rng)  # type: ignore[misc]
        _require(_same(parents, brood.parents), "vary changed the parents")
        children.links["weight"][children.link_starts[brood.elites] :] = brood.weights
        _require(_same(children, brood.children), "vary changed an elite, or more than weights")
        return returned

    def develop(self: Any, candidates: Candidates, lab: Lab) -> Candidates:
        size, elites, watch = candidates.genomes.size, np.arange(lab.elites), type(self)
        before, developed = candidates.genomes.take(elites), super().develop(candidates, lab)  # type: ignore[misc]
        _require(developed.genomes.size == size, f"develop gave {developed.genomes.size} genomes for {size}")
        _require(_same(before, developed.genomes.take(elites)), "develop changed an elite")
        watch.formulas = [*map(developed.formula, range(size))]
        _require(
            not lab.elites or watch.formulas[: lab.elites] == watch.inherited,
            "vary changed an elite's formula",
        )
        return developed


class _FitnessWatch:
    def merit(self: Any, episodes: Episodes) -> np.ndarray:
        before = copy.deepcopy(self.state)
        merit = super().merit(episodes)  # type: ignore[misc]
        _require(_same(before, self.state), "merit changed the state: override it if score does that")
        return merit


def _watched(seam: str, given: Any, watch: type, plugins: Iterable[object]) -> dict[str, Any]:
    """The options of `given`, with a subclass of its own whose calls pass through `watch`."""
    options = as_options(given)
    strategy = strategy_class(Registry(plugins), seam, options.get("name"))
    if seam == "weights" and issubclass(strategy, Search):
        watch = _SearchWatch
    return options | {"name": type(strategy.__name__, (watch, strategy), {"__module__": __name__})}


@contextlib.contextmanager
def _global_chance_watched() -> Iterator[None]:
    """A strategy can't draw from Python's or NumPy's global generator without moving it on."""
    before = random.getstate(), np.random.get_state()  # noqa: NPY002
    yield
    after = random.getstate(), np.random.get_state()  # noqa: NPY002
    _require(_same(before, after), "global random state was used: draw only from rng")


@contextlib.contextmanager
def _as_failures(circumstances: str = "") -> Iterator[None]:
    try:
        yield
    except (NeatgymError, AssertionError) as error:
        raise AssertionError(f"{circumstances}{error}") from error


def _require_sound(genomes: Genomes, layout: Any, culprit: str) -> None:
    try:
        check_genomes(genomes, layout)
    except ValueError as fault:
        raise AssertionError(f"{culprit} {fault}") from None


def _require(kept: object, broken_promise: str) -> None:
    if not kept:
        raise AssertionError(broken_promise)


def _same(one: Any, other: Any) -> bool:
    if isinstance(one, dict):
        return one.keys() == other.keys() and all(_same(one[key], other[key]) for key in one)
    if isinstance(one, list | tuple):
        return len(one) == len(other) and all(map(_same, one, other, strict=True))
    if isinstance(one, np.ndarray | np.generic):
        return np.array_equal(one, other, equal_nan=one.dtype.kind == "f")
    return bool(one == other or (one != one and other != other))
