"""Your own game loop beside neat-python, with the game code of examples/, and tables beside a linear model.

Times are the processor's, with one worker. `peer_setups` repeats the choice of neat-python's settings.
"""

import contextlib
import functools
import itertools
import math
import random
import runpy
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import neat
import numpy as np
import peer
import rows
from gymnasium.spaces import Box
from neat.export import export_network_json
from sklearn import datasets, linear_model, pipeline, preprocessing

import neatgym

SEEDS, TUNING_SEEDS = range(9000, 9010), range(3)
MOST_SECONDS = 5.0
XOR = [([0.0, 0.0], 0.0), ([0.0, 1.0], 1.0), ([1.0, 0.0], 1.0), ([1.0, 1.0], 0.0)]
FLAPPY, PONG, CAR, BOARD = (
    runpy.run_path(str(Path(__file__).parents[1] / "examples" / f"{name}.py"))
    for name in ("flappy", "pong", "car", "tic_tac_toe")
)
Times = dict[float, float]
"""The seconds to each goal."""


class Game(NamedTuple):
    inputs: int
    outputs: Any
    score: Callable[..., Any]
    judge: Callable[[Any], float]
    """Of each generation's champion, off the clock."""
    goals: list[float]
    peer_setup: tuple[str, int]
    """One of neat-python's examples, and a population."""
    deterministic: bool = False


def _xor(network: Any) -> float:
    return 4 - sum((network.activate(row)[0] - wanted) ** 2 for row, wanted in XOR)


def _on_fixed_games(score: Callable[[Any], float], count: int) -> Callable[[Any], float]:
    def judge(network: Any) -> float:
        state = random.getstate()
        random.seed(0)
        mean = statistics.fmean(score(network) for _ in range(count))
        random.setstate(state)
        return mean

    return judge


GAMES = {
    "xor": Game(2, Box(0, 1, (1,)), _xor, _xor, [3.9], ("xor", 50), True),
    "flappy": Game(4, 1, FLAPPY["fly"], _on_fixed_games(FLAPPY["fly"], 10), [45], ("xor", 50)),
    "pong": Game(5, 1, PONG["tournament"], PONG["share_won"], [0.8], ("bipedal-walker", 50)),
    "car": Game(6, 2, CAR["drive"], CAR["drive"], [2], ("xor", 50), True),
    "tic-tac-toe": Game(
        9, 1, BOARD["match"], _on_fixed_games(BOARD["match"], 20), [0.5, 0.6, 0.7], ("xor", 50)
    ),
}
# As neat-python gets the best of six set-ups, these are our best of about as many, on other seeds than SEEDS.
TUNED: dict[str, dict[str, Any]] = {
    "flappy": {"validation_episodes": 4},
    "pong": {"weights": {"spread": 3}},
    "car": {"input_scale": [0.3] * 6},
    "tic-tac-toe": {"search": "cma"},
}


class _Over(Exception):
    pass


class _Referee:
    """Times a run until its champion reaches each goal. One that it doesn't reach takes for ever."""

    def __init__(self, game: Game, most_seconds: float) -> None:
        self._game, self._most_seconds = game, most_seconds
        self.seconds, self._began = dict.fromkeys(game.goals, math.inf), time.process_time()

    def check(self, champion: Callable[[], Any]) -> None:
        spent = time.process_time() - self._began
        if spent > self._most_seconds:
            raise _Over
        score = self._game.judge(champion())
        self.seconds |= {goal: min(spent, first) for goal, first in self.seconds.items() if score >= goal}
        if math.inf not in self.seconds.values():
            raise _Over
        self._began = time.process_time() - spent

    @neatgym.hookimpl
    def neatgym_generation_end(self, run: neatgym.Run) -> None:
        self.check(run.policy)


def _ours(name: str, seed: int, most_seconds: float = MOST_SECONDS, **settings: Any) -> Times:
    game = GAMES[name]
    referee, rng = _Referee(game, most_seconds), random.Random(seed)
    settings |= {"seed": seed, "plugins": [referee], "progress": False}
    with contextlib.suppress(_Over):
        if name == "pong":
            evolution = neatgym.Evolution(game.inputs, game.outputs, **settings)
            while True:
                evolution.tell(game.score(evolution.ask(), rng))
        settings |= {"deterministic": game.deterministic, "generations": 10**6, "workers": 1}
        neatgym.evolve(game.score, game.inputs, game.outputs, **settings)
    return referee.seconds


