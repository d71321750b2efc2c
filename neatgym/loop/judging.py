"""Choosing the champion, and deciding whether it has solved the task."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from neatgym import seeds
from neatgym.genetics.genomes import Genomes
from neatgym.genetics.layout import Layout
from neatgym.loop.scoring import Numbers, Scorer, rows, starts_for
from neatgym.neural.activation import Plasticity, Wiring
from neatgym.neural.expression import express
from neatgym.routes.arena import Arena
from neatgym.routes.jobs import Start, joined
from neatgym.settings import Settings
from neatgym.tasks import Trial

_FIRST_ROUND = 4


class Contender(NamedTuple):
    genome: Genomes
    plasticity: Plasticity | None
    formula: str | None
    episodes: Numbers
    """Shaped (1, episodes)."""
    merit: float


@dataclass
class _Trial:
    episodes: Numbers
    _arena: Arena
    _wiring: Wiring
    _seed: int
    _generation: int
    _rng: np.random.Generator | None = None

    def play(self, episodes: int | Sequence[dict[str, Any]] = 1, max_steps: int | None = None) -> Numbers:
        self._rng = self._rng or seeds.generator(self._seed, seeds.CONFIRMATION, self._generation)
        options = [None] * episodes if isinstance(episodes, int) else episodes
        starts = list(map(Start, seeds.for_episodes(self._rng, seeds.CONFIRMATION, len(options)), options))
        return rows(self._arena.play(self._wiring, starts, max_steps, from_reset=True).episodes, 0)


class Judge:
    """Each generation's best challenges the champion: on validation seeds, if the task has chance."""

    def __init__(
        self,
        arena: Arena,
        scorer: Scorer,
        layout: Layout,
        settings: Settings,
        test: Callable[[Trial], bool] | None,
    ) -> None:
        self._arena, self._scorer, self._layout, self._settings, self._test = (
            arena,
            scorer,
            layout,
            settings,
            test,
        )
        self._starts = starts_for(settings, seeds.VALIDATION, settings.validation_episodes)
        self.champions: list[Contender] = []
        """The last few, oldest first."""
        self.last_tried: list[Genomes] = []
        self.solved = False

    def consider(self, contenders: list[Contender], generation: int) -> None:
        for contender in contenders:
            if not any(_same(contender.genome, tried) for tried in self.last_tried):
                self._try(contender, generation)
        self.last_tried = [contender.genome for contender in contenders]

    def _try(self, contender: Contender, generation: int) -> None:
        wiring = express(contender.genome, self._layout, contender.plasticity)
        validated = contender if self._settings.deterministic else self._validate(contender, wiring)
        if validated is None:
            return
        bar = self.champions[-1].merit if self.champions else -np.inf
        # Once the validation seeds are all won, later generations still gain on others.
        better = validated.merit > bar or (
            validated.merit == bar and not (self._settings.deterministic or self.solved)
        )
        trial = _Trial(rows(validated.episodes, 0), self._arena, wiring, self._settings.seed, generation)
        solves = self._test is not None and (better or not self.solved) and bool(self._test(trial))
        if solves or (better and not self.solved):
            self.champions = [*self.champions, validated][-self._settings.finalists :]
            self.solved = solves

    def _validate(self, contender: Contender, wiring: Wiring) -> Contender | None:
        """Rounds of doubling length, until the champion clearly beats it or the seeds run out."""
        episodes = self._arena.play(wiring, self._starts[:_FIRST_ROUND]).episodes
        while (done := episodes["steps"].size) < len(self._starts):
            if self.champions and self._clearly_beaten(episodes):
                return None
            episodes = joined(
                [episodes, self._arena.play(wiring, self._starts[done : 2 * done]).episodes], axis=1
            )
        # Beside the champion, in case the fitness is relative to the genomes that it is shown.
        merits = self._scorer.merit(
            joined([episodes, *(champion.episodes for champion in self.champions[-1:])])
        )
        if self.champions:
            self.champions[-1] = self.champions[-1]._replace(merit=float(merits[1]))
        return contender._replace(episodes=episodes, merit=float(merits[0]))

    def _clearly_beaten(self, episodes: Numbers) -> bool:
        same_seeds = rows(self.champions[-1].episodes, np.s_[:, : episodes["steps"].size])
        leads, errors = self._scorer.leads(joined([episodes, same_seeds]))
        return bool(leads[1] > errors[1])


def _same(one: Genomes, other: Genomes) -> bool:
    return one.links.tolist() == other.links.tolist() and one.nodes.tolist() == other.nodes.tolist()
