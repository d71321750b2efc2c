"""MM-NEAT's module duplication: a genome gains a copy of one of its sets of outputs."""

import numpy as np

import neatgym
from neatgym import UNNUMBERED, Genomes, Layout, Structure


class Duplication(neatgym.Mutation):
    """MM-NEAT's module duplication: a child may gain a copy of one of its sets of outputs."""

    duplicate_module: neatgym.Share = 0.0
    """The share of children that gain a module.

    Above 0, genomes start with one module, and `structure.modules` is the most that they can have.
    """
    copy_preference: bool = True
    """Whether the preference neuron is copied too. If not, it is new with one random link, as in MM-NEAT."""

    def check(self) -> None:
        structure = self.setup.settings.structure
        if self.duplicate_module and (structure.modules == 1 or structure.fixed):
            raise neatgym.NeatgymError(
                "structure.duplicate_module needs structure.modules of 2 or more, "
                "and a structure that isn't fixed"
            )

    def start(self, topology: neatgym.Topology) -> neatgym.Topology:
        return topology._replace(modules=1) if self.duplicate_module else topology

    def mutate(self, offspring: neatgym.Offspring, rng: np.random.Generator) -> neatgym.Offspring:
        if not self.duplicate_module:
            return offspring
        arguments = offspring.genomes, offspring.elites, self.setup.layout, offspring.structure
        return offspring._replace(
            genomes=with_duplicates(*arguments, self.duplicate_module, rng, self.copy_preference)
        )


def with_duplicates(
    genomes: Genomes,
    spared: int,
    layout: Layout,
    structure: Structure,
    share: float,
    rng: np.random.Generator,
    copy_preference: bool = True,
) -> Genomes:
    """With its preference neuron copied too, a child acts as its parent did until its weights change."""
    owners, node_owners, size = genomes.owners, genomes.node_owners, genomes.size
    modules = layout.module_of(genomes.nodes["id"])
    # Modules are gained in order and never lost.
    counts = np.maximum.reduceat(modules, genomes.node_starts[:-1]) + 1
    originals = rng.integers(counts)
    feeds = layout.module_of(genomes.links["target"]) == originals[owners]
    gained = np.bincount(owners[feeds], minlength=size) + (not copy_preference)
    fits = genomes.link_counts + gained <= structure.max_links
    chosen = (rng.random(size) < share) & (counts < layout.modules) & fits
    chosen[:spared] = False
    shifts = (counts - originals) * layout.module_width

    copied = feeds & chosen[owners]
    links, gainers = genomes.links[copied], owners[copied]
    links["innovation"] = UNNUMBERED
    links["target"] += shifts[gainers]
    links["source"] += shifts[gainers] * (layout.module_of(links["source"]) == originals[gainers])
    if not copy_preference:
        preferences = layout.inputs + (counts + 1) * layout.module_width
        kept, new = links["target"] != preferences[gainers], np.flatnonzero(chosen)
        links = np.concatenate(
            [links[kept], _random_links(genomes, new, preferences[new], layout, structure, rng)]
        )
        gainers = np.concatenate([gainers[kept], new])

    copied = (modules == originals[node_owners]) & chosen[node_owners]
    old, node_gainers = genomes.nodes[copied], node_owners[copied]
    nodes = layout.layers(structure)[-1][old["id"] + shifts[node_gainers] - layout.inputs - 1]
    nodes["activation"], nodes["aggregation"] = old["activation"], old["aggregation"]
    return genomes.with_genes(gainers, links, node_gainers, nodes)


def _random_links(
    genomes: Genomes,
    owners: np.ndarray,
    targets: np.ndarray,
    layout: Layout,
    structure: Structure,
    rng: np.random.Generator,
) -> np.ndarray:
    """One into each target, from an input, the bias or one of its owner's hidden nodes."""
    links, sensors = np.zeros(len(owners), neatgym.LINK), layout.inputs + structure.bias
    hidden = np.bincount(genomes.node_owners, genomes.nodes["id"] >= layout.first_hidden).astype(np.int64)
    picks = rng.integers(sensors + hidden[owners])
    # A genome's hidden nodes are its last.
    nodes = genomes.nodes["id"][genomes.node_starts[owners + 1] - 1 - np.maximum(picks - sensors, 0)]
    links["source"], links["target"] = np.where(picks < sensors, picks, nodes), targets
    links["innovation"], links["enabled"] = UNNUMBERED, True
    links["weight"] = structure.new_weight * rng.uniform(-1, 1, len(links))
    return links
