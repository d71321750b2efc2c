"""The observation: the tiles around Mario, the gauges, or both."""

import numpy as np
from gymnasium.spaces import Box

from neatgym_envs.compiled import Record, inlined, kernel
from neatgym_envs.mario import gauges
from neatgym_envs.mario.scene import DANGER, GROUND, PREY, ROWS, is_on_screen, row_at, seen_column

SIZE = 13
CENTRE = SIZE // 2
SOLID, EMPTY, ENEMY = 1.0, 0.0, -1.0

_GAUGE_ROWS = gauges.COUNT // SIZE
_ROWS_OF_SENSES = {"tiles": SIZE, "gauges": _GAUGE_ROWS, "both": SIZE + _GAUGE_ROWS}


def space_of(senses: str) -> Box:
    if not isinstance(senses, str) or senses not in _ROWS_OF_SENSES:
        raise ValueError(f"senses must be 'tiles', 'gauges' or 'both', not {senses!r}")
    return Box(ENEMY, SOLID, (_ROWS_OF_SENSES[senses], SIZE), np.float32)


@kernel
def observe(scene: Record, observation: np.ndarray) -> None:
    """Fill a flat observation, whose length tells which senses it holds."""
    if len(observation) != gauges.COUNT:
        _fill_tiles(scene, observation)
    if len(observation) != SIZE * SIZE:
        gauges.fill(scene, observation[-gauges.COUNT :])


@inlined
def _fill_tiles(scene: Record, grid: np.ndarray) -> None:
    first_row, first_column = row_at(scene.y + 24) - CENTRE, ((scene.x + 8) >> 4) - CENTRE
    shift = min(max(first_row + SIZE, 0), SIZE + ROWS)
    for column in range(SIZE):
        bits = seen_column(scene, first_column + column) << SIZE >> shift
        for row in range(SIZE):
            grid[SIZE * row + column] = bits >> row & 1
    for index in range(scene.mark_count):
        mark = scene.marks[index]
        row, column = row_at(mark.y) - first_row, (mark.x >> 4) - first_column
        if is_on_screen(scene, mark) and 0 <= row < SIZE and 0 <= column < SIZE:
            cell = SIZE * row + column
            if mark.role in (PREY, DANGER) or grid[cell] == EMPTY:
                grid[cell] = SOLID if mark.role == GROUND else ENEMY
