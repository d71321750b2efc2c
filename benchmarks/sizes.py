"""Each interface at small and large sizes, beside neat-python, and how its cost grows with the size."""

import contextlib
import functools
import io
import itertools
import pickle
import tempfile
import tracemalloc
from collections.abc import Callable
from pathlib import Path
from typing import Any

import neat
import neat.export
import numpy as np
import peer
import rows
from gymnasium.spaces import Box

import neatgym

SEED, GENERATIONS = 9000, 3
POPULATIONS = [(size, 2) for size in (20, 100, 1000, 10_000, 100_000)]
INPUTS = [(20, inputs) for inputs in (10, 100, 1000, 10_000)]
LINKS = (5, 100, 1000, 10_000)


def _table(inputs: int) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(SEED)
    return rng.uniform(-1, 1, (4, inputs)), rng.random(4)


def _task(inputs: int) -> neatgym.Task:
    table, targets = _table(inputs)

    def judge(outputs: np.ndarray) -> dict[str, np.ndarray]:
        return {"return": -((outputs[:, :, 0] - targets) ** 2).sum(axis=1)}

    return neatgym.Task(table=neatgym.Table(table, Box(0, 1, (1,)), judge), defaults={"deterministic": True})


def _ask_and_tell(size: int, inputs: int) -> neatgym.Evolution:
    evolution, (table, targets) = neatgym.Evolution(inputs, 1, population=size, seed=SEED), _table(inputs)
    for _ in range(GENERATIONS):
        evolution.tell(-((evolution.ask().activate(table)[:, :, 0] - targets) ** 2).sum(axis=1))
    return evolution


def _train(size: int, inputs: int, **settings: Any) -> neatgym.Result:
    return neatgym.train(_task(inputs), population=size, seed=SEED, generations=GENERATIONS, **settings)


def _peer(size: int, inputs: int) -> Any:
    population, pairs = peer.population(inputs, 1, SEED, size=size), _table(inputs)
    table = list(zip(*(column.tolist() for column in pairs), strict=True))
    for _ in range(GENERATIONS):
        peer.generation(population, lambda net: -sum((net.activate(x)[0] - y) ** 2 for x, y in table))
    return population


def _peak_bytes(work: Callable[[], object]) -> int:
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def _growth(work: str, costs: list[float]) -> None:
    print(
        f"{work}, from each size to the next: "
        + ", ".join(f"{b / a:.1f}×" for a, b in itertools.pairwise(costs))
    )


def evolving() -> None:
    """Three generations on a table of four rows, set-up included."""
    for series in (POPULATIONS, INPUTS):
        times: dict[str, list[float]] = {"Evolution": [], "train": []}
        for size, inputs in series:
            timer = rows.seconds if size * inputs < 2000 else rows.once
            theirs = timer(functools.partial(_peer, size, inputs))
            for name, work in (("Evolution", _ask_and_tell), ("train", _train)):
                times[name].append(rows.seconds(functools.partial(work, size, inputs)))
                rows.speed_up(f"{name}, {size:,} genomes of {inputs:,} inputs", times[name][-1], theirs)
        for name, work in (("Evolution", _ask_and_tell), ("train", _train)):
            _growth(f"{name}'s time", times[name])
            _growth(f"{name}'s memory", [_peak_bytes(functools.partial(work, *shape)) for shape in series])


def _one_of_each(links: int) -> tuple[neatgym.Policy, Any, Any, Any]:
    """A policy, and the peer's genome, config and network, each with so many links and one output."""
    evolution = neatgym.Evolution(links, 1, population=2, seed=SEED, structure={"bias": False})
    evolution.ask()
    evolution.tell([0, 1])
    population = peer.population(links, 1, SEED, size=2)
    genome = next(iter(population.population.values()))
    return (
        evolution.policy,
        genome,
        population.config,
        neat.nn.FeedForwardNetwork.create(genome, population.config),
    )


def acting() -> None:
    """Each is given the observation in the form that suits it best: ours an array, and the peer's a list."""
    for links in LINKS:
        (policy, *_, network), observation = _one_of_each(links), _table(links)[0][0].astype(np.float32)
        ours = rows.seconds(functools.partial(policy.act, observation))
        theirs = rows.seconds(functools.partial(network.activate, observation.tolist()))
        rows.speed_up(f"Policy.act, {links:,} links", ours, theirs)


def policy_files() -> None:
    """The peer's users pickle a genome, and export a network as JSON. Only ours is flushed to the disk."""
    exports: dict[str, list[float]] = {".py": [], ".onnx": [], ".svg": [], ".dot": []}
    with tempfile.TemporaryDirectory() as folder:
        for links in LINKS:
            _time_files(Path(folder), links, exports)
    for suffix, times in exports.items():
        _growth(f"export to {suffix}", times)


def _time_files(folder: Path, links: int, exports: dict[str, list[float]]) -> None:
    (policy, genome, config, network), ours, theirs = (
        _one_of_each(links),
        folder / "ours.json",
        folder / "theirs",
    )
    observation = _table(links)[0][0]

    def peers_first_action() -> None:
        neat.nn.FeedForwardNetwork.create(pickle.loads(theirs.read_bytes()), config).activate(
            observation.tolist()
        )

    for work, mine, peers in (
        ("save", lambda: policy.save(ours), lambda: theirs.write_bytes(pickle.dumps(genome))),
        ("load", lambda: neatgym.load_policy(ours), lambda: pickle.loads(theirs.read_bytes())),
        ("load and first use", lambda: neatgym.load_policy(ours).act(observation), peers_first_action),
    ):
        rows.speed_up(f"{work} a policy of {links:,} links", rows.seconds(mine), rows.seconds(peers))
    for suffix, times in exports.items():
        times.append(rows.seconds(functools.partial(neatgym.export, policy, folder / f"agent{suffix}")))
    peers_export = rows.seconds(lambda: neat.export.export_network_json(network, str(theirs)))
    rows.speed_up(f"export {links:,} links to .py", exports[".py"][-1], peers_export)


def run_files() -> None:
    """Our `resume` also saves the run again, tests its champion and writes its report."""
    reports = []
    for size in (100, 1000, 10_000):
        with tempfile.TemporaryDirectory() as folder:
            reports.append(_time_run(Path(folder), size))
    _growth("report", reports)


def _time_run(folder: Path, size: int) -> float:
    run, population, task = folder / "run", _peer(size, 10), _task(10)
    _train(size, 10, out=run)
    checkpointer = neat.Checkpointer(1, filename_prefix=str(folder / "peer-"))

    def save_peer(saved: Any) -> None:
        with contextlib.redirect_stdout(io.StringIO()):
            checkpointer.save_checkpoint(saved.config, saved.population, saved.species, 0)

    save_peer(population)
    theirs = rows.once(lambda: save_peer(neat.Checkpointer.restore_checkpoint(str(folder / "peer-0"))))
    ours = rows.seconds(lambda: neatgym.resume(run, task))
    rows.speed_up(f"resume and checkpoint {size:,} genomes", ours, theirs)
    return rows.seconds(lambda: neatgym.report(run, task.table))


if __name__ == "__main__":
    rows.main(__doc__, evolving, acting, policy_files, run_files)
