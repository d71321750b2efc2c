import numpy as np

import neatgym


class Reward(neatgym.Fitness):
    """The mean return, times `scale`."""

    scale: neatgym.Positive = 1.0

    def score(self, episodes: neatgym.Episodes) -> np.ndarray:
        return self.scale * episodes["return"].mean(axis=1)
