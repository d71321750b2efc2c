"""The return, shaped if need be."""

import math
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
        ended = episodes.generation >= (self.bonus_generations or math.inf)
        bonuses = [] if ended else [factor * episodes[name] for name, factor in self.bonus.items()]
        return self.scale * sum(bonuses, episodes["return"]).mean(axis=1)
