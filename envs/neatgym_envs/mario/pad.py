"""The NES pad: from eight buttons to the byte that the game reads."""

import numpy as np
from numpy.typing import ArrayLike

BUTTONS = ("A", "B", "Select", "Start", "up", "down", "left", "right")
BUTTON_COUNT = len(BUTTONS)
A, B, _SELECT, _START, UP, DOWN, LEFT, RIGHT = (1 << bit for bit in range(BUTTON_COUNT))
# Start would pause the game, and Select only matters on the title screen.
_IGNORED = _SELECT | _START


def checked(action: ArrayLike) -> np.ndarray:
    pressed = np.asarray(action)
    if pressed.shape != (BUTTON_COUNT,):
        raise ValueError(f"an action is a 0 or 1 for each of {', '.join(BUTTONS)}; got {action!r}")
    return pressed


def pad_byte(action: ArrayLike) -> int:
    """Pack an action so that button i is bit i, without the buttons that do nothing."""
    return np.packbits(checked(action) > 0, bitorder="little").item() & ~_IGNORED
