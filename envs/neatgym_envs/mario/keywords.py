"""The keywords that the game and its model share."""

import math
import re
from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any

from neatgym_envs.mario.game import FRAMES_PER_SECOND

DEFAULT_FRAME_SKIP, DEFAULT_PATIENCE = 4, 4.0
METADATA: dict[str, Any] = {
    "render_modes": ["rgb_array"],
    "render_fps": FRAMES_PER_SECOND / DEFAULT_FRAME_SKIP,
}


def named_stages(world: int | None, stage: int | None, stages: Sequence[str] | None) -> list[tuple[int, int]]:
    """`world` and `stage` go before `stages`, so that they can pick one stage for a run that had many."""
    for name, value, last in (("world", world, 8), ("stage", stage, 4)):
        if value is not None and (
            isinstance(value, bool) or not isinstance(value, Integral) or not 1 <= value <= last
        ):
            raise ValueError(f"{name} must be a whole number from 1 to {last}, not {value!r}")
    if stages is not None and not (
        isinstance(stages, list | tuple)
        and all(isinstance(name, str) and re.fullmatch("[1-8]-[1-4]", name) for name in stages)
    ):
        raise ValueError(f"stages must be a list of names from '1-1' to '8-4', not {stages!r}")
    if world or stage:
        return [(int(world or 1), int(stage or 1))]
    return [(int(name[0]), int(name[2])) for name in stages or ()]


def check_rules(frame_skip: int, patience: float | None, **switches: bool) -> None:
    if not isinstance(frame_skip, Integral) or frame_skip < 1:
        raise ValueError(f"frame_skip must be a whole number of at least 1, not {frame_skip!r}")
    if patience is not None and not (isinstance(patience, Real) and patience > 0):
        raise ValueError(f"patience must be a positive number of seconds or None, not {patience!r}")
    for name, value in switches.items():
        if value not in (True, False):
            raise ValueError(f"{name} must be True or False, not {value!r}")


def patience_frames(patience: float | None) -> float:
    return math.inf if patience is None else patience * FRAMES_PER_SECOND
