"""The core's speed, memory and start-up, beside neat-python and the bare env. One worker each."""

import functools
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import gymnasium
import numpy as np
import peer
import rows

import neatgym

XOR_ROWS = np.array([[0.0, 0], [0, 1], [1, 0], [1, 1]])
XOR_TARGETS = np.array([0.0, 1, 1, 0])
SEEDS = range(9000, 9003)
FOREVER = {"stop_when_solved": False, "workers": 1}


def cartpole_steps() -> None:
    neatgym.train("cartpole", generations=2, **FOREVER)
    runs = [neatgym.train("cartpole", seed=seed, generations=30, **FOREVER) for seed in SEEDS]
    env, steps, began = gymnasium.make("CartPole-v1"), [], time.perf_counter()

    def score(network: object) -> float:
        earned, played = peer.episode(env, network)
        steps.append(played)
        return earned

    for seed in SEEDS:
        population = peer.population(4, 2, seed)
        for _ in range(20):
            peer.generation(population, score)
    ours = sum(run.steps for run in runs) / sum(run.seconds for run in runs)
    rows.ratio("cart-pole while evolving", ours, sum(steps) / (time.perf_counter() - began), "steps/s")


def ask_tell() -> None:
    table = list(zip(XOR_ROWS.tolist(), XOR_TARGETS.tolist(), strict=True))
    _evolve_xor(150, 30, 0)
    for size, generations in ((150, 100), (10_000, 20)):
        ours = theirs = 0.0
        for seed in SEEDS:
            ours += _evolve_xor(size, generations, seed)
            population, began = peer.population(2, 1, seed, size=size), time.perf_counter()
            for _ in range(generations):
                peer.generation(
                    population, lambda net: 4 - sum((net.activate(x)[0] - y) ** 2 for x, y in table)
                )
            theirs += time.perf_counter() - began
        genomes = size * generations * len(SEEDS)
        rows.ratio(f"ask/tell, population {size:,}", genomes / ours, genomes / theirs, "genomes/s")


def _evolve_xor(size: int, generations: int, seed: int) -> float:
    evolution = neatgym.Evolution(2, 1, population=size, seed=seed)
    began = time.perf_counter()
    for _ in range(generations):
        outputs = evolution.ask().activate(XOR_ROWS)[:, :, 0]
        evolution.tell(4 - (((outputs + 1) / 2 - XOR_TARGETS) ** 2).sum(axis=1))
    return time.perf_counter() - began


def plain_route() -> None:
    neatgym.train("Acrobot-v1", generations=2, population=10, **FOREVER)
    env, ours, bare = gymnasium.make("Acrobot-v1"), [], []
    for seed in SEEDS:
        run = neatgym.train("Acrobot-v1", seed=seed, generations=15, **FOREVER)
        ours.append(run.steps / run.seconds)
        actions = np.random.default_rng(seed).integers(3, size=100_000).tolist()
        env.reset(seed=seed)
        began = time.perf_counter()
        for action in actions:
            if any(env.step(action)[2:4]):
                env.reset()
        bare.append(len(actions) / (time.perf_counter() - began))
    rows.ratio(
        "plain route on Acrobot-v1", statistics.mean(ours), statistics.mean(bare), "steps/s", "the bare env"
    )


_PEAKS = """
import sys, numpy as np, neatgym
size, *marks = map(int, sys.argv[1:])
evolution = neatgym.Evolution(2, 1, population=size, seed=9000)
table = np.array([[0.0, 0], [0, 1], [1, 0], [1, 1]])
for generation in range(1, marks[-1] + 1):
    evolution.tell(-((evolution.ask().activate(table)[:, :, 0] - [-1, 1, 1, -1]) ** 2).sum(axis=1))
    if generation in marks:
        peak = next(line for line in open("/proc/self/status") if line.startswith("VmHWM")).split()[1]
        genomes = f"{size:,} genomes of {evolution.genomes.link_counts.mean():.0f} links"
        print(f"peak memory, {genomes}, {generation:,} generations: {int(peak) * 1024e-6:.0f} MB")
"""


def memory() -> None:
    _evolve_xor(150, 30, 0)
    for arguments in ((100_000, 10, 20, 40, 100), (2_000, 100, 1000)):
        subprocess.run([sys.executable, "-c", _PEAKS, *map(str, arguments)], check=True)


def champion() -> None:
    shares = []
    for seed in range(9000, 9020):
        returns = neatgym.evaluate(neatgym.train("cartpole", seed=seed).policy, episodes=200)
        shares.append(np.mean(np.array(returns) == 50_000))
    print(f"fresh starts balanced for 1,000 s, 20 runs: mean {np.mean(shares):.1%}, worst {min(shares):.1%}")


def start_up() -> None:
    command = str(Path(sys.executable).with_name("neatgym"))
    with tempfile.TemporaryDirectory() as folder:
        environment = os.environ | {"NUMBA_CACHE_DIR": folder}

        def seconds(*arguments: str) -> float:
            began = time.perf_counter()
            subprocess.run(arguments, cwd=folder, env=environment, check=True, capture_output=True)
            return time.perf_counter() - began

        base = statistics.median(seconds(sys.executable, "-c", "import gymnasium, numba") for _ in range(9))
        first = seconds(command, "train", "cartpole", "--seed", "9000")
        warm = [seconds(command, "train", "cartpole", "--seed", str(seed)) for seed in range(9000, 9015)]
        timings = {
            "--help": statistics.median(seconds(command, "--help") for _ in range(9)),
            "train cartpole, first time": first,
            "train cartpole, median of 15 seeds": statistics.median(warm),
            "train cartpole, slowest of 15 seeds": max(warm),
        }
    for work, taken in timings.items():
        rows.ratio(work, taken, base, "s", "importing gymnasium and numba")


_PEERS_XOR = """
import sys, peer
population = peer.population(2, 1, int(sys.argv[1]))
table = [([0, 0], 0), ([0, 1], 1), ([1, 0], 1), ([1, 1], 0)]
for _ in range(300):
    best = peer.generation(population, lambda net: 4 - sum((net.activate(x)[0] - y) ** 2 for x, y in table))
    if all(abs(best.activate(x)[0] - y) < 0.5 for x, y in table):
        break
"""


def command_line() -> None:
    """A whole process that solves XOR. Ours also saves its run and writes its report."""
    command, environment = Path(sys.executable).with_name("neatgym"), os.environ.copy()
    environment["PYTHONPATH"] = os.pathsep.join([str(Path(__file__).resolve().parent), *sys.path])
    with tempfile.TemporaryDirectory() as folder:

        def seconds(*arguments: str | Path) -> float:
            options = {"cwd": folder, "env": environment, "capture_output": True}
            run = functools.partial(subprocess.run, check=True, **options)
            run([*arguments, "0"])
            return statistics.mean(
                rows.once(functools.partial(run, [*arguments, str(seed)])) for seed in range(9000, 9010)
            )

        ours, theirs = seconds(command, "train", "xor", "--seed"), seconds(sys.executable, "-c", _PEERS_XOR)
    rows.speed_up("neatgym train xor, mean of ten seeds", ours, theirs)


if __name__ == "__main__":
    rows.main(__doc__, cartpole_steps, ask_tell, plain_route, memory, champion, start_up, command_line)
