"""A run's history: one row for each generation."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from neatgym.core.settings import MAX_EPISODES
from neatgym.core.state import require


class Generation(NamedTuple):
    """One row of the history. It holds no clock time, so a seed always gives the same rows."""

    generation: int
    """Its number, from 0."""
    best: float
    """The highest fitness in this generation, on its training seeds."""
    mean: float
    """The mean fitness in this generation."""
    champion: float
    """The champion's fitness so far: on the validation seeds, unless the task is deterministic."""
    species: int
    """The number of species."""
    population: int
    """The number of genomes that were scored."""
    nodes: float
    """The mean number of hidden nodes in a genome."""
    links: float
    """The mean number of enabled links in a genome."""
    evaluations: int
    """The genomes scored in the run so far."""
    steps: int
    """The environment steps played in the run so far."""
    episodes: int
    """The most episodes that a genome played in this generation."""
    cut: float = 0.0
    """The share of the episodes that were cut short to save steps.

    Above 0, `best` and `mean` count only what was played. `champion` always counts whole episodes.
    """


_ROW = np.dtype(list(Generation.__annotations__.items()))


def packed(history: Sequence[Generation]) -> np.ndarray:
    return np.array(history, _ROW)


def unpacked(saved: np.ndarray) -> list[Generation]:
    """Raises `ValueError` if it isn't a history. Format 1 had no column `cut`."""
    if saved.dtype.names == Generation._fields[:-1]:
        saved = np.array([(*row, 0.0) for row in saved.tolist()], _ROW)
    require(saved.dtype == _ROW and saved.ndim == 1, "its history has other columns")
    require((saved["generation"] == np.arange(len(saved))).all(), "its generations are out of order")
    require(all(np.isfinite(saved[name]).all() for name in Generation._fields), "its history isn't finite")
    require(
        (saved["steps"] >= 0).all() and (saved["evaluations"] >= 0).all(), "its history has a negative count"
    )
    counts = saved["episodes"]
    require(
        ((counts >= 1) & (counts <= MAX_EPISODES)).all(), "its history has an impossible count of episodes"
    )
    return [Generation(*row) for row in saved.tolist()]
