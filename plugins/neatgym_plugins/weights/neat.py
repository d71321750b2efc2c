"""Weights that are genes themselves, and change by mutation."""

import math
from typing import NamedTuple

import numpy as np

import neatgym


class _Rates(NamedTuple):
    nudge: float
    mutate: float
    smallest: float
    largest: float
    sparse: float
    redraw: float
    differ: float
    stride: float
    pairs: int
    relative: float
    gain: float
    limit: float
    bias: int
    bias_scale: float
    toward: float
    both: float
    spread: float


class Neat(neatgym.Weights):
    """Each link's weight is a gene."""

    spread: neatgym.Positive = 1.0
    nudge: neatgym.Share = 0.8
    mutate: neatgym.Share = 1.0
    smallest: neatgym.Positive = 0.05
    largest: neatgym.Positive = 1.5
    sparse: neatgym.Share = 0.3
    redraw: neatgym.Share = 0.02
    differ: neatgym.Share = 0.5
    stride: float = 0.7
    pairs: int = 1
    relative: float = 0.5
    gain: float = 0.1
    limit: neatgym.Positive = 30.0
    bias_scale: float = 0.3
    toward: float = 0.0
    both: float = 0.3

    def start(self, genomes: neatgym.Genomes, rng: np.random.Generator) -> None:
        scale = np.where(genomes.links["source"] == self.setup.layout.inputs, self.bias_scale, 1.0)
        genomes.links["weight"] = self.spread * scale * rng.standard_normal(len(genomes.links))

    def vary(self, brood: neatgym.Brood, rng: np.random.Generator) -> None:
        rates = _Rates(
            *(self.setup.layout.inputs if n == "bias" else getattr(self, n) for n in _Rates._fields)
        )
        species = (
            np.zeros(len(brood.fitter), np.int64) if brood.species is None else brood.species[brood.fitter]
        )
        order = species.argsort(kind="stable")
        sizes = np.bincount(species)
        donors = brood.fitter[
            order[
                (sizes.cumsum() - sizes)[species]
                + (rng.random((2 * self.pairs + 1, len(species))) * sizes[species]).astype(np.int64)
            ]
        ]
        fit = brood.fitness if brood.fitness.ndim == 1 else brood.fitness.sum(1)
        _vary(
            brood.parents,
            brood.children,
            brood.elites,
            donors,
            brood.fitter,
            fit,
            rates,
            rng.standard_normal(len(brood.children.links) + len(species)),
            neatgym.dice(rng),
        )
        if brood.reborn:
            links = brood.children.links[brood.children.link_starts[-1 - brood.reborn]:]
            links["weight"] = self.spread * rng.standard_normal(len(links)) * np.where(links["source"] == self.setup.layout.inputs, self.bias_scale, 1.0)


@neatgym.subkernel
def _add_difference(links, one, other, factor):
    a = b = 0
    for link in links:
        while a < len(one) and one[a].innovation < link.innovation:
            a += 1
        while b < len(other) and other[b].innovation < link.innovation:
            b += 1
        if a < len(one) and b < len(other) and one[a].innovation == link.innovation == other[b].innovation:
            link.weight += factor * (one[a].weight - other[b].weight)


@neatgym.kernel
def _vary(parents, children, elites, donors, fitter, fit, rates, noise, chance):
    for child in range(elites, len(fitter)):
        links = neatgym.links_of(children, child)
        if neatgym.uniform(chance) >= rates.mutate:
            continue
        normal = noise[children.link_starts[child] + child :]
        power = 1e-9
        for link in links:
            power += link.weight * link.weight
        size = math.sqrt(power / max(1, len(links))) ** rates.relative
        differs = neatgym.uniform(chance) < rates.differ
        if differs:
            for pair in range(rates.pairs):
                one, other = donors[2 * pair, child], donors[2 * pair + 1, child]
                _add_difference(
                    links,
                    neatgym.links_of(parents, one),
                    neatgym.links_of(parents, other),
                    rates.stride * (0.5 + neatgym.uniform(chance)) / math.sqrt(rates.pairs),
                )
            one, other = fitter[child], donors[-1, child]
            if fit[one] < fit[other]:
                one, other = other, one
            _add_difference(
                links,
                neatgym.links_of(parents, one),
                neatgym.links_of(parents, other),
                rates.toward * 2 * neatgym.uniform(chance),
            )
        step = size * rates.smallest * (rates.largest / rates.smallest) ** neatgym.uniform(chance)
        if differs:
            step *= rates.both
        if neatgym.uniform(chance) >= rates.nudge:
            step = 0.0
        share = 1.0
        if neatgym.uniform(chance) < rates.sparse:
            share = min(1.0, 2 / max(1, len(links)))
        gain = math.exp(rates.gain * normal[len(links)])
        redraw = rates.redraw / max(1, len(links))
        for index in range(len(links)):
            link, draw = links[index], neatgym.uniform(chance)
            weight = link.weight * gain
            scale = rates.bias_scale if link.source == rates.bias else 1.0
            if draw < redraw:
                weight = size * rates.spread * normal[index]
            elif draw < share:
                weight += step * scale * normal[index]
            link.weight = min(rates.limit, max(-rates.limit, weight))
