"""Kernels trust their indices, so genomes from a file are checked before any kernel sees them."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import DTypeLike

from neatgym.core.state import require
from neatgym.genomes.genomes import LINK, NODE, Genomes
from neatgym.genomes.layout import Layout
from neatgym.genomes.models import PARAMETERS

_NODE_OF_FORMAT_1 = np.dtype([("id", "i4"), ("depth", "f8"), ("x", "f4"), ("y", "f4"), ("activation", "u1")])


def saved_genomes(arrays: Iterable[np.ndarray], layout: Layout, size: int | None = None) -> Genomes:
    """`Genomes` from their four saved arrays. Raises `ValueError` with the first fault."""
    dtypes: tuple[DTypeLike, ...] = np.int64, LINK, np.int64, NODE
    genomes = Genomes(
        *(
            _upgraded(array).astype(dtype, casting="equiv")
            for array, dtype in zip(arrays, dtypes, strict=True)
        )
    )
    require(size in (None, genomes.size), f"{genomes.size} genomes in place of {size}")
    check_genomes(genomes, layout)
    return genomes


def _upgraded(array: np.ndarray) -> np.ndarray:
    """In format 1 every node summed its inputs."""
    if not np.can_cast(array.dtype, _NODE_OF_FORMAT_1, "equiv"):
        return array
    nodes = np.zeros(array.shape, NODE)
    nodes[list(array.dtype.names or ())] = array
    return nodes


def leads_forward(genomes: Genomes) -> bool:
    """Whether every link leads to a greater depth, which rules loops out."""
    keys = (genomes.node_owners << 32) + genomes.nodes["id"]

    def depths(end: str) -> np.ndarray:
        wanted = (genomes.owners << 32) + genomes.links[end]
        places = keys.searchsorted(wanted).clip(max=len(keys) - 1)
        return np.where(keys[places] == wanted, genomes.nodes["depth"][places], 0)

    return bool((depths("source") < depths("target")).all())


def check_genomes(genomes: Genomes, layout: Layout) -> None:
    """Raises `ValueError` with the first fault."""
    links, nodes = genomes.links, genomes.nodes
    for starts, genes, dtype in ((genomes.link_starts, links, LINK), (genomes.node_starts, nodes, NODE)):
        require(
            genes.dtype == dtype and genes.ndim == 1 and starts.dtype == np.int64, "genes of a foreign type"
        )
        require(starts.shape == (genomes.size + 1,) and (np.diff(starts) >= 0).all(), "genomes out of order")
        require(starts[0] == 0 and starts[-1] == len(genes), "genes that belong to no genome")
    require(np.isfinite(links["weight"]).all(), "a weight that isn't finite")
    for kind in ("activation", "aggregation"):
        layout.neurons.names(nodes[np.unique(nodes[kind], return_index=True)[1]], kind)
    ids, ends = nodes["id"], np.concatenate([links["source"], links["target"]])
    span = int(max(ids.max(initial=0), ends.max(initial=0), layout.first_hidden)) + 1
    require(
        span * genomes.size < 2**62
        and (ids > layout.inputs).all()
        and (ends >= -PARAMETERS).all()
        and (links["target"] >= 0).all(),
        "a bad node id",
    )
    node_owners, owners = genomes.node_owners, genomes.owners
    keys = node_owners * span + ids
    require((np.diff(keys) > 0).all(), "nodes that repeat or are out of order")
    require(((np.diff(links["innovation"]) > 0) | (np.diff(owners) > 0)).all(), "links that are out of order")
    wanted = np.concatenate([owners, owners]) * span + ends
    known = np.append(keys, -1)[keys.searchsorted(wanted)] == wanted
    known[: len(links)] |= links["source"] <= layout.inputs
    require(known.all(), "a link to a node that doesn't exist")
    outputs = ids < layout.first_hidden
    modules = node_owners[outputs] * layout.modules + layout.module_of(ids[outputs])
    sizes = np.bincount(modules, minlength=genomes.size * layout.modules).reshape(genomes.size, -1)
    require(sizes[:, 0].all() and (sizes[sizes > 0] == layout.module_width).all(), "a missing output")
