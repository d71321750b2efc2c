"""Innovation numbers: within a population, links have the same number exactly if they join the same nodes.

The living genomes are the look-up table. So it takes no memory of its own, and a link that has died out
gets a fresh number if it arises again.
"""

import numpy as np

from neatgym.core.errors import NeatgymError
from neatgym.core.jit import kernel, scramble, subkernel
from neatgym.genomes.genomes import UNNUMBERED, Genomes, links_of

MAX_INNOVATION = 2_000_000_000
"""Leaves room below `MAX_ID` for the ids of the first nodes."""
_EMPTY = -1
_FEW = 8


def number_new_links(genomes: Genomes, most_new: int, next_innovation: int) -> int:
    """Number and sort in the `UNNUMBERED` links at the genomes' ends. Returns the next free number."""
    if next_innovation + most_new > MAX_INNOVATION:
        raise NeatgymError(f"this run has reached the limit of {MAX_INNOVATION:,} innovations")
    table = np.full(8 << int(most_new).bit_length(), _EMPTY)
    return _number(genomes, table, next_innovation)


@subkernel
def _slot(table: np.ndarray, links: np.ndarray, index: int) -> int:
    """The place in a hash table of link indices for the two ends of `links[index]`."""
    link, last = links[index], len(table) - 1
    slot = np.int64(scramble(np.uint64((np.int64(link.source) << 32) + link.target))) & last
    while table[slot] != _EMPTY:
        held = links[table[slot]]
        if held.source == link.source and held.target == link.target:
            break
        slot = (slot + 1) & last
    return int(slot)


@kernel
def _number(genomes: Genomes, table: np.ndarray, next_innovation: int) -> int:
    links = genomes.links
    for index in range(len(links)):
        if links[index].innovation == UNNUMBERED:
            table[_slot(table, links, index)] = index
    for index in range(len(links)):
        slot = _slot(table, links, index)
        if table[slot] != _EMPTY and links[index].innovation != UNNUMBERED:
            table[slot] = index
    for index in range(len(links)):
        if links[index].innovation == UNNUMBERED:
            twin = links[table[_slot(table, links, index)]]
            if twin.innovation == UNNUMBERED:
                twin.innovation = next_innovation
                next_innovation += 1
            links[index].innovation = twin.innovation
    for genome in range(len(genomes.link_starts) - 1):
        _sort(links_of(genomes, genome))
    return next_innovation


@subkernel
def _sort(links: np.ndarray) -> None:
    """Mostly a few links at the end are out of place. Where many are, Shell's wider gaps come first."""
    descents, gap = 0, 1
    for index in range(1, len(links)):
        descents += links[index].innovation < links[index - 1].innovation
    while descents > _FEW and gap < len(links) // 3:
        gap = 3 * gap + 1
    while descents and gap:
        _insertion_sort(links, gap)
        gap //= 3


@subkernel
def _insertion_sort(links: np.ndarray, gap: int) -> None:
    for index in range(gap, len(links)):
        while index >= gap and links[index].innovation < links[index - gap].innovation:
            one, other = links[index - gap], links[index]
            one.innovation, other.innovation = other.innovation, one.innovation
            one.source, other.source = other.source, one.source
            one.target, other.target = other.target, one.target
            one.weight, other.weight = other.weight, one.weight
            one.enabled, other.enabled = other.enabled, one.enabled
            index -= gap
