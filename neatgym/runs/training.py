"""A run on a task: its set-up, its limits and its end."""

import contextlib
import math
from collections.abc import Mapping
from typing import Any, Self

import numpy as np
import pluggy
from gymnasium import Space

from neatgym.core import clock
from neatgym.core.errors import NeatgymError
from neatgym.core.settings import Settings
from neatgym.core.state import copied
from neatgym.evaluation import finals, scaling
from neatgym.evaluation.champion import ValidatedChampions
from neatgym.evaluation.evaluator import Evaluator
from neatgym.evaluation.strategy import Setup
from neatgym.evaluation.survey import Survey
from neatgym.evaluation.tasks import Reaches, SolvedTest, Task
from neatgym.genomes.layout import Layout
from neatgym.genomes.neurons import Neurons
from neatgym.networks import spaces
from neatgym.networks.interface import Interface
from neatgym.networks.policy import Policy
from neatgym.networks.policy_file import Origin
from neatgym.rollouts.backends import Wishes, cores
from neatgym.rollouts.runner import OutOfTime, Runner
from neatgym.runs import starting
from neatgym.runs.loop import Run
from neatgym.runs.results import Result
from neatgym.runs.time_limit import TimeLimit


class Training:
    """Use it in a `with` block, which closes the envs and the workers."""

    def __init__(self, task: Task, settings: Settings, spent: float = 0.0) -> None:
        """`spent` is the seconds that a resumed run has had."""
        self._task, self._settings, self._open = task, settings, contextlib.ExitStack()
        seconds, final_share = (
            60 * (settings.minutes or math.inf),
            settings.final_share * bool(task.final_env),
        )
        self._limit = TimeLimit(clock.now() - spent, seconds, final_share)
        self._runner = self._open.enter_context(Runner(task.ground, settings.env, settings.max_steps))
        self._is_examined = False
        self._unmeasured: tuple[list[float] | None, None] | None = None
        """The input offset and scale as they were given, if there was no time to measure them well."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._open.close()

    def fitted_defaults(self, plugins: pluggy.PluginManager, chosen: Mapping[str, Any]) -> Mapping[str, Any]:
        """What the plugins find to suit the env.

        Follow it with `start`, on the settings that they lead to.
        """
        if self._runner.instances is None:
            return {}
        survey = Survey(self._runner, self._examined(self._own_spaces()), chosen, self._settings.seed)
        self._runner.deadline = self._limit.preparing(0.5)
        return plugins.hook.neatgym_defaults(survey=survey) or {}

    def start(
        self,
        settings: Settings,
        strategies: Mapping[str, Any],
        plugins: pluggy.PluginManager,
        ancestor: Policy | None = None,
        earlier_spaces: tuple[Space | None, Space | None] = (None, None),
    ) -> Run:
        """The keys of a Dict space keep their order in `earlier_spaces`, or for the `ancestor`."""
        self._settings = settings
        task, runner, fitness = self._task, self._runner, strategies["fitness"]
        if settings.per_row and settings.recurrent:
            raise NeatgymError(
                "per_row and recurrent don't combine: one row's memory would leak into the next"
            )
        if ancestor is not None:
            bare = self._interface(self._own_spaces())
            ancestor = starting.suited(ancestor, bare)
            earlier_spaces = ancestor.interface.observation_space, ancestor.interface.action_space
        interface = self._connected(earlier_spaces)
        structure = settings.structure
        layout = Layout.for_run(interface.input_shape, interface.outputs, structure)
        setup = Setup(settings, layout, interface, runner, self._origin(), runner.ports)
        search = starting.start_search(strategies, setup, ancestor)
        if fitness.objectives and not search.handles_objectives:
            seam = next(seam for seam in ("selection", "search", "weights") if getattr(settings, seam))
            raise NeatgymError(
                f"the fitness {settings.fitness['name']!r} has several objectives, "
                f"which the {seam} {getattr(settings, seam)['name']!r} can't weigh"
            )
        self._evaluator = Evaluator(runner, fitness, settings, search.handles_objectives, strategies.values())
        self._champions = ValidatedChampions(layout, self._evaluator, self._solved_test())
        self._run = Run(setup, strategies, self._champions, plugins, task, self._evaluator)
        self._run.began = self._limit.began
        return self._run

    def finish(self) -> Result:
        run, hooks = self._run, self._run.plugins.hook
        hooks.neatgym_run_start(run=run)
        run.over = bool(run.history) and self._reached_limit()
        while not run.over and self._played_in_time():
            run.over = self._reached_limit()
            hooks.neatgym_generation_end(run=run, generation=run.history[-1])
        run.over, result = True, self._conclude()
        # Now, since an observer may need the only instance that the env can have.
        self._open.close()
        hooks.neatgym_run_end(run=run, result=result)
        return result

    def _generation(self) -> None:
        run = self._run
        candidates = run.ask()
        evaluation = self._evaluator.evaluate(
            candidates.networks(run.setup.layout), candidates.ids, run.history
        )
        run.tell(candidates, evaluation)

    def _played_in_time(self) -> bool:
        """Play a generation. If the time limit cuts it short, it is as if it had never begun."""
        run, settings = self._run, self._settings
        before = copied(run.save()) if settings.minutes else {}
        self._runner.deadline = self._limit.cutting(self._test_seconds())
        try:
            self._generation()
        except OutOfTime as cut:
            run.load(before)
            if not run.history:
                self._champions.stand_in = self._champions.best_finished(cut)
                if self._unmeasured:
                    settings.input_offset, settings.input_scale = self._unmeasured
            return False
        return True

    def _reached_limit(self) -> bool:
        return (
            (self._champions.solved and self._settings.stop_when_solved)
            or len(self._run.history) >= (self._settings.generations or math.inf)
            or clock.now() >= self._limit.searching(self._test_seconds())
        )

    def _test_seconds(self) -> float:
        """What the test would take, at the pace of the run so far."""
        if not (self._settings.minutes and self._run.history):
            return 0.0
        steps, length = self._runner.steps, self._episode_steps()
        return finals.test_count(self._settings, steps, length) * length * self._run.seconds / steps

    def _episode_steps(self) -> float:
        return float(np.nan_to_num(self._champions.current.episodes["steps"].mean(), nan=np.inf))

    def _connected(self, earlier_spaces: tuple[Space | None, Space | None]) -> Interface:
        task, settings, runner = self._task, self._settings, self._runner
        observation_space, action_space = (
            own if earlier is None else spaces.ordered_like(own, earlier)
            for own, earlier in zip(
                (runner.observation_space, runner.action_space), earlier_spaces, strict=True
            )
        )
        interface, given_offset = self._examined((observation_space, action_space)), settings.input_offset
        if task.final_env is not None:
            # Now, rather than when the search is over.
            with Runner(task.final_env, settings.env, None) as real:
                interface.check_fit(real.observation_space, real.action_space)
        runner.deadline = self._limit.preparing(0.6)
        if not scaling.scale_inputs(interface, runner, settings, task):
            self._unmeasured = given_offset, None
        runner.connect(interface, self._wishes())
        return interface

    def _own_spaces(self) -> tuple[Space, Space]:
        return self._runner.observation_space, self._runner.action_space

    def _examined(self, both: tuple[Space, Space]) -> Interface:
        """An interface for the spaces. The env is examined the first time."""
        interface = self._interface(both)
        if not self._is_examined:
            self._runner.deadline, self._is_examined = self._limit.preparing(0.4), True
            self._runner.examine(interface, self._wishes())
        return interface

    def _interface(self, both: tuple[Space, Space]) -> Interface:
        neurons, ports = Neurons.of(self._settings.structure), self._runner.ports
        if ports is not None and not self._settings.per_row:
            return ports.interface(neurons)
        return Interface(*both, self._settings.per_row, neurons.span)

    def _wishes(self) -> Wishes:
        settings = self._settings
        tree_megabytes = settings.tree_megabytes if settings.deterministic else None
        return Wishes(settings.workers, settings.route == "plain", settings.cluster, tree_megabytes)

    def _solved_test(self) -> SolvedTest | None:
        settings, instances = self._settings, self._runner.instances
        if settings.target is not None:
            return Reaches(settings.target, settings.deterministic, registered=False)
        if self._task.solved or instances is None:
            return self._task.solved
        if (threshold := instances.current.threshold(settings.max_steps)) is None:
            return None
        return Reaches(threshold, settings.deterministic, instances.current.other_limit(settings.max_steps))

    def _origin(self) -> Origin:
        env, settings = self._task.final_env or self._task.env, self._settings
        # With the module, if the user named one, so that `eval` can say which to import.
        env = settings.task if settings.task.endswith(f":{env}") else env
        return Origin(settings.task, env if isinstance(env, str) else None, settings.env, settings.max_steps)

    def _conclude(self) -> Result:
        run, settings, runner, layout = self._run, self._settings, self._runner, self._run.setup.layout
        champion, searched = self._champions.current, 0
        if self._task.final_env is not None:
            limit = settings.max_steps or (runner.instances.current.limit if runner.instances else None)
            searched, runner = (
                runner.steps,
                self._open.enter_context(Runner(self._task.final_env, settings.env, limit)),
            )
            wishes = self._wishes()._replace(tree_megabytes=None, workers=settings.workers or cores())
            runner.deadline = self._limit.choosing()
            # So few episodes, of so costly an env, that new instances are cheaper than examining it.
            runner.examine(self._runner.interface, wishes, episodes=1)
            runner.connect(self._runner.interface, wishes)
            finalists = self._champions.recent or [champion]
            champion = finals.choose(finalists, runner, self._evaluator, layout, max(0, len(run.history) - 1))
        runner.deadline = self._limit.testing()
        count = finals.test_count(settings, 0 if searched else runner.steps, self._episode_steps())
        returns = finals.test_returns(champion.networks(layout), runner, settings.seed, count)
        return run.result(champion, searched + runner.steps, returns, self._champions.test is not None)
