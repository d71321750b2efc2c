"""Ms. Pac-Man policies, each scored on 100 whole games of the real emulator. It uses all its cores."""

import functools
import itertools
import statistics
import time
from concurrent.futures import ProcessPoolExecutor
from typing import Any

import numpy as np
import peer
import rows
from mspacman_games import MODEL, REAL, score

import neatgym
from neatgym.rollouts.backends import cores
from neatgym_envs.mspacman import Player

SEEDS = range(9000, 9003)
GAMES = range(100)
PEER_SECONDS = 600


def _mean_score(player: Any, seeds: range, env_id: str) -> float:
    return statistics.mean(score(player, seed, env_id) for seed in seeds)


def _shown(scores: list[float]) -> str:
    error = statistics.stdev(scores) / len(scores) ** 0.5
    return f"mean {statistics.mean(scores):,.0f} ± {error:,.0f}, best {max(scores):,.0f}"


def _runs(task: str, seeds: range = SEEDS, **settings: Any) -> None:
    means = []
    for seed in seeds:
        result = neatgym.train(task, seed=seed, **settings)
        scores = neatgym.evaluate(result.policy, episodes=len(GAMES), workers=cores())
        means.append(statistics.mean(scores))
        print(f"{task} {settings}, seed {seed}, {result.seconds:.0f} s: {_shown(scores)}", flush=True)
    print(f"{task} {settings}, {cores()} cores: median {statistics.median(means):,.0f}", flush=True)


def ten_minutes() -> None:
    _runs("mspacman", minutes=10)


def one_minute() -> None:
    _runs("mspacman", minutes=1)


def wide() -> None:
    _runs("mspacman-wide", SEEDS[:1])


def deep() -> None:
    _runs("mspacman-deep")


def modules() -> None:
    _runs("mspacman-modules", SEEDS[:1])


def module_ideas() -> None:
    """MM-NEAT on the wide features, with and without each of its ideas: 95% intervals over the runs."""
    recipe = dict(neatgym.Registry().find("task", "mspacman-modules").defaults)
    del recipe["minutes"]
    recipe |= {"env": {"features": "wide"}, "generations": 200, "population": 100, "episodes": 4}
    recipe |= {
        "validation_episodes": 100,
        "fitness": {"name": "objectives", "of": ["pill_score", "ghost_score"]},
    }
    structures = {"one module": {"modules": 1, "duplicate_module": 0}, "modules": {}}
    fitnesses = {"one objective": "reward", "two objectives": "objectives"}
    for (shape, structure), (aim, fitness) in itertools.product(structures.items(), fitnesses.items()):
        settings = {"structure": structure, "fitness": fitness, "selection": "nsga2", "racing": False}
        policies = [
            neatgym.train(neatgym.Task(MODEL, defaults=recipe), seed=seed, **settings).policy
            for seed in range(9000, 9005)
        ]
        real = {"task": REAL, "env": {"features": "wide"}, "episodes": 10, "workers": cores()}
        cells = (
            rows.interval([statistics.mean(neatgym.evaluate(policy, **match)) for policy in policies])
            for match in ({"episodes": 300}, real)
        )
        print(f"| {shape}, {aim} | {' | '.join(cells)} |", flush=True)


def paper() -> None:
    _runs("mspacman-paper")


class PeerPlayer(Player):
    """One network scores each row, with the inputs that ours gets."""

    def __init__(self, network: Any) -> None:
        self.network = network

    def scores(self, observation: np.ndarray) -> np.ndarray:
        inputs = observation.astype(np.float64)
        distances = [0, 2, 4, 6, 8, 9]
        inputs[:, distances] = 6 / (3 + inputs[:, distances])
        return np.array([self.network.activate(row)[0] for row in inputs.tolist()])


