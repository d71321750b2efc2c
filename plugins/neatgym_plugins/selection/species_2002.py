"""The selection of the NEAT paper."""

from collections.abc import Mapping
from typing import Annotated, Any

import numpy as np
from pydantic import Field

import neatgym
from neatgym_plugins.selection.species import SIZE_FOR_AN_ELITE, apportion

Coefficient = Annotated[float, Field(ge=0, le=1e6)]
_SMALL_GENOME = 20
"""Below so many links, the distance isn't divided by the genome's size."""
_STALL_OF_ALL = 20
"""After so many generations with no new best, only the two best species breed."""


class Species2002(neatgym.Selection):
    """The NEAT paper's selection: a fixed threshold, any number of species, and no restarts.

    Species share the fitness itself, and not its rank.
    """

    excess: Coefficient = 1.0
    """c1 in the compatibility distance δ = c1·E/N + c2·D/N + c3·W̄.

    E counts the excess links of two genomes, and N the links of the larger, or is 1 below 20 links.
    """
    disjoint: Coefficient = 1.0
    """c2 in that distance. D counts the disjoint links."""
    weight: Coefficient = 0.4
    """c3 in that distance. W̄ is the mean absolute difference between the weights of matching links."""
    threshold: neatgym.Positive = 3.0
    """The distance within which a genome joins a species."""
    survival: Annotated[float, Field(gt=0, le=1)] = 0.2
    """The best share of a species that mates, all with the same chances."""
    stagnation: Annotated[int, Field(ge=1)] = 15
    """A species gets no children after this many generations without a new best, unless it leads."""
    crossover: neatgym.Share = 0.75
    """The share of children with two parents."""
    interspecies: neatgym.Share = 0.001
    """The share of those whose second parent may be of another species."""

    def select(
        self, genomes: neatgym.Genomes, fitness: np.ndarray, rng: np.random.Generator
    ) -> neatgym.Parents:
        species = self._speciate(genomes)
        members = np.lexsort((-fitness, species))
        sizes = np.bincount(species)
        firsts = sizes.cumsum() - sizes
        bests = fitness[members[firsts]]
        # Sharing needs fitness of one sign.
        worth = fitness / (np.abs(fitness).max() or 1)
        worth = worth - min(worth.min(), 0) + 1e-12
        claims = np.bincount(species, worth) / sizes * self._thriving(bests)
        places = apportion(claims, genomes.size, int(bests.argmax()))

        has_elite = (sizes >= SIZE_FOR_AN_ELITE) & (places > 0)
        has_elite[bests.argmax()] = True
        home = np.arange(len(sizes)).repeat(places - has_elite)
        mating = np.minimum(sizes, (self.survival * sizes).astype(np.int64) + 1)
        first, second = members[firsts[home] + rng.integers(mating[home], size=(2, len(home)))]
        abroad = rng.random(len(home)) < self.interspecies
        second = np.where(abroad, members[rng.choice(firsts, len(home))], second)
        second = np.where(rng.random(len(home)) < self.crossover, second, first)
        self.state["representatives"] = genomes.take(members[firsts + rng.integers(sizes)])
        return neatgym.Parents(members[firsts[has_elite]], first, second, species)

    def load(self, saved: Mapping[str, Any]) -> None:
        self.state.clear()
        if saved:
            genomes = self.state["representatives"] = neatgym.saved_genomes(
                saved["representatives"], self.setup.layout
            )
            self.state["records"] = neatgym.saved_array(saved, "records", np.float64, genomes.size + 1, 2)

    def _speciate(self, genomes: neatgym.Genomes) -> np.ndarray:
        """`records` has each living species' best fitness and its age, and last the population's."""
        earlier = self.state.get("representatives", genomes.take(np.empty(0, np.int64)))
        everyone = neatgym.Genomes.join([earlier, genomes])
        slots, representatives = np.empty(genomes.size, np.int64), np.arange(everyone.size)
        _assign(everyone, (self.excess, self.disjoint, self.weight), self.threshold, representatives, slots)
        living, species = np.unique(slots, return_inverse=True)
        unproven = np.tile([-np.inf, 0], (genomes.size + 1, 1))
        records = self.state.get("records", unproven[:1])
        self.state["records"] = np.vstack([np.vstack([records[:-1], unproven])[living], records[-1]])
        return species

    def _thriving(self, bests: np.ndarray) -> np.ndarray:
        """Which species may breed. The best always may, so that the population can't die out."""
        (record, age), latest = self.state["records"].T, np.append(bests, bests.max())
        age[:] = (age + 1) * (latest <= record)
        np.maximum(record, latest, out=record)
        thriving, ranking = age[:-1] < self.stagnation, np.argsort(-bests, kind="stable")
        if age[-1] > _STALL_OF_ALL:
            thriving[:] = False
            thriving[ranking[:2]], age[ranking[:2]], age[-1] = True, 0, 0
        thriving[ranking[0]] = True
        return thriving


@neatgym.kernel
def _assign(
    genomes: neatgym.Genomes,
    coefficients: tuple[float, float, float],
    threshold: float,
    representatives: np.ndarray,
    slots: np.ndarray,
) -> None:
    """The last generation's representatives stand first. Each other genome joins the first that is near."""
    first = count = len(representatives) - len(slots)
    for genome in range(len(slots)):
        links, slot = neatgym.links_of(genomes, first + genome), 0
        while slot < count:
            theirs = neatgym.links_of(genomes, representatives[slot])
            size = max(len(links), len(theirs))
            undone = float(size) if size < _SMALL_GENOME else 1.0
            scaled = coefficients[0] * undone, coefficients[1] * undone, coefficients[2]
            if neatgym.link_distance(links, theirs, scaled) < threshold:
                break
            slot += 1
        if slot == count:
            representatives[count], count = first + genome, count + 1
        slots[genome] = slot
