"""Playing a generation in as few steps as will tell its candidates apart, and scoring it."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from neatgym.core import seeds
from neatgym.core.settings import Settings
from neatgym.core.state import State, require, saved_array
from neatgym.evaluation import resampling
from neatgym.evaluation.candidates import Evaluation
from neatgym.evaluation.fitness import Episodes, Fitness
from neatgym.evaluation.history import Generation
from neatgym.evaluation.scores import checked_fitness, total
from neatgym.evaluation.strategy import Strategy
from neatgym.networks.batch import Networks
from neatgym.rollouts.jobs import CUT, Cutoff, Numbers, Records, Start, each, joined, rows
from neatgym.rollouts.recorders import Recorder
from neatgym.rollouts.runner import Rollouts, Runner


def starts_for(seed: int, purpose: int, count: int, generation: int = 0) -> list[Start]:
    return list(map(Start, seeds.for_episodes(seeds.generator(seed, purpose, generation), purpose, count)))


def saved_episodes(saved: Mapping[str, Any], *shape: int | None) -> Numbers:
    """Raises `ValueError` unless they are the numbers of episodes, in this shape."""
    steps = saved_array(saved, "steps", np.float64, *shape)
    require(np.isfinite(steps).all() and "return" in saved, "its saved episodes are incomplete")
    return {name: saved_array(saved, name, np.float64, *steps.shape) for name in saved}


class Evaluator:
    def __init__(
        self,
        runner: Runner,
        fitness: Fitness,
        settings: Settings,
        objectives: bool,
        strategies: Iterable[Strategy],
    ) -> None:
        """`objectives` tells whether the search takes several.

        Any of the `strategies` may ask for records.
        """
        self.runner, self.settings = runner, settings
        self._fitness, self._objectives, self._strategies = fitness, objectives, [*strategies]
        self._recorders: Mapping[str, Recorder] = {}
        self._source = f"the fitness {settings.fitness['name']!r}"
        self._known: tuple[np.ndarray, Numbers] | None = None
        """In a deterministic task, the last generation's ids and episodes."""
        self.fixed_starts = (
            starts_for(settings.seed, seeds.TRAINING, settings.episodes or 1)
            if settings.deterministic
            else []
        )
        """In a deterministic task, those of every generation."""

    def evaluate(
        self, networks: Networks, ids: np.ndarray | None, history: Sequence[Generation]
    ) -> Evaluation:
        generation, count = len(history), resampling.episodes_for(self.settings, history)
        settings, size = self.settings, len(networks)
        self._recorders = {
            name: one for strategy in self._strategies for name, one in strategy.recorders().items()
        }
        starts = self.fixed_starts or starts_for(settings.seed, seeds.TRAINING, count, generation)
        rounds = np.zeros(size, np.int64)
        # A deterministic task's champion is chosen by these very episodes, so they must be whole.
        cutoff = None if settings.deterministic else self._fitness.cutoff(history)
        if settings.deterministic:
            episodes, records = self._play_unknown(networks, ids, starts)
        elif settings.racing and count > 1:
            episodes, records, rounds = self._race(networks, starts, generation, cutoff)
        else:
            episodes, records = self.runner.play(networks, starts, recorders=self._recorders, cutoff=cutoff)
        scores = self._fitness.score(Episodes(episodes, generation, records))
        scores = checked_fitness(scores, size, self._source, self._objectives)
        merit = (
            total(scores) if type(self._fitness).merit is Fitness.merit else self.merit(episodes, generation)
        )
        # A genome that left the race early stays behind those that beat it, however easy its seeds were.
        last = rounds.max()
        for number in range(last, 0, -1):
            for values in (scores, merit):
                values[rounds < number] = np.minimum(
                    values[rounds < number], values[rounds >= number].min(axis=0)
                )
        standing = np.where(rounds == last, merit, -np.inf) if last else merit
        # Elites come first and have been validated before, so where there is chance a tie goes to a child.
        best = standing.argmax() if settings.deterministic else size - 1 - standing[::-1].argmax()
        return Evaluation(generation, scores, merit, int(best), episodes, records, _stalled(episodes, cutoff))

    def merit(self, episodes: Numbers, generation: int) -> np.ndarray:
        merit = self._fitness.merit(Episodes(episodes, generation))
        return checked_fitness(merit, len(episodes["steps"]), self._source, False)

    def leads(self, episodes: Numbers, generation: int) -> tuple[np.ndarray, np.ndarray]:
        """By how much each genome beats the first on the same seeds, and the standard error of that."""
        singly = each(episodes, lambda values: values.reshape(-1, 1))
        merits = self.merit(singly, generation).reshape(episodes["steps"].shape)
        gaps, count = merits - merits[0], len(merits[0])
        errors = gaps.std(axis=1, ddof=1) / math.sqrt(count) if count > 1 else np.full(len(gaps), np.inf)
        return gaps.mean(axis=1), errors

    def save(self) -> State:
        return {} if self._known is None else {"ids": self._known[0], "episodes": self._known[1]}

    def load(self, saved: Mapping[str, Any]) -> None:
        self._known = None
        if saved and len(ids := saved_array(saved, "ids", np.int64, None)):
            self._known = ids, saved_episodes(saved["episodes"], len(ids), len(self.fixed_starts))

    def _play_unknown(self, networks: Networks, ids: np.ndarray | None, starts: list[Start]) -> Rollouts:
        if ids is None or self._known is None:
            played = self.runner.play(networks, starts, recorders=self._recorders)
        else:
            known_ids, known = self._known
            order = known_ids.argsort()
            places = order.take(known_ids.searchsorted(ids, sorter=order), mode="clip")
            unknown = (known_ids[places] != ids).nonzero()[0]
            new = Rollouts(
                rows(known, np.s_[:0]), {name: np.empty((0, len(starts))) for name in self._recorders}
            )
            if len(unknown) > 0:
                new = self.runner.play(networks, starts, only=unknown, recorders=self._recorders)
            places[unknown] = len(known_ids) + np.arange(len(unknown))
            played = Rollouts(
                rows(joined([known, new.episodes]), places), _spread(new.records, unknown, len(ids))
            )
        self._known = None if ids is None else (ids, played.episodes)
        return played

    def _race(
        self, networks: Networks, starts: list[Start], generation: int, cutoff: Cutoff | None
    ) -> tuple[Numbers, Records, np.ndarray]:
        """All play a quarter of the seeds, the better half plays on to a half, and its better half the rest.

        Returns also how many cuts each genome survived. The episodes that it missed repeat those it played.
        """
        first, *later = sorted({math.ceil(len(starts) / part) for part in (4, 2, 1)})
        episodes, records = self.runner.play(
            networks, starts[:first], recorders=self._recorders, cutoff=cutoff
        )
        size = len(networks)
        running, rounds = np.arange(size), np.zeros(size, np.int64)
        for done, end in zip([first, *later], later, strict=False):
            merit = self.merit(rows(episodes, running), generation)
            running = running[merit >= np.median(merit)]
            rounds[running] += 1
            played = self.runner.play(
                networks, starts[done:end], only=running, recorders=self._recorders, cutoff=cutoff
            )
            sequel = rows(episodes, np.s_[:, np.arange(end - done) % done])
            for name, values in played.episodes.items():
                sequel.setdefault(name, np.full((size, end - done), np.nan))[running] = values
            episodes = joined([episodes, sequel], axis=1)
            records = joined([records, _spread(played.records, running, size)], axis=1)
        return episodes, records, rounds


def _stalled(episodes: Numbers, cutoff: Cutoff | None) -> np.ndarray | None:
    if not (cutoff and cutoff.patience and CUT in episodes):
        return None
    return ((episodes[CUT] > 0) & (episodes["steps"] < (cutoff.steps or np.inf))).all(axis=1)


def _spread(records: Records, players: np.ndarray, size: int) -> Records:
    """With rows of None for the genomes that didn't play."""
    spread = each(records, lambda values: np.full((size, values.shape[1]), None))
    for name, values in records.items():
        spread[name][players] = values
    return spread
