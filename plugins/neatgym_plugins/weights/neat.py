"""Weights that are genes themselves, and change by mutation."""

import math
from typing import Annotated, ClassVar, NamedTuple

import numpy as np
from pydantic import Field

import neatgym

_NonNegative = Annotated[float, Field(ge=0, le=100)]
_Size = Annotated[float, Field(gt=0, le=1e6)]
# Beside a step between relatives, which knows the slope, random noise need only keep them from converging.
_NOISE_BESIDE_DIFFERENCE = 0.35
_LINKS_FOR_FULL_NOISE = 16
_DRIVE = 1.5


class _Rates(NamedTuple):
    bias: int
    mutate: float
    smallest: float
    largest: float
    sparse: float
    redraw: float
    gain: float
    differ: float
    stride: float
    momentum: float
    bias_caution: float
    limit: float


class Neat(neatgym.Weights):
    """Each link's weight is a gene, which mutation changes by a random step.

    No one step size suits every problem, so each child draws its own. Some children also move along the
    difference between two parents of their species, as in differential evolution, which follows narrow
    valleys. Below, u is a random number from 0 to 1, drawn for each genome.
    """

    spread: _Size = 1.0
    """The size of the first weights.

    Those from the inputs shrink with their number, so that their sum has a standard deviation
    of 1.5 × `spread`.
    """
    focus: _NonNegative = 5.0
    """Each first genome favours one input, and multiplies the others' weights by u to this power.

    Rules that need one input are then found at once. 0 treats all inputs alike.
    """
    mutate: neatgym.Share = 1.0
    """The share of children whose weights change at all."""
    smallest: _Size = 0.1
    """The low end of the range from which a child draws its step size, log-uniformly.

    In a genome of n > 16 links, it is multiplied by √(16 / n).
    """
    largest: _Size = 1.2
    """The high end. The size drawn is multiplied by √w, where w is the root mean square of the weights."""
    sparse: neatgym.Share = 0.2
    """The share of children in which only about two weights take a step."""
    redraw: ClassVar[float] = 0.02
    """The chance that a child has one weight drawn afresh."""
    gain: Annotated[float, Field(ge=0, le=1)] = 0.1
    """All of a child's weights are multiplied by exp(`gain` × z), for one standard normal z."""
    differ: neatgym.Share = 0.35
    """The share of children that also move along differences. Their random step is smaller."""
    stride: ClassVar[float] = 0.9
    """Such a child adds the difference between two random parents, times this on average."""
    momentum: ClassVar[float] = 0.7
    """It also adds the difference from a worse parent to a better one, times this on average."""
    bias_caution: _NonNegative = 8.0
    """The first weights and the steps of bias links are multiplied by u to this power.

    Tasks in which left and right are alike are solved sooner with little bias. 0 treats it like any link.
    """
    limit: _Size = 30.0
    """Weights are clipped to ± this."""

    def start(self, genomes: neatgym.Genomes, rng: np.random.Generator) -> None:
        self._draw(genomes, 0, rng)

    def adopt(self, genomes: neatgym.Genomes, rng: np.random.Generator) -> None:
        ancestor = np.zeros(genomes.size, np.int64)
        self.vary(neatgym.Brood(genomes.take([0]), np.zeros(1), None, genomes, ancestor, ancestor, 1, 0), rng)

    def vary(self, brood: neatgym.Brood, rng: np.random.Generator) -> None:
        children = brood.children
        rates = _Rates(self.setup.layout.inputs, *(getattr(self, name) for name in _Rates._fields[1:]))
        noise = rng.standard_normal(len(children.links) + children.size, np.float32)
        _vary(brood.parents, children, brood.elites, _kin(brood, rng), rates, noise, neatgym.dice(rng))
        if brood.restarts:
            self._draw(children, children.size - brood.restarts, rng)

    def _draw(self, genomes: neatgym.Genomes, first: int, rng: np.random.Generator) -> None:
        """Fresh weights for the genomes from `first` on."""
        links, counts = genomes.links[genomes.link_starts[first] :], genomes.link_counts[first:]
        inputs, draws = self.setup.layout.inputs, rng.random((3, len(counts)))
        # Few inputs matter in most tasks, so each genome favours one, and damps the others more or less.
        favourite, damping = (inputs * draws[0]).astype(np.int32), draws[1] ** self.focus
        # However many inputs there are, their weighted sum starts at about the same size.
        favoured = _DRIVE / np.sqrt(1 + (counts.clip(1, inputs) - 1) * damping**2)
        scale = damping.repeat(counts)
        scale[links["source"] == favourite.repeat(counts)] = 1
        scale *= favoured.repeat(counts)
        scale[links["source"] > inputs] = 1
        np.copyto(scale, (draws[2] ** self.bias_caution).repeat(counts), where=links["source"] == inputs)
        scale *= self.spread
        links["weight"] = (scale * rng.standard_normal(len(links))).clip(-self.limit, self.limit)


