"""The model's whole state as one record, and its source of chance."""

from typing import NamedTuple

import numpy as np

from neatgym_envs.compiled import Record, following, kernel
from neatgym_envs.mspacman.features import SCENE

INFO = ("score", "pill_score", "ghost_score", "fruit_score", "level", "lives")

GHOST = np.dtype(
    [
        # It is on its way from `source` to `cell`, with `left` of that move's `length` to go.
        ("left", "f8"),
        ("length", "u1"),
        ("source", "u1"),
        ("cell", "u1"),
        ("heading", "u1"),
        ("last_heading", "u1"),
        ("mode", "u1"),
        ("condition", "u1"),
        ("wander_cells", "u1"),
        ("number", "u1"),
    ],
    align=True,
)

GAME = np.dtype(
    [
        # These come first, so that a trainer finds them in the state's float64 view.
        *[(name, "f8") for name in INFO],
        ("frames", "f8"),
        ("scatter_at", "f8"),
        ("fruit_moves_in", "f8"),
        ("ghost_pace", "f8"),
        ("random", "i8"),
        ("fruit_seed", "i8"),
        ("ghosts", GHOST, 4),
        ("scene", SCENE),
        ("unpaid", "i2"),
        ("ghost_points", "i2"),
        ("eaten", "i2"),
        ("heading", "u1"),
        ("chasers", "u1"),
        ("fruits_shown", "u1"),
        ("fruit_corner", "u1"),
        ("fruit_legs", "u1"),
        ("fruit_exit", "u1"),
    ],
    align=True,
)


class Stride(NamedTuple):
    """Her move to `cell`: where she is when it starts, and her pixels a frame."""

    cell: int
    x: float
    y: float
    speed_x: float
    speed_y: float


@kernel
def draw(game: Record, choices: int) -> int:
    """A random whole number below `choices`, from the high bits of drand48's generator."""
    game.random = following(game.random)
    return (game.random >> 16) * choices >> 32
