"""NEAT as published, and what each of our departures from it gains. Failed runs count at their budget."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
import rows

import neatgym
from neatgym.core.estimates import margin

FIRST_SEED = 15_000
_WITHOUT: dict[str, dict[str, Any]] = {
    "differential evolution": {"weights": {"differ": 0}},
    "steps of many sizes": {"weights": {"smallest": 0.35, "largest": 0.35}},
    "steps on a few links": {"weights": {"sparse": 0}},
    "a common gain": {"weights": {"gain": 0}},
    "a favoured input": {"weights": {"focus": 0}},
    "caution with the bias": {"weights": {"bias_caution": 0}},
    "restarts": {"selection": {"patience": 0}},
    "an adaptive threshold": {"selection": {"adapt_threshold": False}},
    "a power of the rank": {"selection": {"pressure": 1}},
    "a share of elites": {"selection": {"elitism": 0}},
    "removal": {"structure": {"remove_link": 0, "remove_node": 0}},
    "toggling": {"structure": {"toggle_link": 0}},
    "faster growth": {"structure": {"add_link": 0.05, "add_node": 0.03}},
    "a small population": {"population": 150},
}
_RUNS = {"xor": 150, "double-pole": 100, "double-pole-no-velocity": 40}


def evaluations(task: str, runs: int, budget: int, first: int = FIRST_SEED, **settings: Any) -> np.ndarray:
    """Of each run, until it solved the task. A run that didn't has the whole budget."""
    settings |= {"generations": math.ceil(budget / settings.get("population", 48))}
    results = (
        neatgym.train(task, seed=seed, test_episodes=0, workers=1, progress=False, **settings)
        for seed in range(first, first + runs)
    )
    return np.array([min(result.evaluations, budget) if result.solved else budget for result in results])


def _against(spent: np.ndarray, usual: np.ndarray, budget: int) -> str:
    """The ratio of the means, with its 95% interval."""
    ratio = spent.mean() / usual.mean()
    spread = math.hypot(margin(spent) / spent.mean(), margin(usual) / usual.mean())
    return f"{ratio:.2f} ± {ratio * spread:.2f} ({np.count_nonzero(spent == budget)} failed)"


def left_out(budget: int = 30_000) -> None:
    usual = {task: evaluations(task, runs, budget) for task, runs in _RUNS.items()}
    cells = (
        f"{rows.interval(spent)} ({np.count_nonzero(spent == budget)} failed)" for spent in usual.values()
    )
    print(f"| nothing | {' | '.join(cells)} |", flush=True)
    for name, settings in _WITHOUT.items():
        ratios = (
            _against(evaluations(task, runs, budget, **settings), usual[task], budget)
            for task, runs in _RUNS.items()
        )
        print(f"| {name} | {' | '.join(ratios)} |", flush=True)


