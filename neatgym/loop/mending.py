"""Mutation aimed at the end of an episode: a child plays as its parent did until shortly before."""

import math
from typing import NamedTuple

import numpy as np

from neatgym.genetics.detectors import with_detector
from neatgym.genetics.genomes import Genomes, starts_of
from neatgym.genetics.mutation import Sensors
from neatgym.genetics.population import Population
from neatgym.jit import kernel, subkernel
from neatgym.neural import networks
from neatgym.neural.acting import SIGN, Codec, act
from neatgym.neural.activation import Network, Wiring, network_at
from neatgym.neural.expression import express
from neatgym.routes.arena import Arena
from neatgym.routes.jobs import Start
from neatgym.routes.tree_nodes import same_action

_MOST_GENES = 3_000_000
"""In all tries together, which keeps them within a few hundred megabytes."""
_NEAR_ENOUGH = math.log(1.25)
_NO_QUIET = np.empty(0, np.float32)


class _Script(NamedTuple):
    """The unmutated genomes' episodes, end to end, with a row for each step."""

    starts: np.ndarray
    observations: np.ndarray
    masks: np.ndarray
    actions: np.ndarray
    inputs: np.ndarray
    drives: np.ndarray
    """The weighted sum that each output received."""


class Mending:
    """One generation's children, each with its episode and the moment in it that should change."""

    def __init__(
        self,
        genomes: Genomes,
        population: Population,
        arena: Arena,
        start: Start,
        lead: float,
        rng: np.random.Generator,
    ) -> None:
        self._genomes, self._population, self._interface, self._rng = (
            genomes,
            population,
            arena.interface,
            rng,
        )
        self._children = np.arange(len(population.elites), genomes.size)
        self._episode_of = np.zeros(genomes.size, np.int64)
        distinct, self._episode_of[self._children] = _distinct(genomes, self._children)
        self._script = _script(arena, self._express(genomes.take(distinct)), start)
        # Log-logistic: most children change the last moments, and a few go far back, out of a dead end.
        leads = 1 + lead * np.exp(rng.logistic(0, 0.6, genomes.size))
        self._leads = np.minimum(leads, np.diff(self._script.starts)[self._episode_of])

    def mutants(self, tries: int, detectors: float) -> Genomes:
        """See `Lab.mend`."""
        singles = [self._genomes.take([index]) for index in range(self._genomes.size)]
        waiting = []
        for child in self._children.tolist():
            if self._rng.random() < detectors and (mutant := self._with_detector(singles[child], child)):
                singles[child] = mutant
            else:
                waiting.append(child)
        genomes = Genomes.join(singles)
        self._population.mutator.number(genomes, len(genomes.links) - len(self._genomes.links))
        return self._with_best_tries(genomes, np.array(waiting, np.int64), tries)

    def _express(self, genomes: Genomes) -> Wiring:
        return express(genomes, self._population.layout, self._population.weights.plasticity())

    def _with_detector(self, genome: Genomes, child: int) -> Genomes | None:
        population, script, heads = self._population, self._script, self._interface.heads
        layout, structure = population.layout, population.settings.structure
        switches = heads["output"][heads["kind"] == SIGN].astype(np.int64)
        if len(switches) == 0 or layout.modules > 1 or not structure.bias:
            return None
        first, end = script.starts[self._episode_of[child] :][:2]
        inputs, drives = script.inputs[first:end], script.drives[first:end]
        node_id = population.mutator.next_node_id
        moment = len(inputs) - int(self._leads[child])
        mutant = with_detector(genome, layout, node_id, switches, inputs, drives, moment, self._rng)
        if mutant is None or len(mutant.links) > structure.max_links:
            return None
        population.mutator.reserve_nodes(1)
        return mutant

    def _with_best_tries(self, genomes: Genomes, children: np.ndarray, tries: int) -> Genomes:
        population, size = self._population, genomes.size
        tries = max(1, min(tries, _MOST_GENES // (len(genomes.links) + len(genomes.nodes))))
        # All in one brood, so that a link has one innovation number whichever tries are kept.
        origins = np.concatenate([np.arange(size), children.repeat(tries)])
        ids, firsts, ends = population.sensors
        sensors, structure = Sensors(ids, firsts[origins], ends[origins]), population.settings.structure
        brood = population.mutator.mutate(genomes.take(origins), size, structure, sensors, self._rng)
        chosen, action = size + tries * np.arange(len(children)), np.zeros(len(self._interface.heads))
        wishes = self._episode_of[children], self._leads[children]
        _choose(
            self._express(brood),
            self._interface.codec(),
            self._script,
            *wishes,
            tries,
            action,
            _NO_QUIET,
            chosen,
        )
        kept = np.arange(size)
        kept[children] = chosen
        return brood.take(kept)


def _distinct(genomes: Genomes, indices: np.ndarray) -> tuple[list[int], np.ndarray]:
    """One of each kind among the genomes at `indices`, and for each of those genomes which kind it is."""
    kinds: dict[tuple, int] = {}
    genes = (
        (*one.links.tolist(), *one.nodes.tolist()) for one in (genomes.take([index]) for index in indices)
    )
    kind_of = np.array([kinds.setdefault(key, len(kinds)) for key in genes])
    return indices[np.unique(kind_of, return_index=True)[1]].tolist(), kind_of


def _script(arena: Arena, parents: Wiring, start: Start) -> _Script:
    observations, masks = zip(*arena.trace(parents, start), strict=True)
    starts = starts_of(np.array([*map(len, observations)]))
    interface = arena.interface
    blanks = (
        np.empty((starts[-1], size)) for size in (len(interface.heads), interface.inputs, interface.outputs)
    )
    script = _Script(starts, np.concatenate(observations), np.concatenate(masks), *blanks)
    _fill_in(networks.fresh_copy(parents), interface.codec(), script, _NO_QUIET)
    return script


@kernel
def _fill_in(parents: Wiring, codec: Codec, script: _Script, quiet: np.ndarray) -> None:
    for parent in range(len(script.starts) - 1):
        network = network_at(parents, parent)
        for step in range(script.starts[parent], script.starts[parent + 1]):
            act(network, codec, script.observations[step], script.masks[step], script.actions[step], quiet)
            for index in range(len(codec.inputs)):
                script.inputs[step, index] = codec.inputs[index]
            for output in range(script.drives.shape[1]):
                script.drives[step, output] = _drive(network, network.outputs[0, output])


@subkernel
def _drive(network: Network, unit: int) -> float:
    total, first = 0.0, np.int64(network.units[unit - 1].end) if unit > network.sensor_count else 0
    for synapse in network.synapses[first : np.int64(network.units[unit].end)]:
        total += synapse.weight * network.values[synapse.source]
    return total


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
