"""Written players to measure evolved ones against. Each works in the real game and in the model."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any

import numpy as np

from neatgym_envs.mspacman.features import GHOST_DISTANCES, GHOST_STATES, PILL, POWER_PILL
from neatgym_envs.mspacman.mazes import DOWN


class Player(ABC):
    """Scores each direction, and takes the best that is open."""

    def reset(self) -> None:  # noqa: B027 - most players remember nothing
        """Forget the last episode."""

    def act(self, observation: np.ndarray, info: Mapping[str, Any]) -> int:
        return int(np.where(info["action_mask"], self.scores(observation), -np.inf).argmax())

    @abstractmethod
    def scores(self, observation: np.ndarray) -> np.ndarray:
        """A number for each row; higher is better."""


class RandomPlayer(Player):
    """Takes any open direction, or with `reverse=False` any but the one that she came from."""

    def __init__(self, reverse: bool = True, seed: int | None = None) -> None:
        self._reverse = reverse
        self._random = np.random.default_rng(seed)
        self._back: int | None = None

    def reset(self) -> None:
        self._back = None

    def act(self, observation: np.ndarray, info: Mapping[str, Any]) -> int:
        action = super().act(observation, info)
        self._back = None if self._reverse else DOWN - action
        return action

    def scores(self, observation: np.ndarray) -> np.ndarray:
        return self._random.random(4) - (np.arange(4) == self._back)


class NearestPillPlayer(Player):
    """Heads for the nearest pill of either kind, and ignores the ghosts."""

    def scores(self, observation: np.ndarray) -> np.ndarray:
        return -np.minimum(observation[:, PILL], observation[:, POWER_PILL])


class RulePlayer(NearestPillPlayer):
    """Shuns dangerous ghosts within `caution` cells, chases edible ones within `reach`, and else eats."""

    def __init__(self, caution: float = 4, reach: float = 15) -> None:
        self._caution, self._reach = caution, reach

    def scores(self, observation: np.ndarray) -> np.ndarray:
        distance, edible = observation[:, GHOST_DISTANCES], observation[:, GHOST_STATES] > 0
        danger = (np.maximum(self._caution - distance, 0) ** 2 * ~edible).sum(axis=1)
        prey = (np.maximum(self._reach - distance, 0) * edible).max(axis=1)
        return super().scores(observation) + 3 * prey - 10 * danger
