"""NEAT's selection: similar genomes compete among themselves, so that new structure has time to pay off."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import Field

import neatgym
from neatgym_plugins.selection.speciation import REFUGE, assign, pick_representatives

_NEWCOMERS = REFUGE + 1
_SLOTS_A_SPECIES = 3
_THRESHOLD_STEP = 1.15
SIZE_FOR_AN_ELITE = 6
_SIZE_FOR_A_RESTART = 16


class Species(neatgym.Selection):
    """NEAT's selection: similar genomes form species, which protects new structure until it pays off.

    Each genome is compared with one random member of each species, and joins the first within `threshold`, or
    founds a new one. A species' share of the next generation is the mean worth of its members, which is
    NEAT's explicit fitness sharing. Worth goes by rank, so a fitness may have any sign and scale.
    """

    excess: ClassVar[float] = 1.0
    disjoint: ClassVar[float] = 1.0
    weight: ClassVar[float] = 0.35
    """These three are the coefficients of `neatgym.link_distance`."""
    threshold: neatgym.Positive = 1.0
    """The distance within which a genome joins a species, at the start of the run."""
    adapt_threshold: bool = True
    """Whether the threshold moves by 15% a generation, to bring the number of species to `target`."""
    target: Annotated[int, Field(ge=1, le=1000)] = 3
    """The number of species to aim for. Once there are three times as many, a genome joins the nearest."""
    pressure: Annotated[float, Field(ge=0, le=100)] = 6.0
    """A genome's worth is q to this power, where q is the share of genomes that it matches or beats."""
    survival: ClassVar[float] = 0.14
    """The best share of a species that mates. The better among those mate more often."""
    elitism: Annotated[float, Field(ge=0, lt=1)] = 0.05
    """The share of a species that survives unchanged.

    The best genome of all always does, and so does the best of each species of more than five.
    """
    stagnation: ClassVar[int] = 15
    """A species gets no children after this many generations without a new best, unless it leads."""
    crossover: neatgym.Share = 0.7
    """The share of children with two parents."""
    interspecies: ClassVar[float] = 0.001
    """The share of those whose second parent may be of another species."""
    patience: Annotated[int, Field(ge=0)] = 18
    """The fewest generations without progress before a restart. 0 turns restarts off."""
    progress: ClassVar[float] = 0.04
    """A rise counts as progress if it adds this share to all that the search has gained so far."""
    refuge: ClassVar[float] = 0.2
    """The share of the population that the best genome's species keeps in a restart."""

    def nominate(self, fitness: np.ndarray) -> Sequence[int]:
        """The best genome of the restarted search, since the best of all is mostly in the refuge."""
        if not self.state or self.state["species"].min() != REFUGE:
            return ()
        searching = (self.state["species"] != REFUGE).nonzero()[0][::-1]
        scores = fitness[searching]
        return () if self._trend_after(np.sort(scores)[::-1]) is None else [int(searching[scores.argmax()])]

    def select(
        self, genomes: neatgym.Genomes, fitness: np.ndarray, rng: np.random.Generator
    ) -> neatgym.Parents:
        species = self._speciate(genomes, rng)
        # Best first. On a tie the child goes before the elite, so that a plateau is crossed by drift.
        ranking = fitness.argsort(kind="stable")[::-1]
        searching = ranking[species[ranking] != REFUGE]
        trend = self._trend_after(fitness[searching])
        self.state["trend"] = np.array(trend or neatgym.Trend())
        if trend is None:
            return self._restart(ranking, species, rng)
        sizes, leader = np.bincount(species, minlength=len(self.state["best"])), species[searching[0]]
        sheltered = self._refuge_places(len(fitness)) if sizes[REFUGE] else 0
        claims = self._claims(fitness[searching[::-1]], species[searching[::-1]], sizes, leader)
        places = apportion(claims, len(fitness) - sheltered, leader)
        places[REFUGE] = sheltered
        return self._mate(ranking, species, places, leader, rng)

    def load(self, saved: Mapping[str, Any]) -> None:
        super().load(saved)
        if saved:
            slots = self._slots()
            species = neatgym.saved_array(saved, "species", np.int64, self.setup.settings.population)
            neatgym.require(
                species.min() >= 0 and REFUGE < species.max() < slots, "a species that doesn't exist"
            )
            neatgym.require(
                neatgym.saved_array(saved, "threshold", np.float64) > 0, "a bad threshold for species"
            )
            neatgym.require(
                not np.isnan(neatgym.saved_array(saved, "best", np.float64, slots)).any(),
                "a species' best is NaN",
            )
            neatgym.saved_array(saved, "stalled", np.int64, slots)
            neatgym.saved_array(saved, "trend", np.float64, len(neatgym.Trend()))

    def _slots(self) -> int:
        return _NEWCOMERS + _SLOTS_A_SPECIES * self.target

    def _speciate(self, genomes: neatgym.Genomes, rng: np.random.Generator) -> np.ndarray:
        """Each genome's species: a slot that is used again once its species has died out."""
        state, slots = self.state, self._slots()
        if not state:
            state.update(species=np.full(genomes.size, _NEWCOMERS), threshold=np.array(self.threshold))
            state.update(best=np.full(slots, -np.inf), stalled=np.zeros(slots, np.int64))
            state.update(trend=np.array(neatgym.Trend()))
        species = state["species"].astype(np.int64)
        representatives, sizes = np.empty((2, slots), np.int64)
        pick_representatives(species, neatgym.dice(rng), sizes, representatives)
        state["best"][sizes == 0] = -np.inf
        threshold = float(state["threshold"])
        assign(genomes, representatives, (self.excess, self.disjoint, self.weight), threshold, species)
        if self.adapt_threshold:
            surplus = int(np.count_nonzero(np.bincount(species)[_NEWCOMERS:])) - self.target
            threshold *= _THRESHOLD_STEP ** ((surplus > 0) - (surplus < 0))
            state["threshold"] = np.array(min(max(threshold, 1e-3), 1e3))
        return species

    def _claims(
        self, ascending: np.ndarray, species: np.ndarray, sizes: np.ndarray, leader: int
    ) -> np.ndarray:
        """Each species' shared fitness, or nothing if it has stagnated. The leader's never counts as such.

        What is shared is a power of the rank, so that the fitness's sign and scale don't matter.
        """
        state, bests = self.state, self.state["best"].copy()
        np.maximum.at(bests, species, ascending)
        state["stalled"], state["best"] = (state["stalled"] + 1) * (bests <= state["best"]), bests
        thriving = state["stalled"] < self.stagnation
        thriving[leader] = True
        worth = (ascending.searchsorted(ascending, "right") / len(ascending)) ** self.pressure
        return thriving * np.bincount(species, worth, len(sizes)) / np.maximum(sizes, 1)

    def _mate(
        self,
        ranking: np.ndarray,
        species: np.ndarray,
        places: np.ndarray,
        leader: int,
        rng: np.random.Generator,
    ) -> neatgym.Parents:
        members = ranking[species[ranking].astype(np.int16).argsort(kind="stable")]
        sizes = np.bincount(species, minlength=len(places))
        firsts, slots = sizes.cumsum() - sizes, np.arange(len(places))
        has_elite = sizes >= SIZE_FOR_AN_ELITE
        has_elite[leader] = has_elite[REFUGE] = True
        kept = np.minimum(
            np.maximum(has_elite, (self.elitism * np.minimum(sizes, places)).astype(np.int64)), places
        )
        elites = members[np.arange(len(members)) < (firsts + kept).repeat(sizes)]
        home = slots.repeat(places - kept)
        draws = rng.random((3, len(home)))
        # Skewed, so that among those who mate the better mate more.
        ranks = (draws[:2] * np.sqrt(draws[:2]) * np.ceil(self.survival * sizes)[home]).astype(np.int64)
        first, second = members[firsts[home] + ranks]
        second = np.where(draws[2] < self.crossover, second, first)
        # The refuge stays apart, or its genes would take the new search over.
        searching = home != REFUGE
        abroad = (searching & (draws[2] < self.crossover * self.interspecies)).nonzero()[0]
        if len(abroad):
            second[abroad] = rng.choice(first[searching], len(abroad))
        self.state["species"] = np.concatenate([species[elites], home])
        return neatgym.Parents(elites, first, second, species)

    def _trend_after(self, descending: np.ndarray) -> neatgym.Trend | None:
        """None once the best eighth has long failed to add `progress` to this search's gains."""
        top, trend = (
            descending[: len(self.state["species"]) // 8],
            neatgym.Trend(*self.state["trend"].tolist()),
        )
        if self.patience == 0 or 8 * len(top) < _SIZE_FOR_A_RESTART:
            return trend
        trend = trend.after(float((top / len(top)).sum()), self.progress)
        return None if trend.waited >= self.patience + (trend.age - trend.waited) / 2 else trend

    def _restart(self, ranking: np.ndarray, species: np.ndarray, rng: np.random.Generator) -> neatgym.Parents:
        """The best genome's species takes the refuge, and every other place goes to a newcomer."""
        state, places = self.state, np.zeros(len(self.state["best"]), np.int64)
        places[REFUGE] = self._refuge_places(len(ranking))
        groups = np.where(species == species[ranking[0]], REFUGE, _NEWCOMERS)
        elites, first, second, *_ = self._mate(ranking, groups, places, REFUGE, rng)
        restarts = len(ranking) - int(places[REFUGE])
        state["species"] = np.append(state["species"], np.full(restarts, _NEWCOMERS))
        state["best"][:] = -np.inf
        anyone = rng.integers(len(ranking), size=restarts)
        return neatgym.Parents(elites, np.append(first, anyone), np.append(second, anyone), species, restarts)

    def _refuge_places(self, population: int) -> int:
        return max(1, round(self.refuge * population))


def apportion(claims: np.ndarray, total: int, leader: int) -> np.ndarray:
    """Whole places in proportion to `claims` that add up to `total`, with at least one for `leader`."""
    ends = claims.cumsum()
    ends = np.rint(ends / ends[-1] * (total - 1)).astype(np.int64)
    places = ends.copy()
    places[1:] -= ends[:-1]
    places[leader] += 1
    return places