def _peer_run(env_id: str, games: int, finalists: int, final_games: int) -> None:
    """A generation's genomes all play the same `games`.

    The champion is the best of the last `finalists` generations' on `final_games` each, which are not timed.
    """
    import neat

    population, champions = peer.population(10, 1, SEEDS[0], "bipedal-walker"), []
    began = time.monotonic()
    with ProcessPoolExecutor(cores()) as pool:

        def means(players: list[PeerPlayer], first: int, count: int) -> list[float]:
            play = functools.partial(_mean_score, seeds=range(first, first + count), env_id=env_id)
            return list(pool.map(play, players))

        def evaluate(genomes: list[tuple[int, Any]], config: Any) -> None:
            players = [PeerPlayer(neat.nn.FeedForwardNetwork.create(genome, config)) for _, genome in genomes]
            scores = means(players, 10**6 + games * len(champions), games)
            for (_, genome), mean in zip(genomes, scores, strict=True):
                genome.fitness = mean
            champions.append(players[int(np.argmax(scores))])

        while time.monotonic() - began < PEER_SECONDS:
            population.run(evaluate, 1)
        seconds, last = time.monotonic() - began, champions[-finalists:]
        best = last[int(np.argmax(means(last, 1000, final_games)))]
        scores = list(pool.map(score, [best] * len(GAMES), GAMES))
    work = f"{cores()} cores, {len(champions)} generations in {seconds:.0f} s"
    print(f"neat-python on {env_id}, {work}: {_shown(scores)}", flush=True)


def neat_python() -> None:
    _peer_run(REAL, games=1, finalists=5, final_games=10)


def neat_python_model() -> None:
    """Two games a genome are the fewest that `mspacman` plays."""
    _peer_run(MODEL, games=2, finalists=10, final_games=100)


def decisions() -> None:
    """Steps a second while evolving, with the same recipe in the model and on the real game."""
    recipe, rates = neatgym.Registry().find("task", "mspacman").defaults, {}
    for env, size in ((MODEL, {"minutes": 0.5}), (REAL, {"minutes": 0.5, "population": 24, "episodes": 1})):
        settings = size | {"seed": SEEDS[0], "workers": cores(), "validation_episodes": 2, "test_episodes": 0}
        neatgym.train(neatgym.Task(env, defaults=recipe), **settings | {"generations": 1, "max_steps": 5})
        result = neatgym.train(neatgym.Task(env, defaults=recipe), **settings)
        rates[env] = result.steps / result.seconds
    rows.ratio(f"the model while evolving, {cores()} cores", rates[MODEL], rates[REAL], "steps/s", "the game")


def fidelity() -> None:
    """Evolved policies, weak to strong: the champions of short runs with different seeds and strategies."""
    recipe = neatgym.Registry().find("task", "mspacman").defaults
    task, means = neatgym.Task(MODEL, defaults=recipe), []
    lengths = [("neat", 1), ("neat", 10), ("neat", 40), ("gp", 1), ("gp", 5), ("gp", 15), ("gp", 50)]
    lengths += [("cma", count) for count in (1, 2, 4, 6, 9, 12, 16, 20, 26, 34, 45, 60, 100)]
    for seed, (weights, generations) in enumerate(lengths, SEEDS[0]):
        settings = {
            "weights": weights,
            "generations": generations,
            "population": 50,
            "validation_episodes": 20,
        }
        policy = neatgym.train(task, seed=seed, **settings).policy
        model = neatgym.evaluate(policy, episodes=1000)
        real = neatgym.evaluate(policy, task=REAL, episodes=20, workers=cores())
        means.append((statistics.mean(model), statistics.mean(real)))
        print(
            f"{weights}, {generations} generations: model {means[-1][0]:,.0f}, real {means[-1][1]:,.0f}",
            flush=True,
        )
    ranks = np.argsort(np.argsort(means, axis=0), axis=0)
    print(f"rank correlation over {len(means)} policies: {np.corrcoef(ranks.T)[0, 1]:.3f}")
    print(f"real over model, in total: {np.divide(*np.sum(means, axis=0)[::-1]):.2f}")


if __name__ == "__main__":
    rows.main(
        __doc__,
        one_minute,
        ten_minutes,
        wide,
        deep,
        modules,
        module_ideas,
        paper,
        neat_python,
        neat_python_model,
        decisions,
        fidelity,
    )
