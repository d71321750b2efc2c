"""Mutation aimed at the end of an episode: a child plays as its parent did until shortly before."""

import math
import operator
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

import neatgym
from neatgym import Genomes, kernel, subkernel
from neatgym_plugins.weights.mend.detectors import with_detector

_MOST_GENES = 3_000_000
"""In all tries together, which keeps them within a few hundred megabytes."""
_NEAR_ENOUGH = math.log(1.25)
_SEEN = neatgym.Recorder(operator.attrgetter("observations", "masks", "rewards"))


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

    def __init__(self, genomes: Genomes, setup: neatgym.Setup, lab: neatgym.Lab, lead: float) -> None:
        assert setup.interface is not None
        self._genomes, self._setup, self._lab, self._interface = genomes, setup, lab, setup.interface
        self._children = np.arange(lab.elites, genomes.size)
        self._episode_of = np.zeros(genomes.size, np.int64)
        distinct, self._episode_of[self._children] = _distinct(genomes, self._children)
        observations, masks, rewards = zip(*lab.play(genomes, _SEEN, only=distinct), strict=True)
        self._script = self._scripted(distinct, observations, masks)
        # Log-logistic: most children change the last moments, and a few go far back, out of a dead end.
        leads = 1 + lead * np.exp(lab.rng.logistic(0, 0.6, genomes.size))
        # An episode that stalled may have been lost before it did, so half the children count from there.
        stalls = np.array([(paid[::-1] > 0).argmax() for paid in rewards])
        leads[::2] += stalls[self._episode_of[::2]]
        self._leads = np.minimum(leads, np.diff(self._script.starts)[self._episode_of])

    def mutants(self, tries: int, detectors: float) -> Genomes:
        """The share `detectors` gain a node for their moment.

        The others get the best of `tries` mutations.
        """
        singles = [self._genomes.take([index]) for index in range(self._genomes.size)]
        waiting = []
        for child in self._children.tolist():
            if self._lab.rng.random() < detectors and (mutant := self._with_detector(singles[child], child)):
                singles[child] = mutant
            else:
                waiting.append(child)
        genomes = Genomes.join(singles)
        self._lab.mutator.number(genomes)
        return self._with_best_tries(genomes, np.array(waiting, np.int64), tries)

    def _phenotypes(self, genomes: Genomes) -> Any:
        return neatgym.Networks(genomes, self._setup.layout).phenotypes

    def _scripted(
        self, parents: np.ndarray, observations: Sequence[np.ndarray], masks: Sequence[np.ndarray]
    ) -> _Script:
        starts, interface = np.cumsum([0, *map(len, observations)]), self._interface
        blanks = (
            np.empty((starts[-1], size))
            for size in (len(interface.heads), interface.inputs, interface.outputs)
        )
        script = _Script(starts, np.concatenate(observations), np.concatenate(masks), *blanks)
        _fill_in(self._phenotypes(self._genomes.take(parents)), interface.codec(), script)
        return script

    def _with_detector(self, genome: Genomes, child: int) -> Genomes | None:
        script, switches = self._script, self._interface.switches
        layout, structure, mutator = self._setup.layout, self._setup.settings.structure, self._lab.mutator
        if len(switches) == 0 or layout.modules > 1 or not structure.bias:
            return None
        first, end = script.starts[self._episode_of[child] :][:2]
        inputs, drives = script.inputs[first:end], script.drives[first:end]
        node_id = mutator.next_node_id
        # A player who is stuck sees the same again and again, and can only act otherwise from the first time.
        moment = int((inputs == inputs[-int(self._leads[child])]).all(axis=1).argmax())
        mutant = with_detector(genome, layout, node_id, switches, inputs, drives, moment, self._lab.rng)
        if mutant is None or len(mutant.links) > structure.max_links:
            return None
        mutator.reserve_nodes(1)
        return mutant

    def _with_best_tries(self, genomes: Genomes, children: np.ndarray, tries: int) -> Genomes:
        size = genomes.size
        tries = max(1, min(tries, _MOST_GENES // (len(genomes.links) + len(genomes.nodes))))
        # All in one brood, so that a link has one innovation number whichever tries are kept.
        brood = self._lab.mutate(genomes, children.repeat(tries))
        chosen, action = size + tries * np.arange(len(children)), np.zeros(len(self._interface.heads))
        wishes = self._episode_of[children], self._leads[children]
        _choose(
            self._phenotypes(brood),
            self._interface.codec(),
            self._script,
            *wishes,
            tries,
            action,
            chosen,
        )
        kept = np.arange(size)
        kept[children] = chosen
        return brood.take(kept)


def _distinct(genomes: Genomes, indices: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """One of each kind among the genomes at `indices`, and for each of those genomes which kind it is."""
    kinds: dict[tuple, int] = {}
    genes = (
        (*one.links.tolist(), *one.nodes.tolist()) for one in (genomes.take([index]) for index in indices)
    )
    kind_of = np.array([kinds.setdefault(key, len(kinds)) for key in genes])
    return indices[np.unique(kind_of, return_index=True)[1]], kind_of


@kernel
def _fill_in(parents: Any, codec: Any, script: _Script) -> None:
    for parent in range(len(script.starts) - 1):
        network = neatgym.network_at(parents, parent)
        for step in range(script.starts[parent], script.starts[parent + 1]):
            neatgym.act(network, codec, script.observations[step], script.masks[step], script.actions[step])
            for index in range(len(codec.inputs)):
                script.inputs[step, index] = codec.inputs[index]
            for output in range(script.drives.shape[1]):
                script.drives[step, output] = neatgym.net_input(network, network.outputs[0, output])


@subkernel
def _lead(
    phenotypes: Any,
    which: int,
    codec: Any,
    script: _Script,
    parent: int,
    action: np.ndarray,
) -> int:
    """How many steps before the end of its parent's episode a network first acts otherwise, or 0."""
    network, end = neatgym.network_at(phenotypes, which), script.starts[parent + 1]
    for step in range(script.starts[parent], end):
        neatgym.act(network, codec, script.observations[step], script.masks[step], action)
        for index in range(len(action)):
            if action[index] != script.actions[step, index]:
                return end - step
    return 0


@kernel
def _choose(
    phenotypes: Any,
    codec: Any,
    script: _Script,
    parent_of: np.ndarray,
    leads: np.ndarray,
    tries: int,
    action: np.ndarray,
    chosen: np.ndarray,
) -> None:
    """Move each entry of `chosen` from a child's first try to the one nearest its wanted lead."""
    for child in range(len(chosen)):
        least = math.inf
        for index in range(chosen[child], chosen[child] + tries):
            lead = _lead(phenotypes, index, codec, script, parent_of[child], action)
            miss = abs(math.log(lead / leads[child])) if lead > 0 else math.inf
            if miss < least:
                chosen[child], least = index, miss
            if least < _NEAR_ENOUGH:
                break