def _kin(brood: neatgym.Brood, rng: np.random.Generator) -> np.ndarray:
    """For each child, four parents from its species: two at random, then a better and a worse."""
    species = np.zeros_like(brood.fitter) if brood.species is None else brood.species[brood.fitter]
    # The fifth row is working space.
    kin, sizes = np.empty((5, len(species)), np.int64), np.bincount(species)
    merit = brood.fitness if brood.fitness.ndim == 1 else brood.fitness.sum(axis=1)
    _draw_kin(brood.fitter, species, merit, sizes, sizes.cumsum(), neatgym.dice(rng), kin)
    return kin


@neatgym.kernel
def _draw_kin(
    fitter: np.ndarray,
    species: np.ndarray,
    merit: np.ndarray,
    sizes: np.ndarray,
    starts: np.ndarray,
    chance: np.ndarray,
    kin: np.ndarray,
) -> None:
    pools = kin[4]
    for child in range(len(fitter)):
        starts[species[child]] -= 1
        pools[starts[species[child]]] = fitter[child]
    for child in range(len(fitter)):
        for row in range(3):
            kin[row, child] = pools[starts[species[child]] + neatgym.below(chance, sizes[species[child]])]
        own, other = fitter[child], kin[2, child]
        kin[2, child], kin[3, child] = (own, other) if merit[own] >= merit[other] else (other, own)


@neatgym.kernel
def _vary(
    parents: neatgym.Genomes,
    children: neatgym.Genomes,
    elites: int,
    kin: np.ndarray,
    rates: _Rates,
    noise: np.ndarray,
    chance: np.ndarray,
) -> None:
    for child in range(elites, kin.shape[1]):
        links, loudness = neatgym.links_of(children, child), 1.0
        if len(links) == 0 or neatgym.uniform(chance) >= rates.mutate:
            continue
        if neatgym.uniform(chance) < rates.differ:
            loudness = _NOISE_BESIDE_DIFFERENCE
            factors = (
                rates.stride * (0.5 + neatgym.uniform(chance)),
                rates.momentum * 2 * neatgym.uniform(chance),
            )
            for pair in range(2):
                one = neatgym.links_of(parents, kin[2 * pair, child])
                _add_difference(
                    links, one, neatgym.links_of(parents, kin[2 * pair + 1, child]), factors[pair]
                )
        _nudge(links, loudness, rates, noise[children.link_starts[child] + child :], chance)


@neatgym.subkernel
def _add_difference(links: np.ndarray, one: np.ndarray, other: np.ndarray, factor: float) -> None:
    """Differential evolution, on the links that all three genomes have."""
    mine = theirs = 0
    for link in links:
        while mine < len(one) and one[mine].innovation < link.innovation:
            mine += 1
        while theirs < len(other) and other[theirs].innovation < link.innovation:
            theirs += 1
        if mine == len(one) or theirs == len(other):
            return
        if one[mine].innovation == link.innovation == other[theirs].innovation:
            link.weight += factor * (one[mine].weight - other[theirs].weight)


@neatgym.subkernel
def _nudge(links: np.ndarray, loudness: float, rates: _Rates, noise: np.ndarray, chance: np.ndarray) -> None:
    """No one step size suits every problem, so each child draws its own, and how many links it moves."""
    count, power = len(links), 0.0
    for link in links:
        power += link.weight * link.weight
    size = max(0.1, math.sqrt(math.sqrt(power / count)))
    smallest = rates.smallest * min(1.0, math.sqrt(_LINKS_FOR_FULL_NOISE / count))
    step = loudness * size * smallest * (rates.largest / smallest) ** neatgym.uniform(chance)
    share = min(1.0, 2 / count) if neatgym.uniform(chance) < rates.sparse else 1.0
    # A bias breaks the symmetry that many tasks have, so it mostly moves little.
    bias_step = step * neatgym.uniform(chance) ** rates.bias_caution
    gain, redraw = math.exp(rates.gain * noise[count]), rates.redraw / count
    for index in range(count):
        link, draw = links[index], neatgym.uniform(chance)
        moved = gain * link.weight + (draw < share) * noise[index] * (
            bias_step if link.source == rates.bias else step
        )
        link.weight = min(rates.limit, max(-rates.limit, size * noise[index] if draw < redraw else moved))
