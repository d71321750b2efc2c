"""A task: what is played, with which default settings, and when it counts as solved."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

import gymnasium
import numpy as np

from neatgym.errors import NeatgymError

_ROUNDS = ((20, 0, None), (30, 1, None), (50, 2, 6), (100, 2.5, 2.5))
"""More episodes, and the leads that then fail and pass, in standard errors of a mean of 100.

Many candidates are tried in a run, and 100 episodes can miss a rare disaster.
"""
_FLAWLESS = 40
"""So many episodes that each reach the threshold need no more after them."""


class Trial(Protocol):
    """A genome that may have solved the task. Each result maps names to one number an episode."""

    @property
    def episodes(self) -> Mapping[str, np.ndarray]:
        """What it has played so far: its validation episodes, or in a deterministic task its scored ones."""

    def play(
        self, episodes: int | Sequence[dict[str, Any]] = 1, max_steps: int | None = None
    ) -> Mapping[str, np.ndarray]:
        """Play from `reset` on fresh seeds: so many episodes, or one for each of the given `options`."""


@dataclass(frozen=True)
class Table:
    """A data set. Each row is shown to a network in a clean state."""

    rows: np.ndarray
    """(rows, inputs)"""
    output_space: gymnasium.spaces.Box
    judge: Callable[[np.ndarray], Mapping[str, np.ndarray]]
    """From outputs, shaped (genomes, rows, outputs), to "return" and any other number a genome."""

    def __post_init__(self) -> None:
        try:
            rows = np.array(self.rows, np.float64)
        except (TypeError, ValueError) as error:
            raise NeatgymError(f"a table's rows must be numbers, shaped (rows, inputs): {error}") from None
        if rows.ndim != 2 or rows.size == 0:
            raise NeatgymError(f"a table's rows must be shaped (rows, inputs), not {rows.shape}")
        if len(bad := np.argwhere(~(np.abs(rows) <= np.finfo(np.float32).max))):
            raise NeatgymError(f"input {bad[0, 1]} of the table's row {bad[0, 0]} isn't a finite float32")
        if not isinstance(self.output_space, gymnasium.spaces.Box):
            raise NeatgymError(f"a table's output_space must be a Box, not {self.output_space!r}")
        object.__setattr__(self, "rows", rows)


@dataclass(frozen=True)
class Task:
    """Give it either `env` or `table`."""

    env: str | Callable[..., gymnasium.Env] | None = None
    table: Table | None = None
    description: str = ""
    defaults: Mapping[str, Any] = field(default_factory=dict)
    solved: Callable[[Trial], bool] | None = None
    """By default, whether the mean return reaches the env's `reward_threshold`."""
    final_env: str | None = None
    """The env in which the champion is chosen and reported, when `env` is only a cheap model of it."""

    def __post_init__(self) -> None:
        if (self.env is None) == (self.table is None):
            raise NeatgymError("a Task needs either an env or a table")


def reaches(threshold: float, deterministic: bool) -> Callable[[Trial], bool]:
    """Solved when the mean return on fresh seeds is above `threshold` by a margin that makes it hold."""

    def solved(trial: Trial) -> bool:
        if trial.episodes["return"].mean() < threshold:
            return False
        if deterministic:
            return True
        returns = np.empty(0)
        for episodes, fails_below, passes_at in _ROUNDS:
            returns = np.append(returns, trial.play(episodes)["return"])
            lead, error = returns.mean() - threshold, returns.std(ddof=1) / math.sqrt(100)
            if lead < fails_below * error:
                return False
            seen = np.append(returns, trial.episodes["return"])
            flawless = len(seen) >= _FLAWLESS and seen.min() >= threshold
            if flawless or (passes_at is not None and lead >= passes_at * error):
                return True
        return False

    return solved
