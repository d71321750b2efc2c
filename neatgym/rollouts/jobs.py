"""What a back end is asked, and what it answers."""

import math
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, Protocol

import numpy as np

from neatgym.genomes.genomes import Genomes
from neatgym.genomes.layout import Layout
from neatgym.networks.activation import Phenotypes, Plasticity
from neatgym.rollouts.recorders import Recorder

Numbers = dict[str, np.ndarray]
"""By name: "return", "steps" and each number in the last step's info. NaN where an info lacked it."""
Records = dict[str, np.ndarray]
"""By each recorder's name, an array of objects: what it made of each episode, or None."""


class Start(NamedTuple):
    """The arguments of `reset`."""

    seed: int
    options: dict[str, Any] | None = None


class Cutoff(NamedTuple):
    """Where the search's episodes end early, to save steps. It is fixed before a generation begins."""

    steps: int | None = None
    """An episode ends after this many steps."""
    patience: int | None = None
    """An episode ends after so many steps in which its return has reached no new height."""


CUT = "_cut"
"""Among an episode's numbers, under a `Cutoff`: 1 if that ended it."""


class Lineage(NamedTuple):
    """The genomes that jobs' networks were made from."""

    genomes: Genomes
    layout: Layout
    plasticity: Plasticity | None
    indices: np.ndarray
    """Each job's genome."""


class Jobs(NamedTuple):
    """Network j plays one episode from `starts[start_of[j]]`. The back end may change the networks' state."""

    phenotypes: Phenotypes
    starts: list[Start]
    start_of: np.ndarray
    max_steps: int | None
    """None for the env's own limit."""
    recorders: Mapping[str, Recorder]
    fresh: bool
    """Whether to play from `reset`, on instances of the env that no other kind of job has used."""
    deadline: float = math.inf
    """By `clock.now`. The jobs that haven't ended by then have NaN for their steps."""
    cutoff: Cutoff | None = None
    scaling: np.ndarray | None = None
    """Rows of each input's offset and scale, in place of the interface's."""
    held_out: bool = False
    """Whether to play a table's held-out rows, if it has any."""
    lineage: Lineage | None = None
    """Only for a score function, which may want to save the network that it is given."""


class Outcome(NamedTuple):
    """With one entry a job."""

    numbers: Numbers
    records: Records


class Backend(Protocol):
    route: str

    @property
    def progress(self) -> float:
        """The share of the current jobs that is done. Another thread reads it."""

    def run(self, jobs: Jobs) -> Outcome: ...

    def close(self) -> None: ...


_NUMBERS = (int, float, np.integer, np.floating, np.bool_)


def info_numbers(info: Mapping[str, Any]) -> dict[str, float]:
    return {
        name: float(value)
        for name, value in info.items()
        if isinstance(name, str) and isinstance(value, _NUMBERS)
    }


def as_columns(results: list[dict[str, float]]) -> Numbers:
    names = sorted({"return", "steps"}.union(*results))
    return {name: np.array([result.get(name, np.nan) for result in results], np.float64) for name in names}


def joined(parts: list[Numbers], axis: int = 0) -> Numbers:
    """Several sets of numbers as one."""
    if len(parts) == 1:
        return parts[0]

    def column(part: Numbers, name: str) -> np.ndarray:
        return part[name] if name in part else np.full_like(part["steps"], np.nan)

    names = sorted({name for part in parts for name in part})
    return {name: np.concatenate([column(part, name) for part in parts], axis) for name in names}


def each(
    arrays: Mapping[str, np.ndarray], change: Callable[[np.ndarray], np.ndarray]
) -> dict[str, np.ndarray]:
    return {name: change(values) for name, values in arrays.items()}


def rows(arrays: Mapping[str, np.ndarray], indices: Any) -> dict[str, np.ndarray]:
    return {name: values[indices] for name, values in arrays.items()}
