"""Sorting genomes into species."""

import numpy as np

import neatgym

REFUGE = 0
"""The species that keeps the best line from before a restart. No genome joins or leaves it."""
_NOBODY = -1


@neatgym.kernel
def pick_representatives(
    species: np.ndarray, chance: np.ndarray, sizes: np.ndarray, picked: np.ndarray
) -> None:
    """One random member of each species, or -1 for an empty slot."""
    for slot in range(len(picked)):
        picked[slot], sizes[slot] = _NOBODY, 0
    for genome in range(len(species)):
        sizes[species[genome]] += 1
        if neatgym.below(chance, sizes[species[genome]]) == 0:
            picked[species[genome]] = genome


@neatgym.kernel
def assign(
    genomes: neatgym.Genomes,
    representatives: np.ndarray,
    coefficients: tuple[float, float, float],
    threshold: float,
    species: np.ndarray,
) -> None:
    """A genome joins the first species near enough, or founds one, or with no slot left joins the nearest."""
    for genome in range(len(species)):
        if species[genome] == REFUGE:
            continue
        links, free, nearest, least = neatgym.links_of(genomes, genome), _NOBODY, REFUGE + 1, np.inf
        for slot in range(REFUGE + 1, len(representatives)):
            if representatives[slot] == _NOBODY:
                free = slot if free == _NOBODY else free
                continue
            theirs = neatgym.links_of(genomes, representatives[slot])
            distance = neatgym.link_distance(links, theirs, coefficients)
            if distance < least:
                nearest, least = slot, distance
            if distance < threshold:
                break
        if least >= threshold and free != _NOBODY:
            representatives[free], nearest = genome, free
        species[genome] = nearest
