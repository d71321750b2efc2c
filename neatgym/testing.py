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

from neatgym.api import TaskLike, resume, train
from neatgym.configuration import as_options, strategy_class
from neatgym.errors import NeatgymError
from neatgym.evolution import Evolution
from neatgym.genetics.genomes import Genomes
from neatgym.hookspecs import hookimpl
from neatgym.loop.training import Run
from neatgym.registry import SEAMS, Registry
from neatgym.results import Result
from neatgym.strategies import Brood, Episodes, Lab, Parents
from neatgym.tasks import Table, Task

_GENERATIONS, _PAUSE = 6, 3
_BRIEF: dict[str, Any] = {
    "seed": 0,
    "population": 20,
    "workers": 1,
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


def check_selection(
    selection: Any, *, elitist: bool = True, plugins: Iterable[object] = (), **settings: Any
) -> None:
    """It fills populations of 2, 7 and 151 at any sign and scale, favours the fitter, and passes `check_run`.

    If it is `elitist`, a best genome must survive each generation.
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
    """It spares elites and parents, sets only weights, keeps them finite, and passes `check_run`."""
    with _as_failures():
        options = _watched("weights", weights, _WeightsWatch, plugins)
        check_run(task, weights=options, plugins=plugins, **settings)


def check_fitness(
    fitness: Any, task: TaskLike = _TOY, *, plugins: Iterable[object] = (), **settings: Any
) -> None:
    """It gives each genome a finite score, its `merit` changes no state, and it passes `check_run`."""
    with _as_failures():
        options = _watched("fitness", fitness, _FitnessWatch, plugins)
        check_run(task, fitness=options, plugins=plugins, **settings)


def check_task(task: TaskLike, **settings: Any) -> None:
    """It passes `check_run`, and if it claims to be deterministic, the seed doesn't change its returns."""
    with _as_failures():
        if check_run(task, **settings).settings.deterministic:
            doubting: dict[str, Any] = {"deterministic": False, "generations": 1, "test_episodes": 8}
            returns = train(task, **_BRIEF | settings | doubting).test_returns
            _require(len(set(returns)) == 1, f"it isn't deterministic: one policy earned {returns}")


def check_run(task: TaskLike, *, plugins: Iterable[object] = (), **settings: Any) -> Result:
    """A short run leaves global random state alone, repeats from its seed, and resumes exactly.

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
        strategies = {seam: settings[seam] for seam in SEAMS.keys() & settings.keys()}
        result = resume(folder, task, plugins=[*plugins, resumed], generations=_GENERATIONS, **strategies)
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
        states = {seam: strategy.state for seam, strategy in run.strategies.items()}
        self.state = run.history, run.population.genomes, states, result.policy.genome, result.test_returns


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
    def vary(self: Any, brood: Brood, rng: np.random.Generator) -> None:
        parents, children, elites = *copy.deepcopy((brood.parents, brood.children)), range(brood.elites)
        formulas = [self.describe(int(brood.fitter[elite])) for elite in elites]
        super().vary(brood, rng)  # type: ignore[misc]
        _require(_same(parents, brood.parents), "vary changed the parents")
        children.links["weight"][children.link_starts[brood.elites] :] = brood.weights
        _require(_same(children, brood.children), "vary changed an elite, or more than weights")
        _require(formulas == [self.describe(elite) for elite in elites], "vary changed an elite's formula")
        type(self).spared = brood.elites

    def start(self: Any, genomes: Genomes, rng: np.random.Generator) -> None:
        super().start(genomes, rng)  # type: ignore[misc]
        type(self).spared = 0

    def practise(self: Any, genomes: Genomes, lab: Lab) -> Genomes:
        size, elites = genomes.size, np.arange(type(self).spared)
        before, practised = genomes.take(elites), super().practise(genomes, lab)  # type: ignore[misc]
        _require(practised.size == size, f"practise gave {practised.size} genomes for {size}")
        _require(_same(before, practised.take(elites)), "practise changed an elite")
        return practised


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


def _require(kept: object, broken_promise: str) -> None:
    if not kept:
        raise AssertionError(broken_promise)


def _same(one: Any, other: Any) -> bool:
    if isinstance(one, dict):
        return one.keys() == other.keys() and all(_same(one[key], other[key]) for key in one)
    if isinstance(one, list | tuple):
        return len(one) == len(other) and all(map(_same, one, other))
    if isinstance(one, np.ndarray | np.generic):
        return np.array_equal(one, other, equal_nan=one.dtype.kind == "f")
    return bool(one == other)
