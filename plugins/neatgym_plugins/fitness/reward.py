"""The return, shaped if need be."""

from typing import Annotated

import numpy as np
from pydantic import Field

import neatgym


class Reward(neatgym.Fitness):
    """The mean return, times `scale`. `bonus` adds so many times each number that it names."""

    scale: neatgym.Positive = 1.0
    bonus: dict[str, float] = Field(default_factory=dict)
    bonus_generations: Annotated[int, Field(ge=1)] | None = None
    """After so many, the bonus ends."""

    def score(self, episodes: neatgym.Episodes) -> np.ndarray:
        ended = self.bonus_generations is not None and episodes.generation >= self.bonus_generations
        bonuses = [] if ended else [factor * episodes[name] for name, factor in self.bonus.items()]
        return self.scale * sum(bonuses, episodes["return"]).mean(axis=1)
