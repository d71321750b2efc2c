"""Lehman and Stanley's novelty search."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from pydantic import Field

import neatgym

_MOST_PEERS = 1000
"""A larger generation is represented by so many, so that the cost grows as it does and not as its square."""
_ROWS_AT_ONCE = 256


class Novelty(neatgym.Fitness):
    """Novelty search: a genome scores by behaving unlike the others. The champion is chosen by its return.

    A behaviour is a point: some numbers from the last `info`, each a mean over the episodes. The score is the
    mean distance to the nearest behaviours in the generation and in an archive of earlier ones, with each
    number scaled to its range.
    """

    # A race by return would drop the novel, and novelty doesn't rise, so `species` would restart for ever.
    defaults: ClassVar[Mapping[str, Any]] = {"selection": {"name": "species", "patience": 0}, "racing": False}

    behaviour: list[str] = Field([], max_length=1000)
    """The names of those numbers. One that a later episode lacks counts as 0.

    If empty, they are all in the first generation's `info`, or `return` and `steps` if that has none.
    """
    neighbours: ClassVar[int] = 15
    """How many of the nearest count. An even sample of up to 1,000 stands for a larger generation."""
    added: ClassVar[int] = 2
    """This many of each generation's most novel behaviours join the archive."""
    archive: ClassVar[int] = 1000
    """The size of the archive, beyond which the oldest leave."""

    def behaviours(self, episodes: neatgym.Episodes) -> np.ndarray:
        """(genomes, any number). Override this for a behaviour that isn't a list of names."""
        if "names" not in self.state:
            infos = [name for name in episodes if name not in ("return", "steps")]
            self.state["names"] = np.array(self.behaviour or infos or [*episodes])
            # Reading a name that no episode has is an error, which lists those that exist.
            episodes = neatgym.Episodes({name: episodes[name] for name in [*self.behaviour, *episodes]})
        # An info may lack a number in some episodes, or in a whole generation.
        nothing = np.zeros_like(episodes["steps"])
        columns = (episodes.get(name, nothing) for name in self.state["names"].tolist())
        return np.column_stack([np.nan_to_num(column).mean(axis=1) for column in columns])

    def score(self, episodes: neatgym.Episodes) -> np.ndarray:
        points = np.asarray(self.behaviours(episodes), np.float64).reshape(len(episodes["steps"]), -1)
        archive = self.state.get("archive", points[:0])
        if archive.shape[1:] != points.shape[1:]:
            raise neatgym.NeatgymError(
                f"a behaviour had {archive.shape[-1]} numbers, and now has {points.shape[1]}"
            )
        novelty = sparseness(points, archive, self.neighbours)
        newcomers = points[(-novelty).argsort(kind="stable")[: self.added]]
        self.state["archive"] = np.vstack([archive, newcomers])[-self.archive :]
        return novelty

    def load(self, saved: Mapping[str, Any]) -> None:
        super().load(saved)
        if "archive" in saved:
            archive = neatgym.saved_array(saved, "archive", np.float64, None, None)
            neatgym.require(np.isfinite(archive).all(), "its archive of behaviours isn't finite")
        if "names" in saved:
            neatgym.saved_array(saved, "names", str, None)

    def merit(self, episodes: neatgym.Episodes) -> np.ndarray:
        return episodes["return"].mean(axis=1)


def sparseness(points: np.ndarray, archive: np.ndarray, neighbours: int) -> np.ndarray:
    """The mean distance from each point to its nearest others, with each axis scaled to its range."""
    stride = -(-len(points) // _MOST_PEERS)
    spans = np.ptp(np.vstack([points, archive]), axis=0)
    scale = 1 / np.where(spans > 0, spans, 1)
    points, others = points * scale, np.vstack([points[::stride], archive]) * scale
    count, means = min(neighbours, len(others) - 1), np.empty(len(points))
    for first in range(0, len(points), _ROWS_AT_ONCE):
        rows = np.arange(first, min(first + _ROWS_AT_ONCE, len(points)))
        squares = np.zeros((len(rows), len(others)))
        for mine, theirs in zip(points[rows].T, others.T, strict=True):
            squares += (mine[:, None] - theirs) ** 2
        peers = rows[rows % stride == 0]
        squares[peers - first, peers // stride] = np.inf
        nearest = np.partition(squares, count - 1, axis=1)[:, :count]
        # Sorted, since a partition's order, and so the sum's rounding, varies with the processor.
        means[rows] = np.sqrt(np.sort(nearest, axis=1)).mean(axis=1)
    return means
