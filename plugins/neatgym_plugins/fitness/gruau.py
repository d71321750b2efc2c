import numpy as np

import neatgym

_FULL_STEPS = 1000
_CALM_STEPS = 100
_LEAST_WOBBLE = 1e-300


class Gruau(neatgym.Fitness):
    """Gruau's fitness for the double pole, which rewards balancing without wobbling.

    It is 0.1 × steps / 1,000 + 0.9 × 0.75 / `info["wobble"]`. The second term is 0 below 100 steps.
    """

    def score(self, episodes: neatgym.Episodes) -> np.ndarray:
        steps = episodes["steps"]
        calm = np.where(steps < _CALM_STEPS, 0, 0.75 / np.maximum(episodes["wobble"], _LEAST_WOBBLE))
        return (0.1 * steps / _FULL_STEPS + 0.9 * calm).mean(axis=1)
