"""A population of genomes as four flat arrays."""

from typing import NamedTuple

import numpy as np

from neatgym.core.jit import subkernel, view

# Packed: genes are most of a large run's memory, and gaps would carry stray bytes into checkpoints.
LINK = np.dtype(
    [("innovation", "i4"), ("source", "i4"), ("target", "i4"), ("weight", "f8"), ("enabled", "?")]
)
"""The dtype of a link gene: `innovation`, `source`, `target`, `weight` and `enabled`.

A link from a negative source holds a parameter of its target, such as a time constant.
"""
NODE = np.dtype(
    [("id", "i4"), ("depth", "f8"), ("x", "f4"), ("y", "f4"), ("activation", "u4"), ("aggregation", "u4")]
)
"""The dtype of an output's or a hidden node's gene: `id`, `depth`, `x`, `y`, `activation`, `aggregation`.

Depth runs from 0 at the inputs to 1 at the outputs, and a feed-forward link leads to a greater one.
"""

UNNUMBERED = -1
"""The innovation number of a new link, until it is given its own."""
MAX_ID = 2**31 - 1


class Genomes(NamedTuple):
    """Many genomes in four flat arrays. Genome g owns `links[link_starts[g]:link_starts[g + 1]]`.

    Its links are sorted by innovation number and its nodes by id. The inputs and the bias are the same in
    every genome, so they have no genes: see `Layout`.
    """

    link_starts: np.ndarray
    """Where each genome's links begin, and last where they all end."""
    links: np.ndarray
    """An array of `LINK`."""
    node_starts: np.ndarray
    """Likewise for the nodes."""
    nodes: np.ndarray
    """An array of `NODE`."""

    @property
    def size(self) -> int:
        """The number of genomes."""
        return len(self.link_starts) - 1

    @property
    def link_counts(self) -> np.ndarray:
        """For each genome, its number of links."""
        return self.link_starts[1:] - self.link_starts[:-1]

    @property
    def node_counts(self) -> np.ndarray:
        """For each genome, its number of nodes."""
        return self.node_starts[1:] - self.node_starts[:-1]

    @property
    def owners(self) -> np.ndarray:
        """For each link, the index of its genome."""
        return np.repeat(np.arange(self.size), self.link_counts)

    @property
    def node_owners(self) -> np.ndarray:
        """For each node, the index of its genome."""
        return np.repeat(np.arange(self.size), self.node_counts)

    def take(self, indices: np.ndarray | list[int]) -> Genomes:
        """Copies of the genomes at `indices`."""
        return Genomes(
            *take_spans(self.link_starts, self.links, indices),
            *take_spans(self.node_starts, self.nodes, indices),
        )

    def with_genes(
        self, owners: np.ndarray, links: np.ndarray, node_owners: np.ndarray, nodes: np.ndarray
    ) -> Genomes:
        """Copies with these links and nodes added, each to the genome that its owner names."""
        return Genomes.owning(
            self.size,
            np.concatenate([self.owners, owners]),
            np.concatenate([self.links, links], dtype=LINK),
            np.concatenate([self.node_owners, node_owners]),
            np.concatenate([self.nodes, nodes], dtype=NODE),
        )

    def trimmed(self) -> Genomes:
        """Give back the unused end of the buffers. No view of them may be in use."""
        self.links.resize(self.link_starts[-1], refcheck=False)
        self.nodes.resize(self.node_starts[-1], refcheck=False)
        return self

    def make_room(self, links: int, nodes: int) -> tuple[Genomes, Genomes]:
        """Grow the buffers, of which no view may be in use, and move the genes to their ends.

        Returns the genes where they now lie, and empty genomes on the same buffers to write them back to.
        """
        for genes, room in ((self.links, links), (self.nodes, nodes)):
            size = genes.nbytes
            genes.resize(len(genes) + room, refcheck=False)
            raw = genes.view(np.uint8)
            raw[len(raw) - size :] = raw[:size]
        starts = np.zeros((2, self.size + 1), np.int64)
        moved = Genomes(self.link_starts, self.links[links:], self.node_starts, self.nodes[nodes:])
        return moved, Genomes(starts[0], self.links, starts[1], self.nodes)

    @staticmethod
    def allocate(size: int, links: int, nodes: int) -> Genomes:
        starts = np.zeros((2, size + 1), np.int64)
        return Genomes(starts[0], np.empty(links, LINK), starts[1], np.empty(nodes, NODE))

    @staticmethod
    def owning(
        size: int, owners: np.ndarray, links: np.ndarray, node_owners: np.ndarray, nodes: np.ndarray
    ) -> Genomes:
        """From genes in any order of owners. A genome's links keep their order, and its nodes are sorted."""
        return Genomes(
            starts_of(np.bincount(owners, minlength=size)),
            links.take(owners.argsort(kind="stable")),
            starts_of(np.bincount(node_owners, minlength=size)),
            nodes.take(np.lexsort((nodes["id"], node_owners))),
        )

    @staticmethod
    def join(parts: list[Genomes]) -> Genomes:
        """The genomes of all the parts, in order."""
        return Genomes(
            starts_of(np.concatenate([part.link_counts for part in parts])),
            np.concatenate([part.links for part in parts], dtype=LINK),
            starts_of(np.concatenate([part.node_counts for part in parts])),
            np.concatenate([part.nodes for part in parts], dtype=NODE),
        )


def starts_of(counts: np.ndarray) -> np.ndarray:
    starts = np.zeros(len(counts) + 1, np.int64)
    counts.cumsum(out=starts[1:])
    return starts


def take_spans(
    starts: np.ndarray, items: np.ndarray, indices: np.ndarray | list[int]
) -> tuple[np.ndarray, np.ndarray]:
    """The spans at `indices`, laid end to end: their new starts, and their items."""
    firsts = starts[indices]
    counts = starts[1:][indices] - firsts
    taken = starts_of(counts)
    return taken, items.take((firsts - taken[:-1]).repeat(counts) + np.arange(taken[-1]))


@view
def links_of(genomes: Genomes, index: int) -> np.ndarray:
    """In a kernel, a view of one genome's links."""
    return genomes.links[genomes.link_starts[index] : genomes.link_starts[index + 1]]


@view
def nodes_of(genomes: Genomes, index: int) -> np.ndarray:
    return genomes.nodes[genomes.node_starts[index] : genomes.node_starts[index + 1]]


@subkernel
def find_node(nodes: np.ndarray, node_id: int) -> int:
    """Where a node is among one genome's nodes, or -1."""
    low, size = 0, len(nodes)
    while size > 1:
        half = size >> 1
        low += half * (nodes[low + half].id <= node_id)
        size -= half
    return low if nodes[low].id == node_id else -1
