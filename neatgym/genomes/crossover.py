"""Lining two genomes up by innovation number: to cross them, and to measure how far apart they are."""

from typing import NamedTuple

import numpy as np

from neatgym.core.jit import dice, kernel, subkernel, uniform
from neatgym.genomes.genomes import Genomes, links_of, nodes_of

STAYS_DISABLED = 0.75


class Matings(NamedTuple):
    """For each child: its fitter parent, its other parent, and whether the two are equally fit."""

    fitter: np.ndarray
    other: np.ndarray
    tied: np.ndarray


def cross(parents: Genomes, matings: Matings, rng: np.random.Generator) -> Genomes:
    """A child has its fitter parent's genes, or on a tie both parents'. One parent twice gives a copy."""
    donors = np.concatenate([matings.fitter, matings.other[matings.tied]])
    room = parents.link_counts[donors].sum(), parents.node_counts[donors].sum()
    children = Genomes.allocate(len(matings.fitter), *room)
    _cross_all(parents, matings, dice(rng), children)
    return children.trimmed()


@kernel
def _cross_all(parents: Genomes, matings: Matings, chance: np.ndarray, children: Genomes) -> None:
    links_end = nodes_end = 0
    for child in range(len(matings.fitter)):
        fitter, other, tied = matings.fitter[child], matings.other[child], matings.tied[child]
        links, nodes = children.links[links_end:], children.nodes[nodes_end:]
        other_links = links_of(parents, other)[: 0 if other == fitter else len(parents.links)]
        links_end += _cross_links(links_of(parents, fitter), other_links, tied, chance, links)
        nodes_end += _cross_nodes(nodes_of(parents, fitter), nodes_of(parents, other), tied, chance, nodes)
        children.link_starts[child + 1], children.node_starts[child + 1] = links_end, nodes_end


@subkernel
def _cross_links(
    fitter: np.ndarray, other: np.ndarray, tied: bool, chance: np.ndarray, child: np.ndarray
) -> int:
    count = mine = theirs = 0
    while mine < len(fitter) or (tied and theirs < len(other)):
        if theirs == len(other) or (
            mine < len(fitter) and fitter[mine].innovation < other[theirs].innovation
        ):
            child[count] = fitter[mine]
            mine, count = mine + 1, count + 1
        elif mine < len(fitter) and fitter[mine].innovation == other[theirs].innovation:
            child[count] = fitter[mine]
            weights = fitter[mine].weight, other[theirs].weight
            child[count].weight = weights[0] if uniform(chance) < 0.5 else weights[1]
            if not (fitter[mine].enabled and other[theirs].enabled):
                child[count].enabled = uniform(chance) >= STAYS_DISABLED
            mine, theirs, count = mine + 1, theirs + 1, count + 1
        else:
            if tied:
                child[count] = other[theirs]
                count += 1
            theirs += 1
    return count


@subkernel
def _cross_nodes(
    fitter: np.ndarray, other: np.ndarray, tied: bool, chance: np.ndarray, child: np.ndarray
) -> int:
    count = theirs = 0
    for mine in range(len(fitter) + 1):
        while theirs < len(other) and (mine == len(fitter) or other[theirs].id < fitter[mine].id):
            if tied:
                child[count] = other[theirs]
                count += 1
            theirs += 1
        if mine < len(fitter):
            child[count] = fitter[mine]
            if theirs < len(other) and other[theirs].id == fitter[mine].id:
                if other[theirs].activation != fitter[mine].activation and uniform(chance) < 0.5:
                    child[count].activation = other[theirs].activation
                if other[theirs].aggregation != fitter[mine].aggregation and uniform(chance) < 0.5:
                    child[count].aggregation = other[theirs].aggregation
                theirs += 1
            count += 1
    return count


@subkernel
def link_distance(one: np.ndarray, other: np.ndarray, coefficients: tuple[float, float, float]) -> float:
    """NEAT's c1·E/N + c2·D/N + c3·W̄ between two genomes' links. For use inside kernels."""
    mine = theirs = matching = 0
    difference = 0.0
    while mine < len(one) and theirs < len(other):
        left, right = one[mine], other[theirs]
        same = left.innovation == right.innovation
        matching += same
        difference += same * abs(left.weight - right.weight)
        mine += left.innovation <= right.innovation
        theirs += left.innovation >= right.innovation
    excess = len(one) - mine + len(other) - theirs
    disjoint = mine + theirs - 2 * matching
    unshared = (coefficients[0] * excess + coefficients[1] * disjoint) / max(len(one), len(other), 1)
    return unshared + coefficients[2] * difference / max(matching, 1)


def distance(
    genomes: Genomes,
    ones: np.ndarray,
    others: np.ndarray,
    coefficients: tuple[float, float, float] = (1, 1, 0.4),
) -> np.ndarray:
    """NEAT's distance between `genomes[ones[i]]` and `genomes[others[i]]`, with (c1, c2, c3) given."""
    pairs = np.arange(genomes.size)[np.array([ones, others])]
    distances = np.empty(pairs.shape[1])
    _measure_all(genomes, pairs, tuple(map(float, coefficients)), distances)
    return distances


@kernel
def _measure_all(
    genomes: Genomes, pairs: np.ndarray, coefficients: tuple[float, float, float], distances: np.ndarray
) -> None:
    for pair in range(len(distances)):
        one, other = links_of(genomes, pairs[0, pair]), links_of(genomes, pairs[1, pair])
        distances[pair] = link_distance(one, other, coefficients)
