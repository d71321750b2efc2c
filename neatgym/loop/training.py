"""A run, generation by generation."""

import math
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pluggy

from neatgym.errors import NeatgymError
from neatgym.genetics.layout import Layout
from neatgym.genetics.population import Population
from neatgym.loop import effort, finals, scaling
from neatgym.loop.judging import Contender, Judge
from neatgym.loop.practice import Practice
from neatgym.loop.scoring import Scored, Scorer, rows
from neatgym.policy import Origin, Policy
from neatgym.results import Generation, Result
from neatgym.routes.arena import Arena, cores
from neatgym.routes.environments import reward_threshold
from neatgym.settings import Settings
from neatgym.strategies import Setup
from neatgym.tasks import Task, reaches


class Run:
    """What observer hooks are given. They may read it, but not change it."""

    def __init__(self, task: Task, settings: Settings, strategies: Mapping[str, Any], arena: Arena) -> None:
        self.task, self.settings, self.strategies, self.arena = task, settings, strategies, arena
        self.folder: Path | None = None
        self.history: list[Generation] = []
        self.scores = np.empty(0)
        """The last generation's fitness: (genomes,) or (genomes, objectives)."""
        self.began = time.monotonic()
        self.over = False
        """Whether the last generation has been played."""
        self.interface = scaling.interface_for(arena, settings, task)
        structure, fitness, selection = settings.structure, strategies["fitness"], strategies["selection"]
        layout = Layout.of(
            self.interface.input_shape, self.interface.outputs, structure.modules, sum(structure.hidden)
        )
        if settings.per_row and settings.recurrent:
            raise NeatgymError(
                "per_row and recurrent don't combine: one row's memory would leak into the next"
            )
        if fitness.objectives and not selection.handles_objectives:
            raise NeatgymError(
                f"the fitness {settings.fitness['name']!r} has several objectives, "
                f"which the selection {settings.selection['name']!r} can't weigh"
            )
        if task.final_env is not None:
            # Now, rather than when the search is over.
            with Arena(task.final_env, settings.env, None) as real:
                self.interface.check_fit(real.observation_space, real.action_space)
        self.population = Population(Setup(settings, layout, has_task=True), strategies)
        tree_megabytes = settings.tree_megabytes if settings.deterministic else None
        arena.connect(
            self.interface, settings.workers, settings.route == "plain", settings.cluster, tree_megabytes
        )
        self.scorer = Scorer(arena, fitness, settings, selection.handles_objectives)
        test, threshold = task.solved, reward_threshold(arena.env, arena.max_steps) if arena.env else None
        if test is None and threshold is not None:
            test = reaches(threshold, settings.deterministic)
        self.judge = Judge(arena, self.scorer, layout, settings, test)

    @property
    def seconds(self) -> float:
        """Since the run's start, without any time for which it lay stopped."""
        return time.monotonic() - self.began

    def policy(self, champion: Contender | None = None) -> Policy:
        """The champion so far."""
        genome, plasticity, formula, *_ = champion or self.judge.champions[-1]
        env, settings = self.task.final_env or self.task.env, self.settings
        # With the module, if the user named one, so that `eval` can say which to import.
        env = settings.task if settings.task.endswith(f":{env}") else env
        origin = Origin(
            settings.task, env if isinstance(env, str) else None, settings.env, settings.max_steps
        )
        return Policy(genome, self.population.layout, self.interface, plasticity, formula, origin)

    def finish(self, hooks: pluggy.HookRelay) -> Result:
        hooks.neatgym_run_start(run=self)
        self.over = bool(self.history) and self._reached_limit()
        while not self.over:
            self._generation()
            self.over = self._reached_limit()
            hooks.neatgym_generation_end(run=self, generation=self.history[-1])
        result = self._conclude()
        hooks.neatgym_run_end(run=self, result=result)
        return result

    def _generation(self) -> None:
        population, weights = self.population, self.population.weights
        genomes = population.genomes = weights.practise(population.genomes, Practice(population, self.arena))
        episodes = effort.episodes_for(self.settings, self.history)
        scored = self.scorer.score(population.express().wiring, population.generation, episodes)
        self.scores, parents = scored.fitness, population.select(scored.fitness)
        self.judge.consider(self._contenders(scored, parents.challenger), population.generation)
        if scored.quiet.size:
            population.notice(scored.quiet)
        population.breed(parents, scored.fitness, scored.merit)
        self.scorer.remember(scored, population.elites)
        self.history.append(
            Generation(
                generation=len(self.history),
                best=float(scored.merit[scored.best]),
                mean=float((scored.merit / genomes.size).sum()),
                champion=self.judge.champions[-1].merit,
                species=population.species_count,
                population=genomes.size,
                nodes=int(np.count_nonzero(genomes.nodes["id"] >= population.layout.first_hidden))
                / genomes.size,
                links=int(np.count_nonzero(genomes.links["enabled"])) / genomes.size,
                evaluations=genomes.size * population.generation,
                steps=self.arena.steps,
                episodes=episodes,
            )
        )

    def _contenders(self, scored: Scored, challenger: int | None) -> list[Contender]:
        genomes, weights = self.population.genomes, self.population.weights
        return [
            Contender(
                genomes.take([index]),
                weights.plasticity(),
                weights.describe(index),
                rows(scored.episodes, [index]),
                float(scored.merit[index]),
            )
            for index in dict.fromkeys([scored.best, challenger, weights.nominee()])
            if index is not None
        ]

    def _deadline(self, share_of_finals: float) -> float:
        """When so much of the finals should be over. Only a `final_env` has time set aside for them."""
        if self.settings.minutes is None:
            return math.inf
        reserve = self.settings.final_share * (self.task.final_env is not None)
        return self.began + 60 * self.settings.minutes * (1 - reserve * (1 - share_of_finals))

    def _reached_limit(self) -> bool:
        return (
            (self.judge.solved and self.settings.stop_when_solved)
            or len(self.history) >= (self.settings.generations or math.inf)
            or time.monotonic() >= self._deadline(0)
        )

    def _conclude(self) -> Result:
        settings, steps = self.settings, self.arena.steps
        if self.task.final_env is None:
            policy = self.policy()
            returns = finals.test_returns(policy.wiring, self.arena, settings, math.inf)
            steps = self.arena.steps
        else:
            with Arena(self.task.final_env, settings.env, self.arena.max_steps) as real:
                real.connect(
                    self.interface, settings.workers or cores(), settings.route == "plain", settings.cluster
                )
                layout, finalists = self.population.layout, self.judge.champions
                policy = self.policy(
                    finals.choose(finalists, real, self.scorer, layout, settings, self._deadline(0.6))
                )
                returns = finals.test_returns(policy.wiring, real, settings, self._deadline(1))
                steps += real.steps
        history, route = self.history, self.arena.route
        return Result(
            self.judge.solved, steps, self.seconds, returns, policy, history, settings, route, self.folder
        )
