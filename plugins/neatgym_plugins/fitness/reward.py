import numpy as np

import neatgym


class Reward(neatgym.Fitness):
    """The mean return, times `scale`. `bonus` adds so many times each number that it names."""

    scale: neatgym.Positive = 1.0
    bonus: dict[str, float] = {}

    def score(self, episodes: neatgym.Episodes) -> np.ndarray:
        earned = sum((factor * episodes[name] for name, factor in self.bonus.items()), episodes["return"])
        return self.scale * earned.mean(axis=1)
