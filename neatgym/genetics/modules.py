"""MM-NEAT's module duplication: a genome gains a copy of one of its sets of outputs."""

import numpy as np

from neatgym.genetics.genomes import LINK, NODE, Genomes
from neatgym.genetics.innovation import UNNUMBERED
from neatgym.genetics.layout import Layout, first_layers
from neatgym.settings import Structure


def with_duplicates(
    genomes: Genomes, spared: int, layout: Layout, structure: Structure, rng: np.random.Generator
) -> tuple[Genomes, int]:
    """The genomes, and how many `UNNUMBERED` links they gained.

    The preference neuron is copied too, so a child acts as its parent did until its weights change.
    """
    owners, node_owners, size = genomes.owners, genomes.node_owners, genomes.size
    modules = layout.module_of(genomes.nodes["id"])
    # Modules are gained in order and never lost.
    counts = np.maximum.reduceat(modules, genomes.node_starts[:-1]) + 1
    originals = rng.integers(counts)
    feeds = layout.module_of(genomes.links["target"]) == originals[owners]
    fits = genomes.link_counts + np.bincount(owners[feeds], minlength=size) <= structure.max_links
    chosen = (rng.random(size) < structure.duplicate_module) & (counts < layout.modules) & fits
    chosen[:spared] = False
    shifts = (counts - originals) * layout.module_width

    copied = feeds & chosen[owners]
    links, gainers = genomes.links[copied], owners[copied]
    links["innovation"] = UNNUMBERED
    links["target"] += shifts[gainers]
    links["source"] += shifts[gainers] * (layout.module_of(links["source"]) == originals[gainers])

    copied = (modules == originals[node_owners]) & chosen[node_owners]
    old, node_gainers = genomes.nodes[copied], node_owners[copied]
    nodes = first_layers(layout, structure)[-1][old["id"] + shifts[node_gainers] - layout.inputs - 1]
    nodes["activation"] = old["activation"]

    grown = Genomes.owning(
        size,
        np.concatenate([owners, gainers]),
        np.concatenate([genomes.links, links], dtype=LINK),
        np.concatenate([node_owners, node_gainers]),
        np.concatenate([genomes.nodes, nodes], dtype=NODE),
    )
    return grown, len(links)
