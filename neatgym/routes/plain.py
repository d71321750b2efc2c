"""Any Gymnasium environment: a batch of them in lockstep, with one network call a step."""

import time
from collections.abc import Callable, Iterator

import gymnasium
import numpy as np

from neatgym.neural.acting import IDLE, Lanes, decider
from neatgym.neural.interface import Interface
from neatgym.routes.environments import peel
from neatgym.routes.jobs import Jobs, Outcome, as_columns, info_numbers, not_finite

_MOST_LANES = 8
# An env that is slow to make is slow to step too, and gains nothing from company.
_MAKING_SECONDS = 0.02


class PlainRoute:
    name = "plain"

    def __init__(self, make: Callable[[], gymnasium.Env], interface: Interface) -> None:
        self._interface = interface
        self._envs: list[gymnasium.Env] = []
        deadline = time.perf_counter() + _MAKING_SECONDS
        while not self._envs or (len(self._envs) < _MOST_LANES and time.perf_counter() < deadline):
            env = make()
            if self._envs and env.unwrapped is self._envs[0].unwrapped:
                break
            self._envs.append(env)

    def run(self, jobs: Jobs) -> Outcome:
        count = len(jobs.start_of)
        lanes = self._interface.lanes(min(count, len(self._envs)), jobs.watching)
        decide = decider(jobs.wiring, self._interface.codec(), lanes)
        results: list[dict[str, float]] = [{}] * count
        quiet = np.empty((count, lanes.quiet.shape[1]), np.float32)
        waiting = iter(range(count))
        playing = []
        for lane in range(len(lanes.networks)):
            player = self._play(lane, lanes, jobs, waiting, results, quiet)
            next(player)
            playing.append(player)
        while playing:
            if (lane := decide()) != IDLE:
                raise not_finite(lanes.observations[lane])
            for player in playing:
                if not next(player, False):
                    playing = [other for other in playing if other is not player]
        return Outcome(as_columns(results), quiet, jobs.wiring.synapses)

    def _play(
        self,
        lane: int,
        lanes: Lanes,
        jobs: Jobs,
        waiting: Iterator[int],
        results: list[dict[str, float]],
        quiet: np.ndarray,
    ) -> Iterator[bool]:
        """Play waiting jobs in one lane: write each observation, and pause for the action."""
        interface, env = self._interface, peel(self._envs[lane])[0]
        observe, mask, step = interface.observer(lanes.observations[lane]), lanes.masks[lane], env.step
        action = interface.reader(lanes.actions[lane])
        for job in waiting:
            start = jobs.starts[jobs.start_of[job]]
            observation, info = env.reset(seed=start.seed, options=start.options)
            lanes.networks[lane], lanes.quiet[lane], mask[:] = job, np.inf, 1
            earned, steps, masked = 0.0, 0, False
            for steps in range(1, jobs.max_steps + 1):  # noqa: B007
                observe(observation)
                if masked or (info and "action_mask" in info):
                    masked = interface.read_mask(info, mask)
                yield True
                observation, reward, terminated, truncated, info = step(action())
                earned += float(reward)
                if terminated or truncated:
                    break
            results[job] = info_numbers(info) | {"return": earned, "steps": steps}
            quiet[job] = lanes.quiet[lane]
        lanes.networks[lane] = IDLE

    def close(self) -> None:
        for env in self._envs:
            env.close()
