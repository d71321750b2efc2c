"""The entry point of `neatgym/Mario-v0`."""

from numbers import Integral
from typing import Any

from gymnasium.error import DependencyNotInstalled

from neatgym_envs.mario.game import FRAMES_PER_SECOND
from neatgym_envs.mario.wrapper import DEFAULT_FRAME_SKIP, MarioTiles

_METADATA: dict[str, Any] = {
    "render_modes": ["rgb_array"],
    "render_fps": FRAMES_PER_SECOND / DEFAULT_FRAME_SKIP,
}


def make_mario(world: int = 1, stage: int = 1, render_mode: str | None = None, **keywords: Any) -> MarioTiles:
    """Make one stage of the game. The other keywords are those of `MarioTiles`."""
    for name, value, last in (("world", world, 8), ("stage", stage, 4)):
        if isinstance(value, bool) or not isinstance(value, Integral) or not 1 <= value <= last:
            raise ValueError(f"{name} must be a whole number from 1 to {last}, not {value!r}")
    if render_mode not in (None, *_METADATA["render_modes"]):
        raise ValueError(f"render_mode must be None or 'rgb_array', not {render_mode!r}")
    try:
        from neatgym_envs.mario.stock import StockMario
    except ImportError as error:
        raise DependencyNotInstalled(
            "Mario needs neatgym's extra 'mario'. In a clone of neatgym, run: pip install \".[mario]\""
        ) from error
    return MarioTiles(StockMario(target=(int(world), int(stage)), render_mode=render_mode), **keywords)


# gymnasium.make reads this to learn that it has to add the "human" mode itself.
make_mario.metadata = _METADATA  # type: ignore[attr-defined]
