"""The model behind Gymnasium's interface."""

from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any, ClassVar

import numpy as np
from gymnasium.spaces import MultiBinary

from neatgym_envs.compiled import SEEDS, Compiled, CompiledEnv, Record
from neatgym_envs.mario import keywords, pad
from neatgym_envs.mario.game import FRAMES_PER_SECOND
from neatgym_envs.mario.senses import space_of
from neatgym_envs.mario_sim import model
from neatgym_envs.mario_sim.layout import Layout
from neatgym_envs.mario_sim.making import make_layout
from neatgym_envs.mario_sim.reading import check_readable, read_layout
from neatgym_envs.mario_sim.state import GAME, INFO


class MarioSim(CompiledEnv):
    """A model of `neatgym/Mario-v0`, with the same spaces, reward and end, and the same totals in `info`.

    Each episode is on a stage that its seed makes up, unless real ones are named.

    Args:
        world, stage: A real stage to play in every episode. Its layout is read from the emulator.
        stages: Real stages, such as ["1-1", "3-2"], to mix with the made-up ones.
        made_up: The share of the episodes that is left to made-up stages beside `stages`.
        difficulty: Of made-up stages, from 0, with narrow pits and no enemy, to 1.
        senses, frame_skip, rejump, patience: As for `Mario-v0`.
    """

    metadata = keywords.METADATA
    info_indices: ClassVar[Mapping[str, int]] = {name: index for index, name in enumerate(INFO)}

    def __init__(
        self,
        world: int | None = None,
        stage: int | None = None,
        stages: Sequence[str] | None = None,
        made_up: float = 0.75,
        difficulty: float = 0.8,
        senses: str = "tiles",
        frame_skip: int = keywords.DEFAULT_FRAME_SKIP,
        rejump: bool = True,
        patience: float | None = keywords.DEFAULT_PATIENCE,
        render_mode: str | None = None,
    ) -> None:
        keywords.check_rules(frame_skip, patience, rejump=rejump)
        for name, value in (("made_up", made_up), ("difficulty", difficulty)):
            if isinstance(value, bool) or not isinstance(value, Real) or not 0 <= float(value) <= 1:
                raise ValueError(f"{name} must be a number from 0 to 1, not {value!r}")
        self.observation_space, self.action_space = space_of(senses), MultiBinary(pad.BUTTON_COUNT)
        self.metadata = {**self.metadata, "render_fps": FRAMES_PER_SECOND / frame_skip}
        named = keywords.named_stages(world, stage, stages)
        for one in named:
            check_readable(*one)
        constants = np.array([frame_skip, rejump, keywords.patience_frames(patience)], float)
        super().__init__(model.step, constants, GAME.itemsize // 8, render_mode)
        self._real = [read_layout(*one) for one in named]
        self._made_up = 0.0 if world or stage else made_up if named else 1.0
        self._difficulty = difficulty

    @property
    def game(self) -> Record:
        """The state by field name, as a view."""
        return self.state.view(GAME)[0]

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        """`options={"layout": layout}` plays a `Layout` of the caller's own."""
        super().reset(seed=seed)
        self.state[:] = 0
        ((options or {}).get("layout") or self._draw_layout()).set_up(self.game)
        self.game["random"] = self.np_random.integers(SEEDS)
        model.show(self.game, 1, self._observation.ravel())
        return self._observation.copy(), self._info()

    def step(self, action: Any) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        return super().step(pad.checked(action))

    def compiled(self) -> Compiled:
        """`step` only adds a check of the action, so the compiled step still stands for it."""
        return super().compiled()

    def render(self) -> Any:
        if self.render_mode is None:
            return None
        from neatgym_envs.mario_sim.drawing import draw_model  # only pictures need Pillow

        return draw_model(self.game)

    def _draw_layout(self) -> Layout:
        if self.np_random.random() < self._made_up:
            return make_layout(int(self.np_random.integers(SEEDS)), self._difficulty)
        return self._real[self.np_random.integers(len(self._real))]

    def _out_of_time(self) -> bool:
        return not (self.game["flag_get"] or self.game["death"])
