"""The NES pad: from eight buttons to the byte that the game reads."""

import numpy as np
from numpy.typing import ArrayLike

BUTTONS = ("A", "B", "Select", "Start", "up", "down", "left", "right")
A = 1 << BUTTONS.index("A")
# Start would pause the game, and Select only matters on the title screen.
_IGNORED = 1 << BUTTONS.index("Select") | 1 << BUTTONS.index("Start")


def pad_byte(action: ArrayLike) -> int:
    """Pack an action so that button i is bit i, without the buttons that do nothing."""
    pressed = np.asarray(action)
    if pressed.shape != (len(BUTTONS),):
        raise ValueError(f"an action is a 0 or 1 for each of {', '.join(BUTTONS)}; got {action!r}")
    return np.packbits(pressed > 0, bitorder="little").item() & ~_IGNORED
