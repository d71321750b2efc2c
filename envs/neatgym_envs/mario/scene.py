"""What is on the screen, as one record. The game's RAM and the model both fill it, and the senses read it."""

import numpy as np

from neatgym_envs.compiled import Record, inlined

TILE, ROWS = 16, 13
COLUMNS = 512
"""A power of two, and more than any stage has."""
SCREEN_WIDTH, SCREEN_HEIGHT, STATUS_BAR_HEIGHT = 256, 240, 32
SCREEN_COLUMNS = SCREEN_WIDTH // TILE + 1

GROUND, PREY, DANGER, DANGER_UNLESS_COVERED = range(4)
"""What a mark stands for: a lift, an enemy that Mario can stomp on, one that he can't, or a piranha plant,
which is harmless inside its pipe."""

# A point of something that moves, with its pixels a frame. A thing has one for each tile of its size.
MARK = np.dtype([("role", "i4"), ("x", "i4"), ("y", "i4"), ("speed_x", "f4"), ("speed_y", "f4")])

_MOST_MARKS = 5 * 12 + 9  # five long fire bars and nine hammers

SCENE = np.dtype(
    [
        ("screen_left", "i8"),
        # The corner of Mario's box, which is 16 pixels wide and 32 high, and his pixels a frame.
        ("x", "i8"),
        ("y", "i8"),
        ("speed_x", "f8"),
        ("speed_y", "f8"),
        ("standing", "?"),
        ("holds_a", "?"),
        ("mark_count", "i8"),
        ("marks", MARK, _MOST_MARKS),
        ("solid", "u2", COLUMNS),  # a bit for each row
        # The gauges work these out: the tiles and lifts in sight, and which marks are enemies in sight.
        ("footholds", "u2", SCREEN_COLUMNS),
        ("enemy_count", "i8"),
        ("enemies", "u1", _MOST_MARKS),
    ],
    align=True,
)


@inlined
def row_at(y: int) -> int:
    return (y - STATUS_BAR_HEIGHT) >> 4


@inlined
def bit_at(y: int) -> int:
    """The bit of the row that holds `y`, or 0 above and below the tiles."""
    row = row_at(y)
    return 1 << row if 0 <= row < ROWS else 0


@inlined
def column_at(x: int) -> int:
    return (x >> 4) & (COLUMNS - 1)


@inlined
def is_solid(scene: Record, x: int, y: int) -> bool:
    return scene.solid[column_at(x)] & bit_at(y) != 0


@inlined
def seen_column(scene: Record, column: int) -> int:
    """Its solid tiles, or none if it is off the screen."""
    on_screen = scene.screen_left >> 4 <= column <= (scene.screen_left + SCREEN_WIDTH - 1) >> 4
    return scene.solid[column & (COLUMNS - 1)] * on_screen


@inlined
def is_on_screen(scene: Record, mark: Record) -> bool:
    return 0 <= mark.x - scene.screen_left < SCREEN_WIDTH and 0 <= mark.y < SCREEN_HEIGHT