def _fit(
    seed: int, idle: int = 0, noise: float = 0, population: int = 48, **settings: Any
) -> tuple[float, float]:
    """The squared error and the links after 7,200 evaluations.

    12 correlated inputs matter, or 2 beside `idle`.
    """
    rng, inputs = np.random.default_rng(seed), 2 if idle else 12
    table = rng.normal(size=(32, inputs)) @ rng.normal(size=(inputs, inputs)) / inputs**0.5
    targets = np.tanh(np.tanh(table @ rng.normal(size=(inputs, 2)) / inputs**0.5) @ [1, -1])
    table = np.hstack([table, rng.normal(size=(32, idle))])
    evolution, least = (
        neatgym.Evolution(inputs + idle, 1, seed=seed, population=population, **settings),
        math.inf,
    )
    for _ in range(7200 // population):
        errors = ((evolution.ask().activate(table)[:, :, 0] - targets) ** 2).mean(axis=1)
        evolution.tell(-errors * np.exp(noise * rng.normal(size=population)))
        least = min(least, errors.min())
    return least, evolution.history[-1].links


def _compare_fits(names: Iterable[str], **problem: Any) -> None:
    """Each ratio is the geometric mean over pairs of runs: of the error, and of the links."""
    seeds = range(FIRST_SEED, FIRST_SEED + 40)
    usual = np.log([_fit(seed, **problem) for seed in seeds])
    for name in names:
        gaps = np.log([_fit(seed, **problem, **_WITHOUT[name]) for seed in seeds]) - usual
        cells = (
            "{1:.2f} ({0:.2f} to {2:.2f})".format(*np.exp(gap.mean() + margin(gap) * np.arange(-1, 2)))
            for gap in gaps.T
        )
        print(f"| {name} {problem or ''} | {' | '.join(cells)} |", flush=True)


def regression() -> None:
    _compare_fits(_WITHOUT)


def special_cases() -> None:
    """For the differences that gain nothing elsewhere, the problems that they are meant for."""
    _compare_fits(["a favoured input", "removal"], idle=60)
    _compare_fits(["a share of elites", "a common gain"], noise=0.3)
    _compare_fits(["a share of elites"], population=200)


def first_generation() -> None:
    """A favoured input is meant to find simple rules at once."""
    settings = {
        "generations": 1,
        "max_steps": 200,
        "test_episodes": 0,
        "validation_episodes": 1,
        "workers": 1,
        "progress": False,
    }
    settings |= {"search": "genetic", "fitness": "reward"}
    for focus in (5, 0):
        seeds = range(FIRST_SEED, FIRST_SEED + 20)
        runs = (
            neatgym.train("Acrobot-v1", seed=seed, weights={"focus": focus}, **settings) for seed in seeds
        )
        print(f"focus={focus}: the mean return is {rows.interval([run.history[0].mean for run in runs])}")


def cppn_threshold(budget: int = 9600) -> None:
    for task, structure in (
        ("xor", {}),
        ("double-pole", {}),
        ("double-pole", {"hidden": [6], "fixed": True}),
    ):
        usual, spent = (
            evaluations(
                task, 60, budget, weights={"name": "cppn", "threshold": threshold}, structure=structure
            )
            for threshold in (0, 0.2)
        )
        failed = np.count_nonzero(usual == budget)
        print(
            f"| {task} {structure} | {rows.interval(usual)} ({failed} failed) | "
            f"{_against(spent, usual, budget)} |"
        )


def new_preference() -> None:
    settings = {
        "per_row": True,
        "nearness": 3,
        "episodes": 1,
        "generations": 60,
        "test_episodes": 50,
        "workers": 1,
    }
    for copied in (True, False):
        structure = {"modules": 3, "duplicate_module": 0.1, "copy_preference": copied}
        runs = (
            neatgym.train(
                "neatgym/MsPacmanSim-v0", seed=seed, structure=structure, progress=False, **settings
            )
            for seed in range(FIRST_SEED, FIRST_SEED + 16)
        )
        print(
            f"copy_preference={copied}: {rows.interval([run.test_mean for run in runs])} points", flush=True
        )


def neuron_tasks(budget: int = 30_000) -> None:
    for task, runs in (("xor-spiking", 30), ("double-pole-ctrnn", 20)):
        spent = evaluations(task, runs, budget)
        print(f"| {task} | {rows.interval(spent)}; {np.count_nonzero(spent == budget)} of {runs} failed |")


def preset() -> None:
    for task, published in (("xor", 4755), ("double-pole", 3600)):
        spent = evaluations(task, 100, 100_000, preset="neat-2002", population=150)
        failed = np.count_nonzero(spent == 100_000)
        print(
            f"{task}: {rows.interval(spent)}, {spent.mean() / published:.2f} × the paper's; {failed} failed"
        )


if __name__ == "__main__":
    rows.main(
        __doc__,
        preset,
        left_out,
        regression,
        special_cases,
        first_generation,
        cppn_threshold,
        new_preference,
        neuron_tasks,
    )
