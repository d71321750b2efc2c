"""The champion: the candidate that a run would hand over now, and whether it has solved the task."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from neatgym.core import seeds
from neatgym.core.errors import NeatgymError
from neatgym.core.state import State, require, saved_array
from neatgym.evaluation.candidates import Candidates, Evaluation
from neatgym.evaluation.evaluator import Evaluator, saved_episodes, starts_for
from neatgym.evaluation.scores import checked_returns
from neatgym.evaluation.tasks import Reaches, SolvedTest
from neatgym.genomes.genomes import Genomes
from neatgym.genomes.integrity import saved_genomes
from neatgym.genomes.layout import Layout
from neatgym.networks.activation import Plasticity
from neatgym.networks.batch import Networks
from neatgym.rollouts.jobs import Numbers, Start, joined, rows
from neatgym.rollouts.runner import OutOfTime, Runner

_FIRST_ROUND = 4
_GENERATIONS_A_TURN = 30
_NO_ID = -1


class Champion(NamedTuple):
    """One candidate, as the champion or as its challenger."""

    genome: Genomes
    plasticity: Plasticity | None
    formula: str | None
    episodes: Numbers
    """Shaped (1, episodes): on the validation seeds, unless the task is deterministic."""
    merit: float
    id: int = _NO_ID
    scaling: np.ndarray | None = None

    def networks(self, layout: Layout) -> Networks:
        return Networks(self.genome, layout, self.plasticity, self.scaling)

    @staticmethod
    def among(candidates: Candidates, evaluation: Evaluation, index: int) -> Champion:
        return Champion(
            candidates.genomes.take([index]),
            candidates.plasticity,
            candidates.formula(index),
            rows(evaluation.episodes, [index]),
            float(evaluation.merit[index]),
            _NO_ID if candidates.ids is None else int(candidates.ids[index]),
            candidates.scaling,
        )


class Champions:
    """The last few champions. A candidate takes over by a higher score."""

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self.recent: list[Champion] = []
        """Oldest first."""
        self.stand_in: Champion | None = None
        """The champion of a run that has no whole generation.

        It isn't saved, since that one is played again.
        """
        self.solved = False

    @property
    def current(self) -> Champion:
        champion = self.recent[-1] if self.recent else self.stand_in
        if champion is None:
            raise NeatgymError("there is no champion before the first generation is scored")
        return champion

    def consider(self, candidates: Candidates, evaluation: Evaluation, nominees: Sequence[int]) -> None:
        if not self.recent or evaluation.merit[evaluation.best] > self.recent[-1].merit:
            self.recent = [Champion.among(candidates, evaluation, evaluation.best)]

    def save(self) -> State:
        return {"recent": self.recent, "solved": self.solved}

    def load(self, saved: Mapping[str, Any]) -> None:
        self.recent, self.solved = (
            [self._loaded(*fields) for fields in saved["recent"]],
            bool(saved["solved"]),
        )

    def _loaded(
        self,
        genome: Any,
        plasticity: Any,
        formula: Any,
        episodes: Any,
        merit: Any,
        id: Any,
        scaling: Any = None,
    ) -> Champion:
        require(
            isinstance(formula, str | None) and np.isfinite(merit), "its champion has a bad formula or score"
        )
        return Champion(
            saved_genomes(genome, self._layout, 1),
            plasticity and Plasticity(*map(float, plasticity)),
            formula,
            episodes and saved_episodes(episodes, 1, self._episode_count()),
            float(merit),
            int(id),
            None
            if scaling is None
            else saved_array({"scaling": scaling}, "scaling", np.float64, 2, self._layout.inputs),
        )

    def _episode_count(self) -> int | None:
        return None


class ValidatedChampions(Champions):
    """Each generation's best challenges the champion: on validation seeds, if the task has chance."""

    def __init__(self, layout: Layout, evaluator: Evaluator, test: SolvedTest | None) -> None:
        super().__init__(layout)
        self._evaluator, self._runner, self._settings = evaluator, evaluator.runner, evaluator.settings
        self.test = test
        """Of whether a candidate solves the task, if the task has one."""
        self._starts = evaluator.fixed_starts or starts_for(
            self._settings.seed, seeds.VALIDATION, self._settings.validation_episodes
        )
        self.last_tried: list[Genomes] = []

    def consider(self, candidates: Candidates, evaluation: Evaluation, nominees: Sequence[int]) -> None:
        if self.recent:
            self.recent[-1] = self.recent[-1]._replace(merit=self._rescored(candidates, evaluation))
        # Where nothing is validated, the best costs nothing to try.
        if self._settings.deterministic or not (self.recent or nominees):
            nominees = [evaluation.best, *nominees]
        if evaluation.stalled is not None:
            # Stuck short of the champion's score, it would idle through whole episodes for nothing.
            hopeless = evaluation.stalled & (evaluation.merit <= self._bar())
            nominees = [index for index in nominees if not hopeless[index]]
        challengers = [Champion.among(candidates, evaluation, index) for index in dict.fromkeys(nominees)]
        for challenger in challengers:
            # The fitness may have changed since it was last tried.
            ahead = self._settings.deterministic and not self.solved and challenger.merit > self._bar()
            if ahead or not any(_same(challenger.genome, tried) for tried in self.last_tried):
                self._try(challenger, evaluation.generation)
        self.last_tried = [challenger.genome for challenger in challengers]

    def best_finished(self, cut: OutOfTime) -> Champion:
        """A stand-in for a run whose first generation was cut short. If none finished, it is the first."""
        finished, index, merit = np.isfinite(cut.episodes["steps"]).all(axis=1).nonzero()[0], 0, -np.inf
        if len(finished):
            merits = self._evaluator.merit(rows(cut.episodes, finished), 0)
            index, merit = finished[merits.argmax()], merits.max()
        networks, episodes = cut.networks, rows(cut.episodes, [index])
        genome = networks.genomes.take(cut.chosen[[index]])
        return Champion(genome, networks.plasticity, None, episodes, float(merit), _NO_ID, networks.scaling)

    def save(self) -> State:
        return super().save() | {"last_tried": self.last_tried}

    def load(self, saved: Mapping[str, Any]) -> None:
        super().load(saved)
        require(all(champion.episodes for champion in self.recent), "its champion has no episodes")
        self.last_tried = [saved_genomes(tried, self._layout, 1) for tried in saved["last_tried"]]

    def _episode_count(self) -> int:
        return len(self._starts)

    def _bar(self) -> float:
        return self.recent[-1].merit if self.recent else -np.inf

    def _rescored(self, candidates: Candidates, evaluation: Evaluation) -> float:
        """The champion's merit under the fitness now in force."""
        champion, company = self.recent[-1], []
        if self._settings.deterministic:
            if candidates.ids is not None and len(place := (candidates.ids == champion.id).nonzero()[0]):
                return float(evaluation.merit[place[0]])
            # In case the fitness is relative to the genomes that it is shown.
            company = [evaluation.episodes]
        return float(self._evaluator.merit(joined([*company, champion.episodes]), evaluation.generation)[-1])

    def _try(self, challenger: Champion, generation: int) -> None:
        networks, deterministic = challenger.networks(self._layout), self._settings.deterministic
        validated = challenger if deterministic else self._validate(challenger, networks, generation)
        if validated is None:
            return
        # Once the validation seeds are all won, later generations still gain on others.
        better = validated.merit > self._bar() or (
            validated.merit == self._bar() and not (deterministic or self.solved)
        )
        solves = (better or not self.solved) and self._solves(validated, networks, generation)
        if solves or (better and not self.solved):
            self.recent = [*self.recent, validated][-self._settings.finalists :]
            self.solved = solves

    def _solves(self, challenger: Champion, networks: Networks, generation: int) -> bool:
        """The verdict always rests on instances of the env that the search never used."""
        trial = _Trial(rows(challenger.episodes, 0), self._runner, networks, self._settings.seed, generation)
        if self.test is None or not self.test(trial):
            return False
        if trial.rng is not None or self._runner.instances is None:
            return True
        # These episodes were counted when they were first played.
        steps, replayed = self._runner.steps, self._runner.play(networks, self._starts, fresh=True).episodes
        self._runner.steps, trial.episodes = steps, rows(replayed, 0)
        return bool(self.test(trial))

    def _validate(self, challenger: Champion, networks: Networks, generation: int) -> Champion | None:
        """Rounds of doubling length, until the champion clearly beats it or the seeds run out."""
        count = len(self._starts)
        done = first = max(_FIRST_ROUND, count // 5)
        # The seeds take turns to go first, or a champion that is lucky on a few could stop every rival.
        order = np.roll(np.arange(count), -first * (generation // _GENERATIONS_A_TURN))
        starts = [self._starts[index] for index in order]
        episodes = self._runner.play(networks, starts[:first]).episodes
        while done < count:
            if self.recent and self._clearly_beaten(episodes, order[:done], generation):
                return None
            more = self._runner.play(networks, starts[done : 2 * done]).episodes
            episodes, done = joined([episodes, more], axis=1), 2 * done
        episodes = rows(episodes, np.s_[:, order.argsort()])
        # Beside the champion, in case the fitness is relative to the genomes that it is shown.
        merits = self._evaluator.merit(
            joined([episodes, *(one.episodes for one in self.recent[-1:])]), generation
        )
        if self.recent:
            self.recent[-1] = self.recent[-1]._replace(merit=float(merits[1]))
        return challenger._replace(episodes=episodes, merit=float(merits[0]))

    def _clearly_beaten(self, episodes: Numbers, played: np.ndarray, generation: int) -> bool:
        # It may yet solve the task, which a champion with higher scores but rare disasters never will.
        if not self.solved and isinstance(self.test, Reaches) and self.test.is_met_by_all(episodes):
            return False
        same_seeds = rows(self.recent[-1].episodes, np.s_[:, played])
        leads, errors = self._evaluator.leads(joined([episodes, same_seeds]), generation)
        return bool(leads[1] > errors[1])


@dataclass
class _Trial:
    episodes: Numbers
    _runner: Runner
    _networks: Networks
    _seed: int
    _generation: int
    rng: np.random.Generator | None = None
    """None until it has played."""

    def play(self, episodes: int | Sequence[dict[str, Any]] = 1, max_steps: int | None = None) -> Numbers:
        self.rng = self.rng or seeds.generator(self._seed, seeds.CONFIRMATION, self._generation)
        options = [None] * episodes if isinstance(episodes, int) else episodes
        starts = list(
            map(Start, seeds.for_episodes(self.rng, seeds.CONFIRMATION, len(options)), options, strict=True)
        )
        played = rows(self._runner.play(self._networks, starts, max_steps=max_steps, fresh=True).episodes, 0)
        checked_returns(played["return"], "confirming episode")
        return played


def _same(one: Genomes, other: Genomes) -> bool:
    return one.links.tobytes() == other.links.tobytes() and one.nodes.tobytes() == other.nodes.tobytes()
