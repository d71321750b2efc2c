"""Mutation aimed at the end of an episode: of many tries, keep one that plays as before until then."""

import math
from typing import NamedTuple

import numpy as np

from neatgym import networks
from neatgym.acting import Codec, act
from neatgym.activation import Wiring, network_at
from neatgym.arena import Arena
from neatgym.expression import express
from neatgym.genomes import Genomes, links_of, nodes_of, starts_of
from neatgym.jit import kernel, subkernel
from neatgym.mutation import Sensors
from neatgym.population import Population
from neatgym.routes.jobs import Start
from neatgym.routes.tree_nodes import same_action

_MOST_GENES = 3_000_000
"""In all tries together, which keeps them within a few hundred megabytes."""
_NEAR_ENOUGH = math.log(1.25)
_NO_QUIET = np.empty(0, np.float32)


class _Script(NamedTuple):
    """The parents' episodes, end to end, with a row for each step."""

    starts: np.ndarray
    observations: np.ndarray
    masks: np.ndarray
    actions: np.ndarray


def mend(
    genomes: Genomes,
    population: Population,
    arena: Arena,
    start: Start,
    tries: int,
    lead: float,
    rng: np.random.Generator,
) -> Genomes:
    """See `Lab.mend`."""
    elites, children = np.arange(spared := len(population.elites)), np.arange(spared, genomes.size)
    tries = max(1, min(tries, _MOST_GENES // (len(genomes.links) + len(genomes.nodes))))
    # All in one brood, so that a link has one innovation number whichever tries are kept.
    origins = np.concatenate([elites, children.repeat(tries)])
    ids, firsts, ends = population.sensors
    sensors = Sensors(ids, firsts[origins], ends[origins])
    brood = population.mutator.mutate(
        genomes.take(origins), spared, population.settings.structure, sensors, rng
    )
    layout, plasticity = population.layout, population.weights.plasticity()
    distinct, parent_of = _distinct(genomes, children)
    script = _script(arena, express(genomes.take(distinct), layout, plasticity), start)
    # Log-logistic: most children change the last moments, and a few go far back, out of a dead end.
    leads = np.minimum(
        1 + lead * np.exp(rng.logistic(0, 0.6, len(children))), np.diff(script.starts)[parent_of]
    )
    chosen = spared + tries * np.arange(len(children))
    wiring, action = express(brood, layout, plasticity), np.zeros(script.actions.shape[1])
    _choose(wiring, arena.interface.codec(), script, parent_of, leads, tries, action, _NO_QUIET, chosen)
    return brood.take(np.concatenate([elites, chosen]))


def _distinct(genomes: Genomes, indices: np.ndarray) -> tuple[list[int], np.ndarray]:
    """One of each kind among the genomes at `indices`, and for each of those genomes which kind it is."""
    kinds: dict[tuple, int] = {}
    genes = (
        (*links_of.py_func(genomes, index).tolist(), *nodes_of.py_func(genomes, index).tolist())
        for index in indices
    )
    kind_of = np.array([kinds.setdefault(key, len(kinds)) for key in genes])
    return indices[np.unique(kind_of, return_index=True)[1]].tolist(), kind_of


def _script(arena: Arena, parents: Wiring, start: Start) -> _Script:
    observations, masks = zip(*arena.trace(parents, start), strict=True)
    starts = starts_of(np.array([*map(len, observations)]))
    actions = np.empty((starts[-1], len(arena.interface.heads)))
    script = _Script(starts, np.concatenate(observations), np.concatenate(masks), actions)
    _fill_actions(networks.fresh_copy(parents), arena.interface.codec(), script, _NO_QUIET)
    return script


@kernel
def _fill_actions(parents: Wiring, codec: Codec, script: _Script, quiet: np.ndarray) -> None:
    for parent in range(len(script.starts) - 1):
        network = network_at(parents, parent)
        for step in range(script.starts[parent], script.starts[parent + 1]):
            act(network, codec, script.observations[step], script.masks[step], script.actions[step], quiet)


@subkernel
def _lead(
    wiring: Wiring,
    index: int,
    codec: Codec,
    script: _Script,
    parent: int,
    action: np.ndarray,
    quiet: np.ndarray,
) -> int:
    """How many steps before the end of its parent's episode a network first acts otherwise, or 0."""
    network, end = network_at(wiring, index), script.starts[parent + 1]
    for step in range(script.starts[parent], end):
        act(network, codec, script.observations[step], script.masks[step], action, quiet)
        if not same_action(action, script.actions[step]):
            return end - step
    return 0


@kernel
def _choose(
    wiring: Wiring,
    codec: Codec,
    script: _Script,
    parent_of: np.ndarray,
    leads: np.ndarray,
    tries: int,
    action: np.ndarray,
    quiet: np.ndarray,
    chosen: np.ndarray,
) -> None:
    """Move each entry of `chosen` from a child's first try to the one nearest its wanted lead."""
    for child in range(len(chosen)):
        least = math.inf
        for index in range(chosen[child], chosen[child] + tries):
            lead = _lead(wiring, index, codec, script, parent_of[child], action, quiet)
            miss = abs(math.log(lead / leads[child])) if lead > 0 else math.inf
            if miss < least:
                chosen[child], least = index, miss
            if least < _NEAR_ENOUGH:
                break
