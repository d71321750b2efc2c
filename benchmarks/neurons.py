"""The speed of neuron models, of a user's activation and of dense layers: CPU time, best of nine in turns."""

import functools
import itertools
import math
import time
import timeit
from collections.abc import Callable
from typing import Any

import neat
import numpy as np
import rows

import neatgym

_INPUTS, _NEURONS = 4, 20


def _best(*works: Callable[[], object]) -> list[float]:
    """The seconds of one call of each."""
    timers = [timeit.Timer(work, timer=time.process_time) for work in works]
    for work in works:
        work()
    calls = [max(1, int(0.02 / rows.once(work))) for work in works]
    rounds = [
        [timer.timeit(count) / count for timer, count in zip(timers, calls, strict=True)] for _ in range(9)
    ]
    return np.min(rounds, axis=0).tolist()


def _peer(kind: str, genome: neatgym.Genomes) -> Callable[[], object]:
    """A step of neat-python's network with the same links."""
    keys, inputs, outputs = [*range(_INPUTS)], [0.5] * _INPUTS, genome.nodes["id"][:2].tolist()
    links = {node: [] for node in genome.nodes["id"].tolist()}
    for source, target, weight in genome.links[["source", "target", "weight"]].tolist():
        if source >= 0 and source != _INPUTS:
            links[target].append((source, weight))
    if kind == "ctrnn":
        functions = neat.activations.sigmoid_activation, neat.aggregations.sum_aggregation
        nodes = {
            node: neat.ctrnn.CTRNNNodeEval(0.05, *functions, 0.1, 1.0, own) for node, own in links.items()
        }
        return functools.partial(neat.ctrnn.CTRNN(keys, outputs, nodes).advance, inputs, 0.02, 0.02)
    cells = {node: neat.iznn.IZNeuron(5.0, 0.02, 0.2, -65.0, 8.0, own) for node, own in links.items()}
    network = neat.iznn.IZNN(cells, keys, outputs)
    network.set_inputs(inputs)
    return functools.partial(network.advance, 0.5)


def models() -> None:
    for kind, population in itertools.product(("ctrnn", "izhikevich"), (48, 150)):
        structure = {"neuron": kind, "substeps": 1, "hidden": [_NEURONS - 2], "activations": ["sigmoid"]}
        evolution = neatgym.Evolution(
            _INPUTS, 2, population=population, seed=0, recurrent=True, structure=structure
        )
        step = functools.partial(evolution.ask().step, np.full((population, _INPUTS), 0.5))
        ours, theirs = _best(step, _peer(kind, evolution.genomes.take([0])))
        rows.speed_up(f"{kind}, a step of one of {population} networks", ours / population, theirs)


def _own(x: float) -> float:
    return x / math.sqrt(1.0 + x * x)


@neatgym.hookimpl
def neatgym_register(registry: neatgym.Registry) -> None:
    registry.activation("own", _own)


def _activating(inputs: int, outputs: int, **structure: Any) -> Any:
    networks = neatgym.Evolution(
        inputs, outputs, seed=0, structure=structure, plugins=[neatgym_register]
    ).ask()
    return functools.partial(networks.activate, np.random.default_rng(0).normal(size=(50, inputs)))


def own_activation() -> None:
    ours, built_in = _best(
        *(_activating(4, 2, hidden=[18], activations=[name]) for name in ("own", "algebraic"))
    )
    rows.speed_up("a user's activation", ours, built_in, "built in")


def dense() -> None:
    for inputs, hidden, outputs in (
        (30, [8], 4),
        (250, [], 4),
        (24, [32], 8),
        (27, [64, 48], 8),
        (376, [], 17),
        (128, [100, 64], 12),
    ):
        fast, general = (_activating(inputs, outputs, hidden=hidden) for _ in range(2))
        phenotypes = general.func.__self__.phenotypes
        phenotypes.units["activation"][phenotypes.unit_starts[:-1]] = 0
        weights = phenotypes.synapse_starts[1]
        times = (seconds / (48 * 50) for seconds in _best(fast, general))
        rows.speed_up(f"{[inputs, *hidden, outputs]}, {weights:,} weights", *times, "one at a time")


if __name__ == "__main__":
    rows.main(__doc__, models, own_activation, dense)
