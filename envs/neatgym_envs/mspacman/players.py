"""Written players to measure evolved ones against. Each works in the real game and in the model."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any

import gymnasium
import numpy as np

from neatgym_envs.compiled import SEEDS
from neatgym_envs.mspacman import rules
from neatgym_envs.mspacman.ants import COLONY, Instincts, send_ants
from neatgym_envs.mspacman.features import GHOST_DISTANCES, GHOST_STATES, PILL, POWER_PILL
from neatgym_envs.mspacman.mazes import DOWN, maze_tables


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


class AntPlayer(Player):
    """Follows the strongest trail of an ant colony: the explorers' if a ghost is near, else the collectors'.

    Args:
        env: the game that it plays, real or model. It reads the maze, the pills and the ghosts there.
        seed: for the ants' choices.
        ants: how many set out along each open direction, at each decision.
        instincts: the colony's numbers, by default the evolved ones.
    """

    def __init__(
        self,
        env: gymnasium.Env[Any, Any],
        seed: int | None = None,
        ants: int = 8,
        instincts: Instincts | None = None,
    ) -> None:
        if not (isinstance(env, gymnasium.Env) and env.has_wrapper_attr("scene")):
            raise ValueError(f"AntPlayer needs neatgym/MsPacman-v0 or neatgym/MsPacmanSim-v0, not {env!r}")
        if not isinstance(ants, int | np.integer) or ants < 1:
            raise ValueError(f"ants must be a whole number from 1, not {ants!r}")
        self._instincts = Instincts(*map(float, instincts or Instincts()))
        for name, value in self._instincts._asdict().items():
            if not 0 < value <= 1e6:
                raise ValueError(f"the instinct {name} must be above 0 and at most a million, not {value}")
        self._env, self._ants = env, int(ants)
        self._colony = np.zeros(1, COLONY)[0]
        self._colony["random"] = np.random.default_rng(seed).integers(SEEDS)
        self.reset()

    def reset(self) -> None:
        self._colony["pheromone"] = 0
        self._trails = np.zeros(4)
        self._back: int | None = None

    def act(self, observation: np.ndarray, info: Mapping[str, Any]) -> int:
        scene = self._env.get_wrapper_attr("scene")
        maze = maze_tables()[scene["maze"]]
        power_frames = rules.edible_frames(int(info["level"]), int(info["lives"]))
        caste = send_ants(maze, scene, self._colony, self._instincts, self._ants, power_frames)
        self._trails[:] = self._colony["pheromone"][caste, scene["cell"]]
        if self._back is not None:
            self._trails[self._back] /= 1 + self._instincts.steadiness
        action = super().act(observation, info)
        self._back = DOWN - action
        return action

    def scores(self, observation: np.ndarray) -> np.ndarray:
        """The trails that the ants of this decision laid."""
        return self._trails
