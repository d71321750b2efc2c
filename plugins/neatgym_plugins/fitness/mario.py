import numpy as np

import neatgym

_TERMS = ("distance", "speed", "coins", "enemies", "goal_height")


class Mario(neatgym.Fitness):
    """A weighted sum of distance, speed, coins, enemies eliminated and the height at the goal.

    `goal` is a bonus for reaching it, so that a winner is never outscored by a loser with more coins.
    """

    distance: float = 1.0
    speed: float = 0.2
    coins: float = 5.0
    enemies: float = 5.0
    goal_height: float = 1.0
    goal: float = 10_000.0

    def score(self, episodes: neatgym.Episodes) -> np.ndarray:
        terms = sum(getattr(self, name) * episodes[name] for name in _TERMS)
        return (terms + self.goal * episodes["flag_get"]).mean(axis=1)
