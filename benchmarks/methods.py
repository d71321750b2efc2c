"""Default settings on small problems that they were not tuned on, beside neat-python; `cartpole-paper`."""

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


if __name__ == "__main__":
    rows.main(__doc__, small_problems, cartpole_paper)
