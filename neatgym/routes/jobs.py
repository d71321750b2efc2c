"""What a route is asked, and what it answers."""

from typing import Any, NamedTuple, Protocol

import numpy as np

from neatgym.errors import NeatgymError
from neatgym.neural.activation import Wiring


class Start(NamedTuple):
    """The arguments of `reset`."""

    seed: int
    options: dict[str, Any] | None = None


class Jobs(NamedTuple):
    """Network j plays one episode from `starts[start_of[j]]`. The route may change `wiring`'s state."""

    wiring: Wiring
    starts: list[Start]
    start_of: np.ndarray
    max_steps: int
    watching: bool
    """Whether `Outcome.quiet` is wanted."""


class Outcome(NamedTuple):
    numbers: dict[str, np.ndarray]
    """"return", "steps" and each number in the last info, one a job. NaN where an info lacked it."""
    quiet: np.ndarray
    """(jobs, inputs): `Lanes.quiet` as each episode ended."""
    synapses: np.ndarray
    """The synapses as the episodes left them."""


class Trace(NamedTuple):
    """What a network was shown in one episode, with a row for each step."""

    observations: np.ndarray
    masks: np.ndarray


class Route(Protocol):
    name: str

    def run(self, jobs: Jobs) -> Outcome: ...

    def close(self) -> None: ...


def not_finite(observation: np.ndarray) -> NeatgymError:
    return NeatgymError(f"the environment gave an observation that isn't finite: {observation}")


def info_numbers(info: dict[str, Any]) -> dict[str, float]:
    plain = int | float | np.integer | np.floating | np.bool_
    return {
        name: float(value)
        for name, value in info.items()
        if isinstance(name, str) and isinstance(value, plain)
    }


def as_columns(results: list[dict[str, float]]) -> dict[str, np.ndarray]:
    names = sorted({name for result in results for name in result})
    return {name: np.array([result.get(name, np.nan) for result in results], np.float64) for name in names}


def joined(parts: list[dict[str, np.ndarray]], axis: int = 0) -> dict[str, np.ndarray]:
    """Several sets of numbers as one."""
    names = sorted({name for part in parts for name in part})
    return {
        name: np.concatenate([part.get(name, np.full_like(part["steps"], np.nan)) for part in parts], axis)
        for name in names
    }
