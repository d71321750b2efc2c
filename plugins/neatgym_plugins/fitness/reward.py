import numpy as np
from pydantic import Field

import neatgym


class Reward(neatgym.Fitness):
    """The mean return, times `scale`. `bonus` adds so many times each number that it names."""

    scale: neatgym.Positive = 1.0
    bonus: dict[str, float] = Field(default_factory=dict)

    def score(self, episodes: neatgym.Episodes) -> np.ndarray:
        earned = sum((factor * episodes[name] for name, factor in self.bonus.items()), episodes["return"])
        return self.scale * earned.mean(axis=1)
