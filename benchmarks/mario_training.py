"""Training Mario from random genomes on all the cores that it has. The rows take minutes each."""

import resource
import statistics
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from queue import SimpleQueue
from typing import Any, NamedTuple

import gymnasium
import numpy as np
import rows
from mario_general import last_info

import neatgym
from neatgym.rollouts.backends import cores
from neatgym_envs.mario import BUTTONS, BlindPlayer

CORES = cores()
MINUTES = 10.0
TABLE_MINUTES = 1.0
SEEDS = range(9000, 9005)
NAMED_STAGES = [(1, 2), (1, 3), (1, 4), (2, 1), (3, 1), (3, 2), (4, 1)]
ALL_STAGES = [(world, stage) for world in range(1, 9) for stage in range(1, 5)]
PEER_RACES = [((1, 3), SEEDS[0]), ((1, 2), SEEDS[0]), *(((1, 1), seed) for seed in SEEDS[:3])]
"""The blind player loses all three stages. Luck in a first generation can win 1-1."""
PEER_PATIENCE = 10
"""The peer is stopped at so many times our time."""


class Counter:
    """Keeps the replay tree's counts."""

    played = emulated = 0

    @neatgym.hookimpl
    def neatgym_run_end(self, run: neatgym.Run) -> None:
        tree = run.setup.runner.backend
        self.played, self.emulated = tree.steps_played, tree.steps_emulated


class PeerPlayer(NamedTuple):
    network: Any

    def reset(self) -> None:
        """A feed-forward network has no memory to clear."""

    def act(self, observation: np.ndarray, info: dict[str, Any]) -> np.ndarray:
        return np.array(self.network.activate(observation.ravel().tolist())) > 0


def train(world: int, stage: int, task: str = "mario", **settings: Any) -> neatgym.Result:
    defaults = {"seed": SEEDS[0], "minutes": MINUTES, "workers": CORES, "test_episodes": 0}
    return neatgym.train(task, env={"world": world, "stage": stage}, **defaults | settings)


def make(world: int, stage: int) -> gymnasium.Env:
    return gymnasium.make("neatgym/Mario-v0", world=world, stage=stage)


def reach(world: int, stage: int, player: Any) -> int:
    with make(world, stage) as env:
        return last_info(env, player)["distance"]


def verdict(result: neatgym.Result) -> str:
    return f"{'won in' if result.solved else 'not won in'} {result.seconds:.0f} s"


def first_stage() -> None:
    """Target: every seed wins, with a median of at most 3 minutes."""
    results = []
    for seed in SEEDS:
        results.append(train(1, 1, seed=seed))
        print(f"1-1, seed {seed}: {verdict(results[-1])}", flush=True)
    median = statistics.median(result.seconds for result in results)
    print(f"1-1: {sum(result.solved for result in results)} of {len(results)} won; median {median:.0f} s")


def named_stages() -> None:
    """Target: each is won within 10 minutes."""
    for world, stage in NAMED_STAGES:
        print(f"{world}-{stage}: {verdict(train(world, stage))}", flush=True)


def beside_peer() -> None:
    """Target: at least 5 times as fast as neat-python."""
    for (world, stage), seed in PEER_RACES:
        ours = train(world, stage, seed=seed)
        won, seconds, distance = run_peer(world, stage, seed, PEER_PATIENCE * ours.seconds)
        theirs = f"won in {seconds:.0f} s" if won else f"stopped at {seconds:.0f} s and {distance} pixels"
        ratio = f"; ratio {'' if won else 'over '}{seconds / ours.seconds:.1f}" if ours.solved else ""
        print(f"{world}-{stage}, seed {seed}: {verdict(ours)}; neat-python {theirs}{ratio}", flush=True)


def run_peer(world: int, stage: int, seed: int, limit: float) -> tuple[bool, float, int]:
    """Whether it won, its seconds and its best distance. The emulator lets its threads use every core."""
    import neat
    import peer

    began, wins, distances = time.monotonic(), list[float](), [0]
    envs: SimpleQueue[gymnasium.Env] = SimpleQueue()
    for _ in range(CORES):
        envs.put(make(world, stage))

    def over() -> bool:
        return bool(wins) or time.monotonic() - began > limit

    def score(genome: Any) -> None:
        genome.fitness = 0
        if over():
            return
        network, env = neat.nn.FeedForwardNetwork.create(genome, population.config), envs.get()
        info = last_info(env, PeerPlayer(network))
        envs.put(env)
        genome.fitness = info["distance"]
        distances.append(info["distance"])
        if info["flag_get"]:
            wins.append(time.monotonic() - began)

    # Sparse at the start, since networks of 1,352 links would slow the peer down.
    population = peer.population(
        13 * 13, len(BUTTONS), seed, "lunar-lander", initial_connection="partial_direct 0.05"
    )
    with ThreadPoolExecutor(CORES) as pool:
        while not over():
            population.run(lambda genomes, _: list(pool.map(score, dict(genomes).values())), 1)
    for _ in range(CORES):
        envs.get().close()
    return bool(wins), min(wins, default=time.monotonic() - began), max(distances)


def long_run() -> None:
    """Targets: at least 10 frames played for each one emulated, and under 2 GB."""
    counter = Counter()
    result = train(1, 1, stop_when_solved=False, plugins=[counter])
    ratio = counter.played / counter.emulated
    print(
        f"{result.seconds:.0f} s: {counter.played:,} steps played, {counter.emulated:,} emulated; {ratio:.1f}"
    )
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    print(f"peak memory of this process: {peak / 1e9:.2f} GB", flush=True)


def slides() -> None:
    """Target: the slides' method wins 1-1. It is given six times as long."""
    for task in ("mario", "mario-slides"):
        print(f"1-1, {task}: {verdict(train(1, 1, task, minutes=6 * MINUTES))}", flush=True)


def all_stages() -> None:
    """Pixels covered by the blind player and by the evolved one, as a Markdown table."""
    print(f"| stage | blind | evolved | within {TABLE_MINUTES:g} minutes |\n|---|---|---|---|")
    for world, stage in ALL_STAGES:
        result = train(world, stage, minutes=TABLE_MINUTES)
        blind, evolved = (reach(world, stage, player) for player in (BlindPlayer(), result.policy))
        print(f"| {world}-{stage} | {blind:,} | {evolved:,} | {verdict(result)} |", flush=True)


if __name__ == "__main__":
    rows.main(__doc__, first_stage, named_stages, beside_peer, long_run, slides, all_stages)
