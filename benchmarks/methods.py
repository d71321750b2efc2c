"""How well each method searches, on seeds and problems that it was not tuned on."""

import itertools
import statistics
from typing import Any

import numpy as np
import peer
import rows

import neatgym

SEEDS = range(9000, 9020)
LIMIT = 30_000
"""Evaluations after which a run has failed. It then counts as this many."""


def _bits(count: int) -> np.ndarray:
    return np.array(list(itertools.product((0.0, 1.0), repeat=count)))


def _problems() -> dict[str, tuple[np.ndarray, np.ndarray, float]]:
    """Inputs, targets within [0, 1], and the error below which every output must be."""
    three, four, five = _bits(3), _bits(4), _bits(5)
    line, plane = (
        np.linspace(-1, 1, 11)[:, None],
        np.array(list(itertools.product((-1, -0.3, 0.3, 1), repeat=2))),
    )
    return {
        "exactly one of three bits": (three, three.sum(axis=1) == 1, 0.5),
        "majority of five bits": (five, five.sum(axis=1) > 2, 0.5),
        "one two-bit number above another": (four, four[:, :2] @ [2, 1] > four[:, 2:] @ [2, 1], 0.5),
        "two pairs of bits, either both set": (four, four[:, :2].all(axis=1) | four[:, 2:].all(axis=1), 0.5),
        "a bump on a line": (line, np.abs(line[:, 0]) < 0.5, 0.5),
        "the larger of two numbers, within 0.15": (plane, 0.5 + 0.4 * plane.max(axis=1), 0.15),
    }


def _ours(inputs: np.ndarray, targets: np.ndarray, tolerance: float, seed: int) -> int:
    evolution, spent = neatgym.Evolution(inputs.shape[1], 1, seed=seed), 0
    while spent < LIMIT:
        errors = (evolution.ask().activate(inputs)[:, :, 0] + 1) / 2 - targets
        spent += len(errors)
        if (np.abs(errors) < tolerance).all(axis=1).any():
            break
        evolution.tell(-(errors**2).sum(axis=1))
    return min(spent, LIMIT)


def _theirs(inputs: np.ndarray, targets: np.ndarray, tolerance: float, seed: int) -> int:
    population, table, worst = peer.population(inputs.shape[1], 1, seed), inputs.tolist(), list[float]()

    def score(network: Any) -> float:
        errors = np.array([network.activate(row)[0] for row in table]) - targets
        worst.append(np.abs(errors).max())
        return len(table) - float(errors @ errors)

    while len(worst) < LIMIT and min(worst, default=1) >= tolerance:
        peer.generation(population, score)
    return min(len(worst), LIMIT)


def small_problems() -> None:
    print("| problem | neatgym | failed | neat-python | failed | ratio |\n|---|---|---|---|---|---|")
    for name, problem in _problems().items():
        both = [[solve(*problem, seed) for seed in SEEDS] for solve in (_ours, _theirs)]
        cells = " | ".join(f"{statistics.mean(spent):,.0f} | {spent.count(LIMIT)}" for spent in both)
        print(f"| {name} | {cells} | {sum(both[0]) / sum(both[1]):.2f} |", flush=True)


def cartpole_paper() -> None:
    histories = [neatgym.train("cartpole-paper", seed=seed).history for seed in range(9000, 9050)]
    first, means, bests = (
        [getattr(h[at], name) for h in histories] for at, name in ((0, "mean"), (24, "mean"), (24, "best"))
    )
    print(f"generation 0: mean {statistics.mean(first):.1f} s")
    print(f"generation 24: mean {statistics.mean(means):.0f} s, from {min(means):.0f} to {max(means):.0f}")
    print(
        f"of {len(means)} runs, {sum(mean > 500 for mean in means)} pass 500 s "
        f"and {bests.count(1000)} have a best of 1,000 s"
    )


def _evaluations(task: str, seeds: range = range(9000, 9050), **settings: Any) -> None:
    results = [neatgym.train(task, seed=seed, test_episodes=0, **settings) for seed in seeds]
    spent, solved = [result.evaluations for result in results], sum(result.solved for result in results)
    print(
        f"{task} {settings}: {rows.interval(spent)} evaluations, median {statistics.median(spent):,.0f}; "
        f"{solved} of {len(seeds)} solved",
        flush=True,
    )


def published() -> None:
    for task in ("xor", "double-pole", "double-pole-no-velocity"):
        _evaluations(task)
    for task in ("double-pole", "double-pole-no-velocity"):
        _evaluations(task, weights="cma")


def five_weights() -> None:
    """What `neatgym compare` gives, with at most 9,600 evaluations a run."""
    budget = {"population": 24, "generations": 400, "seeds": 20, "seed": 9000}
    for task in ("xor", "double-pole", "double-pole-no-velocity", "CartPole-v1"):
        print(neatgym.compare(task, weights=["neat", "hebb", "gp", "cppn", "cma"], **budget), flush=True)
    for task in ("xor", "double-pole"):
        fixed = {"hidden": [6], "fixed": True}
        print("fixed:", neatgym.compare(task, weights=["gp"], structure=fixed, **budget), flush=True)


def maze() -> None:
    for selection, fitness in itertools.product(("species", "tournament"), ("reward", "novelty")):
        _evaluations("maze", range(9100, 9120), selection=selection, fitness=fitness)
    _evaluations("maze", range(9100, 9120), search="map-elites")


def pruning() -> None:
    """Long runs with and without it. Links are the mean over a run's last quarter."""
    for task, settings in (
        ("double-pole", {"generations": 1000, "max_steps": 2000}),
        ("neatgym/MsPacmanSim-v0", {"generations": 500, "per_row": True, "nearness": 3, "episodes": 2}),
    ):
        for structure in ({}, {"restart_hidden": 0}, {"prune": True}):
            settings |= {"stop_when_solved": False, "structure": structure, "test_episodes": 200}
            runs = [neatgym.train(task, seed=seed, **settings) for seed in range(9100, 9108)]
            cells = (
                [np.mean([row.links for row in run.history[-run.generations // 4 :]]) for run in runs],
                [run.policy.link_count for run in runs],
                [run.test_mean for run in runs],
            )
            print(f"| {task} | {structure} | {' | '.join(map(rows.interval, cells))} |", flush=True)


if __name__ == "__main__":
    rows.main(__doc__, published, small_problems, cartpole_paper, five_weights, maze, pruning)
