"""What a move means, in the real game and in the model alike."""

from collections.abc import Callable
from typing import Any

import numpy as np

from neatgym_envs.compiled import kernel
from neatgym_envs.mspacman.mazes import DOWN, WIDTH

# The game has no chance of its own, so each episode opens with this many random moves.
OPENING_MOVES = 8
# How long a step lasts when she stands at a wall.
WAIT_FRAMES = 12
MAX_FRAMES = 108_000
STAND = 4


@kernel
def opposite(direction: int) -> int:
    return DOWN - direction


@kernel
def wrapped(offset: float) -> float:
    """A difference of x, taken through the tunnel if that is shorter."""
    return offset - WIDTH * ((offset > WIDTH / 2) - (offset < -WIDTH / 2))


@kernel
def way_taken(exits: int, heading: int, action: int) -> int:
    """As with the joystick, steering at a wall leaves her going straight on, or standing if she can't."""
    if exits >> action & 1:
        return action
    return heading if exits >> heading & 1 else STAND


def checked_action(action: Any) -> int:
    if getattr(action, "ndim", 0) != 0 or action not in (0, 1, 2, 3):
        raise ValueError(f"action must be 0 (up), 1 (right), 2 (left) or 3 (down), not {action!r}")
    return int(action)


def play_opening(random: np.random.Generator, mask: np.ndarray, move: Callable[[int], object]) -> None:
    """Make the opening's random moves. `move` keeps `mask` up to date."""
    for draw in random.random(OPENING_MOVES):
        allowed = np.flatnonzero(mask)
        move(int(allowed[int(draw * len(allowed))]))
