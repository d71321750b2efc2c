import numpy as np

import neatgym

_FULL_STEPS = 1000
_CALM_STEPS = 100
_LEAST_WOBBLE = 1e-300


class Gruau(neatgym.Fitness):
    """Balance for 1,000 steps, and be still in the last 100: it reads the double pole's `wobble`."""

    def score(self, episodes: neatgym.Episodes) -> np.ndarray:
        steps = episodes["steps"]
        calm = np.where(steps < _CALM_STEPS, 0, 0.75 / np.maximum(episodes["wobble"], _LEAST_WOBBLE))
        return (0.1 * steps / _FULL_STEPS + 0.9 * calm).mean(axis=1)
