"""A compiled model of the game behind Gymnasium's interface."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from gymnasium import spaces

from neatgym_envs.compiled import SEEDS, Compiled, CompiledEnv, Record
from neatgym_envs.mspacman import model, rules
from neatgym_envs.mspacman.drawing import METADATA, checked_flag, draw_model, with_features
from neatgym_envs.mspacman.features import feature_space
from neatgym_envs.mspacman.mazes import maze_tables
from neatgym_envs.mspacman.moves import checked_action, play_opening
from neatgym_envs.mspacman.state import GAME, INFO


class MsPacmanSim(CompiledEnv):
    """A model of `neatgym/MsPacman-v0`, with the same spaces, reward, `info`, start and end.

    Args:
        features: "ten", "wide" for seven more, or "deep" for twenty more than that.
        draw_features: whether `render` draws each direction's features over the game.
    """

    metadata = METADATA
    info_indices: ClassVar[Mapping[str, int]] = {name: index for index, name in enumerate(INFO)}

    def __init__(
        self, features: str = "ten", draw_features: bool = False, render_mode: str | None = None
    ) -> None:
        self.observation_space = feature_space(features)
        self.action_space = spaces.Discrete(4)
        self._draw_features = checked_flag(draw_features)
        tables = maze_tables().view(np.float64)
        super().__init__(model.step, tables, GAME.itemsize // 8, render_mode, mask_size=4)

    @property
    def game(self) -> Record:
        """The state by field name, as a view."""
        return self.state.view(GAME)[0]

    @property
    def scene(self) -> Record:
        """What the last observation was computed from, as a view."""
        return self.game["scene"]

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        super().reset(seed=seed)
        while not self._open_game():
            pass
        game = self.game
        game["unpaid"], game["pill_score"], game["score"] = game["pill_score"], 0, 0
        return self._observation.copy(), self._info()

    def step(self, action: Any) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        return super().step(checked_action(action))

    def compiled(self) -> Compiled:
        """`step` only adds a check of the action, so the compiled step still stands for it."""
        return super().compiled()

    def render(self) -> Any:
        if self.render_mode is None:
            return None
        screen = draw_model(self.game)
        return with_features(screen, self.game["scene"], self._observation) if self._draw_features else screen

    def _open_game(self) -> bool:
        """Whether she survived the random moves."""
        self.state[:] = 0
        self.game["random"] = self.np_random.integers(SEEDS)
        super().step(0)
        play_opening(self.np_random, self._mask, super().step)
        return bool(self.game["lives"] == rules.LIVES)

    def _out_of_time(self) -> bool:
        return bool(self.game["lives"] > 0)
