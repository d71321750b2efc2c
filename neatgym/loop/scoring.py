"""Playing a generation in as few steps as will tell its genomes apart, and scoring it."""

import math
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np

from neatgym import seeds
from neatgym.errors import NeatgymError
from neatgym.neural import networks
from neatgym.neural.activation import Wiring
from neatgym.routes.arena import Arena
from neatgym.routes.jobs import Start, joined
from neatgym.scores import checked_fitness, total
from neatgym.settings import Settings
from neatgym.strategies import Episodes, Fitness

Numbers = dict[str, np.ndarray]


class Scored(NamedTuple):
    episodes: Numbers
    quiet: np.ndarray
    fitness: np.ndarray
    merit: np.ndarray
    best: int


def starts_for(settings: Settings, purpose: int, count: int, generation: int = 0) -> list[Start]:
    rng = seeds.generator(settings.seed, purpose, generation)
    return [Start(seed) for seed in seeds.for_episodes(rng, purpose, count)]


def rows(numbers: Episodes, indices: Any) -> Numbers:
    return {name: values[indices] for name, values in numbers.items()}


class _Numbers(dict[str, np.ndarray]):
    def __missing__(self, name: str) -> np.ndarray:
        raise NeatgymError(
            f"the fitness reads {name!r}, but this task's episodes have only: {', '.join(self)}"
        )


class Scorer:
    def __init__(self, arena: Arena, fitness: Fitness, settings: Settings, objectives: bool) -> None:
        self._arena, self._fitness, self._settings, self._objectives = arena, fitness, settings, objectives
        self._source = f"the fitness {settings.fitness['name']!r}"
        self._watching = settings.structure.sensors != "all"
        self.known: tuple[Numbers, np.ndarray] | None = None
        """In a deterministic task, what the coming generation's elites played in the last one."""

    def score(self, wiring: Wiring, generation: int, count: int) -> Scored:
        """Each network plays up to `count` episodes."""
        settings, size = self._settings, len(wiring.outputs)
        starts = starts_for(settings, seeds.TRAINING, count, generation * (not settings.deterministic))
        if settings.racing and len(starts) > 1 and not settings.deterministic:
            episodes, quiet, rounds = self._race(wiring, starts)
        else:
            (episodes, quiet), rounds = self._play_unknown(wiring, starts), np.zeros(size, np.int64)
        scores = checked_fitness(self._fitness.score(_view(episodes)), size, self._source, self._objectives)
        merit = total(scores) if type(self._fitness).merit is Fitness.merit else self.merit(episodes)
        # A genome that left the race early stays behind those that beat it, however easy its seeds were.
        for number in range(rounds.max(), 0, -1):
            for values in (scores, merit):
                values[rounds < number] = np.minimum(
                    values[rounds < number], values[rounds >= number].min(axis=0)
                )
        standing = np.where(rounds == rounds.max(), merit, -np.inf)
        # Elites come first and have been validated before, so where there is chance a tie goes to a child.
        best = standing.argmax() if settings.deterministic else size - 1 - standing[::-1].argmax()
        return Scored(episodes, quiet, scores, merit, int(best))

    def merit(self, episodes: Episodes) -> np.ndarray:
        return checked_fitness(
            self._fitness.merit(_view(episodes)), len(episodes["steps"]), self._source, False
        )

    def leads(self, episodes: Episodes) -> tuple[np.ndarray, np.ndarray]:
        """By how much each genome beats the first on the same seeds, and the standard error of that."""
        singly = {name: values.reshape(-1, 1) for name, values in episodes.items()}
        merits = self.merit(singly).reshape(episodes["steps"].shape)
        gaps, count = merits - merits[0], len(merits[0])
        errors = gaps.std(axis=1, ddof=1) / math.sqrt(count) if count > 1 else np.full(len(gaps), np.inf)
        return gaps.mean(axis=1), errors

    def remember(self, scored: Scored, elites: np.ndarray) -> None:
        if self._settings.deterministic:
            self.known = rows(scored.episodes, elites), scored.quiet[elites]

    def _play_unknown(self, wiring: Wiring, starts: list[Start]) -> tuple[Numbers, np.ndarray]:
        if self.known is None or len(self.known[1]) == 0:
            return self._arena.play(wiring, starts, watching=self._watching)[:2]
        episodes, quiet = self.known
        unknown = np.arange(len(quiet), len(wiring.outputs))
        if len(unknown) == 0:
            return self.known
        played = self._arena.play(networks.take(wiring, unknown), starts, watching=self._watching)
        return joined([episodes, played.episodes]), np.concatenate([quiet, played.quiet])

    def _race(self, wiring: Wiring, starts: list[Start]) -> tuple[Numbers, np.ndarray, np.ndarray]:
        """All play a quarter of the seeds, the better half plays on to a half, and its better half the rest.

        Returns also how many cuts each genome survived. The episodes that it missed repeat those it played.
        """
        first, *later = sorted({math.ceil(len(starts) / part) for part in (4, 2, 1)})
        episodes, quiet, _ = self._arena.play(wiring, starts[:first], watching=self._watching)
        running, rounds = np.arange(len(quiet)), np.zeros(len(quiet), np.int64)
        for done, end in zip([first, *later], later, strict=False):
            merit = self.merit(rows(episodes, running))
            running = running[merit >= np.median(merit)]
            rounds[running] += 1
            played = self._arena.play(
                networks.take(wiring, running), starts[done:end], watching=self._watching
            )
            quiet[running] = np.minimum(quiet[running], played.quiet)
            sequel = {name: values[:, np.arange(end - done) % done] for name, values in episodes.items()}
            for name, values in played.episodes.items():
                sequel.setdefault(name, np.full((len(quiet), end - done), np.nan))[running] = values
            episodes = joined([episodes, sequel], axis=1)
        return episodes, quiet, rounds


def _view(episodes: Episodes) -> Episodes:
    """Copies, since the episodes are used again after a fitness has had them."""
    return MappingProxyType(_Numbers({name: values.copy() for name, values in episodes.items()}))
