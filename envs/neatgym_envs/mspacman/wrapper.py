"""The real game, with one step for each decision and a row of features for each direction."""

from typing import Any, ClassVar

import gymnasium
import numpy as np
from ale_py import Action, ALEInterface, ALEState, LoggerMode
from ale_py.env import AtariEnv

from neatgym_envs.mspacman import ram as address
from neatgym_envs.mspacman import rules
from neatgym_envs.mspacman.console import Console
from neatgym_envs.mspacman.drawing import METADATA, checked_flag, with_features
from neatgym_envs.mspacman.features import SCENE, feature_space
from neatgym_envs.mspacman.mazes import maze_tables
from neatgym_envs.mspacman.moves import MAX_FRAMES, checked_action, play_opening
from neatgym_envs.wrapping import refuse_bypassed_wrappers


class MsPacmanFeatures(gymnasium.Wrapper[np.ndarray, Any, Any, Any], gymnasium.utils.RecordConstructorArgs):
    """Turns ale-py's Ms. Pac-Man into a choice among four directions, once a cell.

    The observation has a row for each of up, right, left and down, and the reward is the game's score. An
    episode is a whole game that opens with eight random moves, whose points the first step pays. `info` has
    `score`, `pill_score`, `ghost_score`, `fruit_score`, `level`, `lives` and `action_mask`.

    The wrapper plays the emulator itself, frame by frame. The wrapped environment's sticky actions and frame
    limit apply; its frame skip and its observations do not. Put any other wrapper outside this one.

    Args:
        env: ale-py's Ms. Pac-Man, such as `gymnasium.make("ALE/MsPacman-v5")`.
        features: "ten", "wide" for seven more, or "deep" for twenty more than that.
        draw_features: whether `render` draws each direction's features over the game.
    """

    def __init__(
        self, env: gymnasium.Env[Any, Any], features: str = "ten", draw_features: bool = False
    ) -> None:
        gymnasium.utils.RecordConstructorArgs.__init__(self, features=features, draw_features=draw_features)
        gymnasium.Wrapper.__init__(self, env)
        atari = env.unwrapped
        if not isinstance(atari, AtariEnv) or atari._game != "ms_pacman":
            raise ValueError(f"MsPacmanFeatures wraps ale-py's Ms. Pac-Man, not {env}")
        refuse_bypassed_wrappers(self)
        self.observation_space = space = feature_space(features)
        self.action_space = gymnasium.spaces.Discrete(4)
        self._draw_features = checked_flag(draw_features)
        self._ale = atari.ale
        self._after_tune = _skip_tune(self._ale)
        self._console = Console(self._ale)
        self._tables = maze_tables().view(np.uint8)
        self._scene = np.zeros(1, SCENE)
        self._observation = np.zeros(space.shape, np.float32)
        self._mask = np.zeros(4, np.int8)
        self._paid = 0

    @property
    def scene(self) -> np.void:
        """What the last observation was computed from, as a view."""
        return self._scene[0]

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        self.env.reset(seed=seed, options=options)
        while not self._open_game():
            pass
        self._paid = 0
        return self._observation.copy(), self._info() | {"score": 0, "pill_score": 0}

    def step(self, action: Any) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        self._move(checked_action(action))
        score = self._console.tally.score
        reward, self._paid = score - self._paid, score
        terminated = self._ale.game_over(with_truncation=False)
        return self._observation.copy(), float(reward), terminated, self._ale.game_truncated(), self._info()

    def render(self) -> Any:
        screen = self.env.render()
        if self._draw_features and isinstance(screen, np.ndarray):
            return with_features(screen, self._scene[0], self._observation)
        return screen

    def _open_game(self) -> bool:
        """Whether she survived the random moves."""
        self._ale.restoreState(self._after_tune)
        self._console = Console(self._ale)
        lives = self._ale.lives()
        self._observe()
        play_opening(self.np_random, self._mask, self._move)
        return self._ale.lives() == lives

    def _move(self, action: int) -> None:
        self._console.move(action)
        self._observe()

    def _observe(self) -> None:
        console = self._console
        self._scene["cell"], self._scene["heading"] = console.cell, console.heading
        self._scene["power_frames"] = rules.edible_frames(console.tally.level, self._ale.lives())
        ram = np.frombuffer(self._console.ram, np.uint8)
        address.observe_ram(
            self._tables, ram, self._scene.view(np.uint8), self._observation.ravel(), self._mask
        )

    def _info(self) -> dict[str, Any]:
        tally = self._console.tally
        lives = 0 if self._ale.game_over(with_truncation=False) else self._ale.lives()
        return {"score": tally.score, **vars(tally), "lives": lives, "action_mask": self._mask.copy()}


def _skip_tune(ale: ALEInterface) -> ALEState:
    """Play most of the opening tune once, and keep the state, without the sticky actions' generator."""
    ale.reset_game()
    if ale.getRAM()[address.LAST_GHOST] != 3:
        raise ValueError("MsPacmanFeatures needs the game with four ghosts, which is ALE's default mode")
    while ale.getRAM()[address.PHASE] < address.ABOUT_TO_START and not ale.game_over():
        ale.act(Action.NOOP)
    return ale.cloneState()


class _QuickSeedAtari(AtariEnv):
    """The stock environment, but seeding it does not load the ROM again."""

    metadata: ClassVar[dict[str, Any]] = METADATA  # type: ignore[misc]
    _loaded: ALEState | None = None

    def load_game(self) -> None:
        # ALE seeds its sticky actions only when it loads a ROM. Here they come from one fixed sequence,
        # and the seed picks where in that sequence the game starts.
        if self._loaded is None:
            self.ale.setInt("random_seed", 0)
            super().load_game()
            self._loaded = self.ale.cloneState(include_rng=True)
        self.ale.restoreState(self._loaded)
        for _ in range(self.np_random.integers(128)):
            self.ale.act(Action.NOOP)


def make_mspacman(
    features: str = "ten", draw_features: bool = False, render_mode: str | None = None
) -> MsPacmanFeatures:
    """`neatgym/MsPacman-v0`: the game with ALE v5's sticky actions and frame limit."""
    if render_mode not in (None, "rgb_array"):
        raise ValueError(f"render_mode must be None or 'rgb_array', not {render_mode!r}")
    # The stock environment does this too, but only after the emulator has printed its banner.
    ALEInterface.setLoggerMode(LoggerMode.Error)
    atari = _QuickSeedAtari(
        "ms_pacman",
        obs_type="ram",
        frameskip=1,
        repeat_action_probability=0.25,
        max_num_frames_per_episode=MAX_FRAMES,
        render_mode="rgb_array" if render_mode else None,
    )
    return MsPacmanFeatures(atari, features, draw_features)


# Gymnasium reads the entry point's render modes to decide whether to add "human" itself.
make_mspacman.metadata = METADATA  # type: ignore[attr-defined]
