"""A task: what is played, with which default settings, and when it counts as solved."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

import gymnasium
import numpy as np

from neatgym.core.errors import NeatgymError
from neatgym.rollouts.function import ScoreFunction
from neatgym.rollouts.runner import Ground
from neatgym.rollouts.table import Table
from neatgym.rollouts.wrappers import REGISTERED_RETURN

_ROUNDS = ((20, 0, None), (30, 1, None), (50, 2, 6), (100, 2.5, 2.5))
"""More episodes, and the leads that then fail and pass, in standard errors of a mean of 100.

Many candidates are tried in a run, and 100 episodes can miss a rare disaster.
"""
_FLAWLESS = 40
"""So many episodes that each reach the threshold need no more after them."""


class Trial(Protocol):
    """A candidate that may have solved the task. Its results map names to one number for each episode."""

    @property
    def episodes(self) -> Mapping[str, np.ndarray]:
        """What it has played so far: its validation episodes, or in a deterministic task its scored ones."""

    def play(
        self, episodes: int | Sequence[dict[str, Any]] = 1, max_steps: int | None = None
    ) -> Mapping[str, np.ndarray]:
        """Play from `reset` on fresh seeds: so many episodes, or one for each of the given `options`."""


SolvedTest = Callable[[Trial], bool]


@dataclass(frozen=True)
class Task:
    """What is played, with which default settings, and when it counts as solved. Give it `env` or `table`."""

    env: str | Callable[..., gymnasium.Env] | None = None
    """A Gymnasium id, or a function that returns an environment."""
    table: Table | None = None
    """A data set, as a `Table`."""
    description: str = ""
    """One line, for `neatgym list`."""
    defaults: Mapping[str, Any] = field(default_factory=dict)
    """Settings that suit it. The user's own override them."""
    solved: SolvedTest | None = None
    """Tells from a `Trial` whether the task is solved. By default, the env's `reward_threshold` decides."""
    final_env: str | None = None
    """The env in which the champion is chosen and reported, when `env` is only a cheap model of it."""
    function: ScoreFunction | None = None
    """The score function, in the task that `evolve` makes."""

    def __post_init__(self) -> None:
        if sum(ground is not None for ground in (self.env, self.table, self.function)) != 1:
            raise NeatgymError("a Task needs either an env or a table")

    @property
    def ground(self) -> Ground:
        """What the search plays."""
        ground = self.table or self.function or self.env
        assert ground is not None
        return ground

    @property
    def final_ground(self) -> Ground:
        """What the policy is for."""
        return self.final_env or self.ground


@dataclass(frozen=True)
class Reaches:
    """Solved when the mean return on fresh seeds is above `threshold` by a margin that makes it hold."""

    threshold: float
    deterministic: bool
    limit: int | None = None
    """The time limit for which the threshold was set, if the run has another."""
    registered: bool = True
    """A threshold that isn't the registered one is held against the rewards as the run sees them."""

    def __call__(self, trial: Trial) -> bool:
        known = self._known(trial.episodes)
        if len(known) and known.mean() < self.threshold:
            return False
        if self.deterministic:
            return bool(len(known) or self._earned(trial.play(1, self.limit))[0] >= self.threshold)
        returns = np.empty(0)
        for episodes, fails_below, passes_at in _ROUNDS:
            returns = np.append(returns, self._earned(trial.play(episodes, self.limit)))
            if returns.min() == -math.inf:
                return False
            lead, error = returns.mean() - self.threshold, returns.std(ddof=1) / math.sqrt(100)
            if lead < fails_below * error:
                return False
            seen = np.append(returns, known)
            flawless = len(seen) >= _FLAWLESS and seen.min() >= self.threshold
            if flawless or (passes_at is not None and lead >= passes_at * error):
                return True
        return False

    def is_met_by_all(self, episodes: Mapping[str, np.ndarray]) -> bool:
        known = self._known(episodes)
        return bool(known.size and known.min() >= self.threshold)

    def _earned(self, episodes: Mapping[str, np.ndarray]) -> np.ndarray:
        return episodes.get(REGISTERED_RETURN, episodes["return"]) if self.registered else episodes["return"]

    def _known(self, episodes: Mapping[str, np.ndarray]) -> np.ndarray:
        """Episodes under another limit say nothing, unless only what came within this one was counted."""
        return self._earned(episodes) if self.limit is None or REGISTERED_RETURN in episodes else np.empty(0)
