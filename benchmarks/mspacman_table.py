"""The GP paper's Table 4.4 on the real game: each player's mean and best, beside the paper's figures."""

import argparse
import functools
import itertools
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

import rows
from mspacman_games import REAL, env_for, score

import neatgym
from neatgym.rollouts.backends import cores
from neatgym.runs.stored import read_run
from neatgym_envs.mspacman import AntPlayer, NearestPillPlayer, RandomPlayer, RulePlayer

TRAINING_SEED = 9000


class Row(NamedTuple):
    label: str
    published: tuple[int, int] | None = None
    """The paper's mean and best."""
    player: Callable[[int], Any] | None = None
    """Makes a written player, from a seed. Without one, the row's name is a task."""


ROWS = {
    "random": Row("random, with reversing", (88, 170), lambda seed: RandomPlayer(seed=seed)),
    "forward": Row("random, without", (1_513, 5_010), lambda seed: RandomPlayer(reverse=False, seed=seed)),
    "nearest-pill": Row("nearest pill", (4_316, 6_860), lambda seed: NearestPillPlayer()),
    "mspacman-paper": Row("the paper's method", (4_014, 10_240)),
    "mspacman-gp": Row("a GP program", (19_198, 33_420)),
    "ants": Row("an ant colony", (36_031, 43_467), lambda seed: AntPlayer(env_for(REAL), seed)),
    "mspacman-modules": Row("MM-NEAT", (65_447, 100_070)),
    "rule": Row("a written rule", player=lambda seed: RulePlayer()),
    "mspacman": Row("a network on ten features"),
    "mspacman-wide": Row("a network on the wide features"),
    "mspacman-deep": Row("a network on the deep features"),
}


def _written_score(name: str, seed: int) -> float:
    return score(ROWS[name].player(seed), seed)


def _written(name: str, games: int, workers: int) -> tuple[str, list[float]]:
    with ProcessPoolExecutor(workers) as pool:
        return ROWS[name].label, list(pool.map(_written_score, itertools.repeat(name), range(games)))


def _evolved(task: str, games: int, workers: int, runs: Path) -> tuple[str, list[float]]:
    if not (folder := runs / task).exists():
        neatgym.train(task, seed=TRAINING_SEED, workers=workers, out=folder, progress=False)
    run = read_run(folder)
    if run.settings["task"] != task:
        raise neatgym.NeatgymError(f"{folder} holds a run of {run.settings['task']}, not of {task}")
    label = f"{ROWS[task].label}: `{task}`, {len(run.history):,} generations"
    return label, neatgym.evaluate(folder, episodes=games, workers=workers)


def main(words: list[str] | None = None) -> None:
    tasks = neatgym.Registry().entries["task"]
    known = [name for name, row in ROWS.items() if row.player or name in tasks]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("players", nargs="*", choices=known, help="by default, all")
    parser.add_argument("--games", type=int, default=100, help="for each player, from seed 0 (default: 100)")
    parser.add_argument("--workers", type=int, default=cores(), help="by default, one a core")
    parser.add_argument(
        "--runs", type=Path, default="runs", help="a task's run is RUNS/TASK, and is trained if missing"
    )
    options = parser.parse_args(words)
    if options.games < 2 or options.workers < 1:
        parser.error("--games must be at least 2, for an interval, and --workers at least 1")
    print("| player | mean ± 95% | best | the paper's mean | its best |\n|---|--:|--:|--:|--:|", flush=True)
    for name in options.players or known:
        play = _written if ROWS[name].player else functools.partial(_evolved, runs=options.runs)
        try:
            label, scores = play(name, options.games, options.workers)
        except neatgym.NeatgymError as error:
            parser.error(str(error))
        published = [f"{figure:,}" for figure in ROWS[name].published or ()] or ["", ""]
        cells = label, rows.interval(scores), f"{max(scores):,.0f}", *published
        print(f"| {' | '.join(cells)} |", flush=True)
    print(
        f"\n{options.games} whole games each, on the emulator. The paper's figures are from other simulators."
    )
    print("Agent57, which plays from pixels and under another protocol, has a mean of 63,994.")


if __name__ == "__main__":
    main()
