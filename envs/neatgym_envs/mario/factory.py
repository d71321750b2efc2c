"""The entry point of `neatgym/Mario-v0`."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

from gymnasium.error import DependencyNotInstalled

from neatgym_envs.mario.keywords import METADATA, named_stages
from neatgym_envs.mario.tour import MarioTour
from neatgym_envs.mario.wrapper import MarioTiles


def make_mario(
    world: int | None = None,
    stage: int | None = None,
    render_mode: str | None = None,
    stages: Sequence[str] | None = None,
    **keywords: Any,
) -> MarioTiles | MarioTour:
    """Make one stage, by default 1-1, or several. The other keywords are those of `MarioTiles`."""
    named = named_stages(world, stage, stages) or [(1, 1)]
    if render_mode not in (None, *METADATA["render_modes"]):
        raise ValueError(f"render_mode must be None or 'rgb_array', not {render_mode!r}")
    make: Callable[[int, int], MarioTiles] = functools.partial(
        _make_stage, render_mode=render_mode, **keywords
    )
    return make(*named[0]) if len(named) == 1 else MarioTour(named, make)


def _make_stage(world: int, stage: int, *, render_mode: str | None, **keywords: Any) -> MarioTiles:
    try:
        from neatgym_envs.mario.stock import StockMario
    except ImportError as error:
        raise DependencyNotInstalled(
            "Mario needs neatgym's extra 'mario'. In a clone of neatgym, run: pip install \".[mario]\""
        ) from error
    return MarioTiles(StockMario(target=(world, stage), render_mode=render_mode), **keywords)


# gymnasium.make reads this to learn that it has to add the "human" mode itself.
make_mario.metadata = METADATA  # type: ignore[attr-defined]
