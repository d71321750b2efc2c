"""MM-NEAT's module duplication: a genome gains a copy of one of its sets of outputs."""

import numpy as np

import neatgym
from neatgym import UNNUMBERED, Genomes, Layout, Structure


class Duplication(neatgym.Mutation):
    """Genomes start with one module, and a child may gain a copy of one of its own."""

    duplicate_module: neatgym.Share = 0.0
    """The share of children that do."""

    def check(self) -> None:
        structure = self.setup.settings.structure
        if self.duplicate_module and (structure.modules == 1 or structure.fixed):
            raise neatgym.NeatgymError(
                "structure.duplicate_module needs structure.modules of 2 or more, and a structure that "
                "isn't fixed"
            )

    def start(self, topology: neatgym.Topology) -> neatgym.Topology:
        return topology._replace(modules=1) if self.duplicate_module else topology

    def mutate(self, offspring: neatgym.Offspring, rng: np.random.Generator) -> neatgym.Offspring:
        if not self.duplicate_module:
            return offspring
        arguments = offspring.genomes, offspring.elites, self.setup.layout, offspring.structure
        return offspring._replace(genomes=with_duplicates(*arguments, self.duplicate_module, rng))


def with_duplicates(
    genomes: Genomes,
    spared: int,
    layout: Layout,
    structure: Structure,
    share: float,
    rng: np.random.Generator,
) -> Genomes:
    """The preference neuron is copied too, so a child acts as its parent did until its weights change."""
    owners, node_owners, size = genomes.owners, genomes.node_owners, genomes.size
    modules = layout.module_of(genomes.nodes["id"])
    # Modules are gained in order and never lost.
    counts = np.maximum.reduceat(modules, genomes.node_starts[:-1]) + 1
    originals = rng.integers(counts)
    feeds = layout.module_of(genomes.links["target"]) == originals[owners]
    fits = genomes.link_counts + np.bincount(owners[feeds], minlength=size) <= structure.max_links
    chosen = (rng.random(size) < share) & (counts < layout.modules) & fits
    chosen[:spared] = False
    shifts = (counts - originals) * layout.module_width

    copied = feeds & chosen[owners]
    links, gainers = genomes.links[copied], owners[copied]
    links["innovation"] = UNNUMBERED
    links["target"] += shifts[gainers]
    links["source"] += shifts[gainers] * (layout.module_of(links["source"]) == originals[gainers])

    copied = (modules == originals[node_owners]) & chosen[node_owners]
    old, node_gainers = genomes.nodes[copied], node_owners[copied]
    nodes = layout.layers(structure)[-1][old["id"] + shifts[node_gainers] - layout.inputs - 1]
    nodes["activation"], nodes["aggregation"] = old["activation"], old["aggregation"]
    return genomes.with_genes(gainers, links, node_gainers, nodes)
