"""NEAT's selection: similar genomes compete among themselves, so that new structure has time to pay off."""

from typing import Annotated

import numpy as np
from pydantic import Field

import neatgym

_NOBODY = -1
_REFUGE = 0
_THRESHOLD_STEP = 1.15


class Species(neatgym.Selection):
    """Species with fitness sharing and stagnation. Only the order of the fitnesses counts."""

    excess: Annotated[float, Field(ge=0)] = 1.0
    disjoint: Annotated[float, Field(ge=0)] = 1.0
    weight: Annotated[float, Field(ge=0)] = 0.4
    threshold: neatgym.Positive = 1.0
    adapt_threshold: bool = True
    target: Annotated[int, Field(ge=1, le=1000)] = 5
    pressure: Annotated[float, Field(ge=0, le=100)] = 2.0
    survival: Annotated[float, Field(gt=0, le=1)] = 0.2
    stagnation: Annotated[int, Field(ge=1)] = 15
    elite_size: Annotated[int, Field(ge=1)] = 5
    crossover: neatgym.Share = 0.5
    interspecies: neatgym.Share = 0.001
    x_elite: float = 0.0
    x_skew: float = 1.0
    patience: int = 10
    progress: float = 0.05
    refuge: float = 0.2
    x_age: float = 0.5

    def select(self, genomes: neatgym.Genomes, fitness: np.ndarray, rng: np.random.Generator) -> neatgym.Parents:
        species = self._speciate(genomes, rng)
        # Best first. On a tie the child goes before the elite, so that a plateau is crossed by drift.
        ranking = fitness.argsort(kind="stable")[::-1]
        active = ranking[species[ranking] != _REFUGE]
        restart = len(fitness) >= 8 and self._stalled(fitness[active[:max(1, len(fitness) // 8)]].mean())
        groups = species
        if restart:
            groups = np.where(species == species[ranking[0]], _REFUGE, 1)
            self.state["best"][:] = -np.inf
        members = ranking[groups[ranking].astype(np.int16).argsort(kind="stable")]
        sizes = np.bincount(groups, minlength=len(self.state["best"]))
        firsts = sizes.cumsum() - sizes
        champions = members[np.minimum(firsts, len(members) - 1)]
        leader = groups[active[0]]
        sheltered = max(1, round(self.refuge * len(fitness))) * (sizes[_REFUGE] > 0)
        if restart:
            places = np.zeros(len(sizes), np.int64)
            places[1] = len(fitness) - sheltered
        else:
            thriving = self._thriving(fitness[champions], sizes, leader)
            places = _apportion(thriving * self._shared_fitness(fitness, active, species, sizes), len(fitness) - sheltered, leader)
        places[_REFUGE] = sheltered
        keeps_elite = (places > 0) & (sizes > self.elite_size)
        keeps_elite[leader] = keeps_elite[_REFUGE] = True
        keeps_elite[1] &= not restart
        kept = keeps_elite * np.minimum(np.maximum(1, (self.x_elite * np.minimum(sizes, places)).astype(int)), places)
        home = np.arange(len(sizes)).repeat(places - kept)
        mating = np.ceil(self.survival * sizes)[home]
        draws = rng.random((4, len(home)))
        first, second = members[np.minimum(len(members) - 1, firsts[home] + (draws[:2] ** self.x_skew * mating).astype(np.int64))]
        abroad = (draws[2] < self.interspecies).nonzero()[0]
        second[abroad] = active[(draws[0, abroad] * self.survival * len(active)).astype(int)]
        elites = np.concatenate([members[f:f + k] for f, k in zip(firsts, kept)])
        self.state["species"] = np.concatenate([groups[elites], home])
        return neatgym.Parents(elites, first, np.where(draws[3] < self.crossover, second, first), species, int(places[1]) * restart)

    def _stalled(self, level):
        origin, mark, age, marked = self.state.get("epoch", np.zeros(4)).tolist()
        if age == 0:
            origin = mark = level
        elif level - mark > self.progress * (mark - origin):
            mark, marked = level, age
        stalled = self.patience > 0 and age - marked >= self.patience + self.x_age * marked
        self.state["epoch"] = np.array([origin, mark, age + 1, marked]) * (not stalled)
        return stalled

    def _speciate(self, genomes: neatgym.Genomes, rng: np.random.Generator) -> np.ndarray:
        """Each genome's species: a slot that is used again once its species has died out."""
        state, slots = self.state, 1 + 3 * self.target
        if not state:
            state.update(species=np.empty(0, np.int64), threshold=np.array(self.threshold))
            state.update(best=np.full(slots, -np.inf), stalled=np.zeros(slots, np.int64))
        representatives, species = np.full(slots, _NOBODY), state["species"].copy() if len(state["species"]) else np.ones(genomes.size, np.int64)
        shuffled = rng.permutation(len(state["species"]))
        representatives[state["species"][shuffled]] = shuffled
        state["best"][representatives == _NOBODY] = -np.inf
        coefficients, threshold = (self.excess, self.disjoint, self.weight), float(state["threshold"])
        count = _assign(genomes, representatives, coefficients, threshold, species)
        if self.adapt_threshold:
            adapted = threshold * _THRESHOLD_STEP ** np.sign(count - self.target)
            state["threshold"] = np.array(min(max(adapted, 1e-3), 1e3))
        return species

    def _thriving(self, bests: np.ndarray, sizes: np.ndarray, leader: int) -> np.ndarray:
        """Which species have improved lately. The one with the best genome always counts as such."""
        state = self.state
        state["stalled"] = np.where(bests > state["best"], 0, state["stalled"] + 1)
        state["best"] = np.maximum(state["best"], bests)
        thriving = (sizes > 0) & (state["stalled"] < self.stagnation)
        thriving[leader] = True
        return thriving

    def _shared_fitness(
        self, fitness: np.ndarray, ranking: np.ndarray, species: np.ndarray, sizes: np.ndarray
    ) -> np.ndarray:
        """Each species' sum of its members' worth over its size. Worth is the share of genomes matched or beaten."""
        ascending = fitness[ranking[::-1]]
        worth = (ascending.searchsorted(ascending, "right") / len(ascending)) ** self.pressure
        return np.bincount(species[ranking[::-1]], worth, len(sizes)) / np.maximum(sizes, 1)


def _apportion(claims: np.ndarray, total: int, leader: int) -> np.ndarray:
    """Whole places in proportion to `claims` that add up to `total`, with at least one for `leader`."""
    ends = claims.cumsum()
    ends = np.rint(ends / ends[-1] * (total - 1)).astype(np.int64)
    places = ends.copy()
    places[1:] -= ends[:-1]
    places[leader] += 1
    return places


@neatgym.kernel
def _assign(
    genomes: neatgym.Genomes,
    representatives: np.ndarray,
    coefficients: tuple[float, float, float],
    threshold: float,
    species: np.ndarray,
) -> int:
    """A genome joins the first species near enough, or founds one, or with no slot left joins the nearest."""
    used = 0
    for genome in range(len(species)):
        if species[genome] == _REFUGE:
            continue
        links, free, nearest, least = neatgym.links_of(genomes, genome), _NOBODY, 0, np.inf
        for slot in range(1, len(representatives)):
            if representatives[slot] == _NOBODY:
                free = slot if free == _NOBODY else free
                continue
            distance = neatgym.link_distance(
                links, neatgym.links_of(genomes, representatives[slot]), coefficients
            )
            if distance < least:
                nearest, least = slot, distance
            if distance < threshold:
                break
        if least >= threshold and free != _NOBODY:
            representatives[free], nearest = genome, free
        species[genome] = nearest
    for slot in range(1, len(representatives)):
        for genome in range(len(species) * (representatives[slot] != _NOBODY)):
            if species[genome] == slot:
                used += 1
                break
    return used
