"""Genomes that have no parents: a run's first, and those of a restart."""

import itertools
from typing import NamedTuple

import numpy as np

from neatgym.core.errors import NeatgymError
from neatgym.core.settings import MAX_GENES, Structure
from neatgym.genomes.genomes import LINK, NODE, Genomes, starts_of
from neatgym.genomes.layout import Layout

_MOST_RESTART_GENES = 1_000_000
"""So that a restart doesn't multiply the memory and the time of a large run."""


class Topology(NamedTuple):
    """What a genome with no parents starts with, beside the layers in `structure`."""

    inputs: np.ndarray
    """The inputs that are linked."""
    modules: int
    """The number of modules."""
    restart_hidden: int
    """The size of the hidden layer in a restart."""
    loops: bool = True
    """Whether, in a recurrent run, each neuron starts with a link to itself."""

    @staticmethod
    def of(layout: Layout, structure: Structure) -> Topology:
        particular = structure.hidden or structure.start_links is not None or structure.fixed
        return Topology(
            np.arange(layout.inputs), layout.modules, 0 if particular else structure.restart_hidden
        )


def found(
    layout: Layout,
    structure: Structure,
    population: int,
    rng: np.random.Generator,
    recurrent: bool = False,
    topology: Topology | None = None,
) -> Genomes:
    """Layers that are fully joined, or joined in part, with weights of zero.

    If `recurrent`, each neuron may also start with a link to itself.
    """
    topology, layers = topology or Topology.of(layout, structure), layout.layers(structure)
    layers[-1] = layers[-1][: topology.modules * layout.module_width]
    nodes = np.concatenate([layers[-1], *layers[:-1]], dtype=NODE)
    constants = np.append(
        np.arange(layout.inputs, layout.inputs + structure.bias), layout.neurons.parameter_sources
    )
    candidates = _layer_links(
        [topology.inputs, *(layer["id"] for layer in layers)], constants, recurrent and topology.loops
    )
    count = min(len(candidates), structure.max_links)
    if structure.start_links is not None:
        count = min(count, structure.start_links)
    if (count + len(nodes)) * population > MAX_GENES:
        raise NeatgymError(
            f"{population:,} genomes of {count:,} links pass the limit of {MAX_GENES:,} genes: "
            "lower population or structure.start_links"
        )
    if count == len(candidates):
        chosen = np.tile(np.arange(count), population)
    else:
        draws = [rng.choice(len(candidates), count, replace=False) for _ in range(population)]
        chosen = np.sort(draws, axis=1).ravel()
    return Genomes(
        starts_of(np.full(population, count)),
        candidates.take(chosen),
        starts_of(np.full(population, len(nodes))),
        nodes.take(np.tile(np.arange(len(nodes)), population)),
    )


def restart_layer(layout: Layout, structure: Structure, topology: Topology, population: int) -> int:
    """As many of a restart's hidden nodes as so many genomes have room for."""
    room = min(structure.max_links, _MOST_RESTART_GENES // population) - layout.first_hidden
    return max(0, min(topology.restart_hidden, room // (layout.first_hidden + 2)))


def _layer_links(ids: list[np.ndarray], constants: np.ndarray, recurrent: bool) -> np.ndarray:
    pairs = [(np.append(sources, constants), targets) for sources, targets in itertools.pairwise(ids)]
    loops = np.concatenate(ids[1:])[: None if recurrent else 0]
    count = sum(len(sources) * len(targets) for sources, targets in pairs) + len(loops)
    if count > MAX_GENES:
        raise NeatgymError(f"the layers allow {count:,} links, which passes the limit of {MAX_GENES:,}")
    links = np.zeros(count, LINK)
    links["innovation"], links["enabled"] = np.arange(count), True
    links["source"] = np.concatenate([*(np.tile(sources, len(targets)) for sources, targets in pairs), loops])
    links["target"] = np.concatenate(
        [*(np.repeat(targets, len(sources)) for sources, targets in pairs), loops]
    )
    return links
