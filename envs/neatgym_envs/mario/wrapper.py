"""The Gymnasium wrapper that turns the stock game into tiles, eight buttons and one life on one stage."""

from dataclasses import dataclass
from typing import Any, ClassVar

import gymnasium
import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.spaces import MultiBinary
from gymnasium.utils import RecordConstructorArgs
from numpy.typing import ArrayLike

from neatgym_envs.mario import game, keywords, objects, pad, sensors
from neatgym_envs.mario.console import Console, ConsoleState
from neatgym_envs.mario.keywords import DEFAULT_FRAME_SKIP, DEFAULT_PATIENCE
from neatgym_envs.mario.senses import space_of
from neatgym_envs.mario.tally import Tally
from neatgym_envs.wrapping import refuse_bypassed_wrappers


@dataclass(frozen=True, slots=True)
class MarioSnapshot:
    """A moment of an episode. It can be restored any number of times, in the process that took it."""

    # nes-py's state is opaque: a screen of four bytes a pixel, and some 8 kB of memories and registers.
    nbytes: ClassVar[int] = 240 * 256 * 4 + 8192

    stage: tuple[int, int]
    console: ConsoleState
    tally: Tally
    buttons: int
    running: bool
    velocities: sensors.Velocities


class MarioTiles(gymnasium.Wrapper[np.ndarray, np.ndarray, np.ndarray, int], RecordConstructorArgs):
    """Tile sensors for gym-super-mario-bros.

    Observation: 13 × 13 tiles with Mario at [6, 6]; solid is 1, empty 0 and an enemy −1. See `senses`.
    Action: the buttons A, B, Select, Start, up, down, left and right. Select and Start do nothing.
    Reward: the pixels of new ground covered to the right.
    Start: always the same, whatever the seed.
    End: terminated at the flag or the axe, by a warp pipe, or once death is certain; truncated when Mario
    has got no further for `patience` seconds.
    Info: the stock keys, and the episode's `distance`, `height`, `speed`, `coins`, `enemies` and
    `goal_height`.

    Args:
        env: A stock Super Mario Bros. environment. Steps go straight to its emulator, so put any other
            wrapper outside this one.
        frame_skip: How many frames a step holds the buttons for.
        rejump: Let go of a held A for a moment when Mario stands or sinks in water, since the game wants a
            new press for each jump and stroke.
        patience: Seconds of game time that Mario may go without progress, or None for no limit.
        overlay: Render the sensors, the network and the buttons beside the game.
        senses: "tiles", "gauges" for rows of exact measures instead, or "both".
    """

    def __init__(
        self,
        env: gymnasium.Env,
        frame_skip: int = DEFAULT_FRAME_SKIP,
        rejump: bool = True,
        patience: float | None = DEFAULT_PATIENCE,
        overlay: bool = False,
        senses: str = "tiles",
    ) -> None:
        if getattr(env.unwrapped, "_game", None) != "smb1":
            raise TypeError(f"MarioTiles wraps gym-super-mario-bros's first Super Mario Bros., not {env}")
        keywords.check_rules(frame_skip, patience, rejump=rejump, overlay=overlay)
        RecordConstructorArgs.__init__(
            self, frame_skip=frame_skip, rejump=rejump, patience=patience, overlay=overlay, senses=senses
        )
        gymnasium.Wrapper.__init__(self, env)
        refuse_bypassed_wrappers(self)
        self.observation_space = space = space_of(senses)
        self._rows = space.shape[0]
        self.action_space = MultiBinary(len(pad.BUTTONS))
        self.metadata = {**env.metadata, "render_fps": game.FRAMES_PER_SECOND / frame_skip}
        self._frame_skip = int(frame_skip)
        self._rejump = rejump
        self._patience_frames = keywords.patience_frames(patience)
        self._overlay = overlay
        self._links = np.empty((0, 5))
        self._console = Console(env.unwrapped)
        self._begin_episode()
        self._running = False

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        _, info = self.env.reset(seed=seed, options=options)
        self._console.finish_reset()
        self._begin_episode()
        return self._sense(), info | self._terms()

    def step(self, action: np.ndarray) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        if not self._running:
            raise ResetNeeded("no episode is running: call reset() or restore() before step()")
        ram, tally = self._console.ram, self._tally
        distance_before = tally.distance
        self._buttons = pad.pad_byte(action)
        places = objects.places(ram)
        self._hold(self._buttons)
        self._velocities = objects.velocities(places, objects.places(ram), self._frame_skip)
        warped = game.world_and_stage(ram) != self._stage
        if not warped and game.is_travelling(ram):
            self._console.skip_journey()
            tally.arrive(ram)
        tally.update(ram, self._frame_skip)

        won = game.is_at_goal(ram)
        died = not won and game.is_doomed(ram)
        terminated = won or died or warped
        truncated = not terminated and tally.idle_frames >= self._patience_frames
        self._running = not (terminated or truncated)

        info = self._console.stock_info()
        info.update(self._terms(), flag_get=won, clear=won, death=died, is_dying=died)
        return self._sense(), float(tally.distance - distance_before), terminated, truncated, info

    def render(self) -> Any:
        screen: Any = self.env.render()
        if not isinstance(screen, np.ndarray):
            return screen
        if not self._overlay:
            return screen.copy()
        from neatgym_envs.mario.overlay import draw_overlay  # only pictures need Pillow

        return draw_overlay(screen, self._sense(), self._buttons, self._links)

    def show_network(self, links: ArrayLike) -> None:
        """Have the overlay draw these links: rows of x0, y0, x1, y1 and weight.

        Cell [row, column] lies at x = linspace(-1, 1, 13)[column], y = linspace(-1, 0, rows)[row], and
        button i at x = linspace(-1, 1, 8)[i], y = 1.
        """
        rows = np.array(links, dtype=float)
        if rows.size and (rows.shape[1:] != (5,) or not np.isfinite(rows).all()):
            raise ValueError(f"links must be finite rows of x0, y0, x1, y1, weight; got shape {rows.shape}")
        self._links = rows.reshape(-1, 5)

    def snapshot(self) -> MarioSnapshot:
        """Save this moment for `restore`."""
        return MarioSnapshot(
            self._stage,
            self._console.save(),
            self._tally.copy(),
            self._buttons,
            self._running,
            self._velocities,
        )

    def restore(self, snapshot: MarioSnapshot) -> None:
        """Go on from a snapshot of this env, or of any other in this process with the same keywords."""
        if not isinstance(snapshot, MarioSnapshot):
            raise TypeError(f"restore() takes the result of snapshot(), not a {type(snapshot).__name__}")
        if snapshot.stage != self._stage:
            raise ValueError(f"the snapshot is of world and stage {snapshot.stage}, not {self._stage}")
        self._console.load(snapshot.console)
        self._tally = snapshot.tally.copy()
        self._buttons = snapshot.buttons
        self._running = snapshot.running
        self._velocities = snapshot.velocities

    def canonical_action(self, action: ArrayLike) -> int:
        """A number below 256 that is equal for actions with the same effect in every state."""
        return pad.pad_byte(action)

    def _begin_episode(self) -> None:
        self._stage = game.world_and_stage(self._console.ram)
        self._tally = Tally.start(self._console.ram)
        self._buttons = 0
        self._running = True
        self._velocities = {}

    def _sense(self) -> np.ndarray:
        return sensors.sense(self._console.ram, self._rows, self._velocities)

    def _hold(self, buttons: int) -> None:
        ram, play_frame = self._console.ram, self._console.play_frame
        may_release = self._rejump and buttons & pad.A
        for _ in range(self._frame_skip):
            play_frame(buttons ^ pad.A if may_release and game.needs_new_press(ram) else buttons)

    def _terms(self) -> dict[str, Any]:
        tally = self._tally
        return {
            "distance": tally.distance,
            "height": tally.height,
            "speed": tally.speed,
            "coins": tally.coins,
            "enemies": tally.enemies,
            "goal_height": game.goal_height(self._console.ram),
        }
