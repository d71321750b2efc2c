"""Several stages of the real game as one environment."""

from collections.abc import Callable, Sequence
from typing import Any

import gymnasium
import numpy as np
from gymnasium.spaces import MultiBinary
from numpy.typing import ArrayLike

from neatgym_envs.mario.pad import BUTTON_COUNT
from neatgym_envs.mario.wrapper import MarioTiles


class MarioTour(gymnasium.Env[np.ndarray, np.ndarray]):
    """Each episode is on a stage that its seed draws. A stage's emulator is made when it is first needed."""

    def __init__(self, stages: Sequence[tuple[int, int]], make: Callable[[int, int], MarioTiles]) -> None:
        self._stages, self._make = stages, make
        self._current = first = make(*stages[0])
        self._made = {stages[0]: first}
        self._links: ArrayLike = ()
        self.observation_space, self.action_space = first.observation_space, MultiBinary(BUTTON_COUNT)
        self.metadata, self.render_mode = first.metadata, first.render_mode

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        super().reset(seed=seed)
        stage = self._stages[int(self.np_random.integers(len(self._stages)))]
        if stage not in self._made:
            self._made[stage] = self._make(*stage)
        self._current = self._made[stage]
        self._current.show_network(self._links)
        return self._current.reset(seed=seed, options=options)

    def step(self, action: np.ndarray) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        return self._current.step(action)

    def render(self) -> Any:
        return self._current.render()

    def show_network(self, links: ArrayLike) -> None:
        self._current.show_network(links)
        self._links = links

    def close(self) -> None:
        for env in self._made.values():
            env.close()
