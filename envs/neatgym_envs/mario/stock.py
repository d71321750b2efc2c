"""The stock environment, held to Gymnasium's rules. Only this module needs the extra `mario`."""

from typing import Any

import numpy as np
from gym_super_mario_bros import SuperMarioBrosEnv


class StockMario(SuperMarioBrosEnv):
    """The stock game, except that its pictures are copies and that it may be closed twice."""

    metadata = {**SuperMarioBrosEnv.metadata, "render_modes": ["rgb_array"]}  # noqa: RUF012
    seed = None  # Gymnasium seeds through reset, and its checker objects to nes-py's old method

    def reset(self, *, seed: int | None = None, options: dict | None = None) -> tuple[np.ndarray, dict]:
        _, info = super().reset(seed=seed, options=options)
        return self.observation("rgb_array_contiguous"), info

    def step(self, action: int) -> tuple[Any, ...]:
        _, *outcome = super().step(action)
        return self.observation("rgb_array_contiguous"), *outcome

    def close(self) -> None:
        if self._env is not None:
            super().close()