def _theirs(name: str, seed: int, setup: tuple[str, int], most_seconds: float = MOST_SECONDS) -> Times:
    game, (example, size) = GAMES[name], setup
    # The games want outputs within ±1, and XOR from 0 to 1.
    function = "sigmoid" if name == "xor" else "clamped" if example == "lunar-lander" else "tanh"
    functions = {"activation_default": function, "activation_options": function}
    outputs = 1 if name == "xor" else game.outputs
    population = peer.population(game.inputs, outputs, seed, example, size, **functions)
    referee, rng = _Referee(game, most_seconds), random.Random(seed)

    def evaluate(genomes: list[tuple[int, Any]], config: Any) -> None:
        networks = [neat.nn.FeedForwardNetwork.create(genome, config) for _, genome in genomes]
        if name == "pong":
            fitness = game.score(networks, rng)
        elif game.deterministic:
            fitness = [*map(game.score, networks)]
        else:
            # As under `evolve`, a generation's networks meet the same games.
            fitness, state, deal = [], random.getstate(), rng.random()
            for network in networks:
                random.seed(deal)
                fitness.append(game.score(network))
            random.setstate(state)
        for (_, genome), earned in zip(genomes, fitness, strict=True):
            genome.fitness = earned
        referee.check(lambda: networks[np.argmax(fitness)])

    with contextlib.suppress(_Over):
        population.run(evaluate, 10**6)
    return referee.seconds


def _median(runs: list[Times], goal: float) -> float:
    return statistics.median(run[goal] for run in runs)


def _summary(runs: list[Times], goal: float) -> str:
    failed = sum(run[goal] == math.inf for run in runs)
    return f"{_median(runs, goal):.3f} s ({failed} of {len(runs)} failed)"


def _race(name: str) -> None:
    ways = {"defaults": {}} | ({"tuned settings": TUNED[name]} if name in TUNED else {})
    ours: dict[str, list[Times]] = {way: [] for way in ways}
    theirs = []
    for settings in ways.values():
        _ours(name, 0, 1.0, **settings)
    for seed in SEEDS:
        theirs.append(_theirs(name, seed, GAMES[name].peer_setup))
        for way, settings in ways.items():
            ours[way].append(_ours(name, seed, **settings))
    for goal in GAMES[name].goals:
        print(f"{name} to {goal}: neat-python {_summary(theirs, goal)}")
        for way, runs in ours.items():
            ratio = _median(theirs, goal) / _median(runs, goal)
            gain = f"; {ratio:.1f}× as fast" if 0 < ratio < math.inf else ""
            print(f"  our {way}: {_summary(runs, goal)}{gain}", flush=True)


def activate() -> None:
    """Both run the very same network, which neat-python exports."""
    for inputs, hidden, outputs in (
        (5, 0, 1),
        (10, 0, 2),
        (8, 10, 2),
        (25, 10, 5),
        (100, 0, 10),
        (40, 20, 10),
    ):
        population = peer.population(
            inputs, outputs, 0, size=2, num_hidden=hidden, initial_connection="full_nodirect"
        )
        genome = next(iter(population.population.values()))
        theirs = neat.nn.FeedForwardNetwork.create(genome, population.config)
        with tempfile.TemporaryDirectory() as folder:
            export_network_json(theirs, str(Path(folder, "network.json")))
            ours = neatgym.load_policy(Path(folder, "network.json"))
        row = np.random.default_rng(0).normal(size=inputs).tolist()
        assert np.allclose(ours.activate(row), theirs.activate(row))
        rows.speed_up(
            f"activate, {len(genome.connections):,} links, {hidden} hidden nodes",
            *(rows.seconds(functools.partial(network.activate, row)) for network in (ours, theirs)),
        )


def xor() -> None:
    _race("xor")


def games() -> None:
    for name in [*GAMES][1:]:
        _race(name)


def peer_setups() -> None:
    for name, setup in itertools.product(GAMES, itertools.product(peer.EXAMPLES, (50, 150))):
        runs = [_theirs(name, seed, setup, 2.5) for seed in TUNING_SEEDS]
        print(name, setup, _summary(runs, GAMES[name].goals[0]), flush=True)


def tables() -> None:
    for name in ("wine", "breast_cancer", "diabetes"):
        inputs, targets = _data(name)
        ours, linear = [], []
        for seed in SEEDS:
            table = neatgym.supervised(inputs, targets, seed=seed)
            ours.append(neatgym.train(table, seed=seed, minutes=5 / 60, workers=1, progress=False).test_mean)
            linear.append(_linear(table, inputs, targets))
        print(f"{name}, held-out rows: {np.mean(ours):.3f}; a linear model {np.mean(linear):.3f}", flush=True)


def _data(name: str) -> tuple[np.ndarray, np.ndarray]:
    return getattr(datasets, f"load_{name}")(
        return_X_y=True, **{"scaled": False} if name == "diabetes" else {}
    )


def _linear(table: neatgym.Table, inputs: np.ndarray, targets: np.ndarray) -> float:
    """Logistic or ridge regression on standardised inputs, with the table's split."""
    hidden = (inputs[:, None] == table.held_out.rows).all(axis=2).any(axis=1)
    model = linear_model.Ridge() if targets.dtype.kind == "f" else linear_model.LogisticRegression()
    fitted = pipeline.make_pipeline(preprocessing.StandardScaler(), model).fit(
        inputs[~hidden], targets[~hidden]
    )
    return fitted.score(inputs[hidden], targets[hidden])


if __name__ == "__main__":
    rows.main(__doc__, activate, xor, games, tables, peer_setups)
