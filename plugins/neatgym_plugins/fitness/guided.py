"""The return, with help for the search on the way to it."""

import logging
from collections.abc import Mapping, Sequence
from typing import Annotated

import numpy as np
from pydantic import Field

import neatgym
from neatgym_plugins.fitness.novelty import sparseness

_RECORD, _PENALTY = "mean observation", "last penalty"
_NEIGHBOURS = 10
_REMEMBERED, _REMEMBERED_A_GENERATION = 200, 2
_MOST_AXES = 32
_LEAST_SHARE = 0.05
_TIE_BREAK = 1e-9
"""Far below any real difference, so that a later generation's returns still count as progress."""


class Guided(neatgym.Fitness):
    """The search saves steps and is kept from standing still.

    The champion is still chosen by its plain return.
    """

    survival_bonus: float = 0.0
    """Taken off each step's reward, so that standing still earns little.

    An episode still counts with a twentieth of its return, or a quick fall would beat a slow one.
    """
    first_steps: Annotated[int, Field(ge=1)] | None = None
    """Episodes start this short, and grow by as much for each `growth` steps that the run has played."""
    growth: neatgym.Positive = 300_000
    patience: Annotated[int, Field(ge=1)] | None = None
    """An episode ends after so many steps in which its return has reached no new height."""
    forgiving: bool = False
    """A negative last reward doesn't count, so that trying and falling is no worse than standing still."""

    def check(self) -> None:
        if self.forgiving and self.setup.deterministic:
            raise neatgym.NeatgymError(
                "fitness.forgiving needs every genome's rewards, and a deterministic task plays elites once"
            )

    def cutoff(self, history: Sequence[neatgym.Generation]) -> neatgym.Cutoff | None:
        if not (self.first_steps or self.patience):
            return None
        grown = 1 + (history[-1].steps if history else 0) / self.growth
        return neatgym.Cutoff(self.first_steps and int(self.first_steps * grown), self.patience)

    def recorders(self) -> Mapping[str, neatgym.Recorder]:
        wanted = {
            _RECORD: (self.state.get("tied"), _mean_observation),
            _PENALTY: (self.forgiving, _last_penalty),
        }
        return {name: neatgym.Recorder(summary) for name, (needed, summary) in wanted.items() if needed}

    def score(self, episodes: neatgym.Episodes) -> np.ndarray:
        """While all genomes score the same, those come first that see what the others haven't."""
        returns = episodes["return"]
        if self.survival_bonus:
            returns = np.maximum(returns - self.survival_bonus * episodes["steps"], _LEAST_SHARE * returns)
        scores = returns.mean(axis=1)
        if _PENALTY in episodes.records:
            scores -= np.nanmean(episodes.records[_PENALTY].astype(float), axis=1)
        self.state["tied"] = bool(scores.min() == scores.max())
        if not (self.state["tied"] and _RECORD in episodes.records):
            return scores
        novelty = self._novelty(episodes.records[_RECORD])
        return scores + _TIE_BREAK * max(1, abs(scores[0])) * novelty

    def merit(self, episodes: neatgym.Episodes) -> np.ndarray:
        return episodes["return"].mean(axis=1)

    def _novelty(self, records: np.ndarray) -> np.ndarray:
        """An elite that wasn't played again has none."""
        played, novelty = np.flatnonzero([one is not None for one in records[:, 0]]), np.zeros(len(records))
        if len(played) < 2:
            return novelty
        points = np.vstack(records[played, 0])
        if points.shape[1] > _MOST_AXES:
            # A fixed random projection keeps distances, and the cost small.
            points = points @ np.random.default_rng(0).standard_normal((points.shape[1], _MOST_AXES))
        if "seen" not in self.state:
            logging.getLogger("neatgym").info(
                "All genomes score the same, so the search follows what is new to see."
            )
        seen = np.reshape(self.state.get("seen", []), (-1, points.shape[1]))
        novelty[played] = sparseness(points, seen, _NEIGHBOURS)
        newest = points[(-novelty[played]).argsort(kind="stable")[:_REMEMBERED_A_GENERATION]]
        self.state["seen"] = np.vstack([seen, newest])[-_REMEMBERED:]
        return novelty


def _last_penalty(trajectory: neatgym.Trajectory) -> float:
    return min(0.0, trajectory.rewards[-1])


def _mean_observation(trajectory: neatgym.Trajectory) -> np.ndarray:
    return trajectory.observations.mean(axis=0, dtype=np.float64)
