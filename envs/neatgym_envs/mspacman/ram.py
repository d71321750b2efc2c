"""Where the game keeps things in the console's 128 bytes, and how they become a scene."""

import numpy as np

from neatgym_envs.compiled import Record, kernel
from neatgym_envs.mspacman import rules
from neatgym_envs.mspacman.features import SCENE, observe
from neatgym_envs.mspacman.mazes import DOWN, FAR, LEFT, MAZE, NOWHERE, RIGHT, STEP_X, STEP_Y, UP
from neatgym_envs.mspacman.moves import opposite, wrapped

MAZE_NUMBER = 0
GHOST_STATE, GHOST_X, GHOST_Y = 1, 6, 12
HER_STATE, HER_X, HER_Y = 5, 10, 16
FRUIT_X, FRUIT_Y = 11, 17
LAST_GHOST = 19
PHASE = 39
PILLS = 59
EDIBLE_TIMER = 116
POWER_PILLS = 117
# The high nibble is the kind of fruit, which is the level up to level 6. The low one is the spare lives.
FRUIT_AND_LIVES = 123

# The phase counts through the game's pauses, one up every eight frames.
ABOUT_TO_START = 0x2F
READY = range(0x23, 0x33)
LEVEL_CLEARED = range(0x37, 0x49)
CLEARED_OR_DYING = range(0x37, 0x54)

# The low two bits of a state, hers or a ghost's.
HEADINGS = (UP, RIGHT, DOWN, LEFT)
# Bits 6 to 4 of a ghost's state. Every other value is a ghost in the maze.
_EYES, _ENTERING_PEN, _IN_PEN = 4, 6, 7
_LEAVING_PEN, _EDIBLE = 0x08, 0x80

# By column: which of a row's three bytes holds the pill, and in which bit. Two columns have no pills.
_PILL_BYTE = np.array([0, 1, 1, 1, 1, 2, 2, 2, 2, 0, 1, 1, 1, 1, 2, 2, 2, 2, 0, 0])
_PILL_BIT = np.array([6, 7, 5, 3, 1, 0, 2, 4, 6, 0, 6, 4, 2, 0, 1, 3, 5, 7, 4, 0])
_POWER_PILL_BIT = (5, 3, 4, 2)


@kernel
def observe_ram(
    tables: np.ndarray, ram: np.ndarray, scenes: np.ndarray, observation: np.ndarray, mask: np.ndarray
) -> None:
    """Read the scene around the cell that she is at or about to reach, and compute its features."""
    maze, scene = tables.view(MAZE)[ram[MAZE_NUMBER]], scenes.view(SCENE)[0]
    scene.maze = ram[MAZE_NUMBER]
    scene.edible_frames = 8 * (ram[EDIBLE_TIMER] & 63)
    scene.fruit_cell = _nearest_cell(maze, ram[FRUIT_X], ram[FRUIT_Y]) if ram[FRUIT_X] else NOWHERE
    scene.fruit_kind = min(ram[FRUIT_AND_LIVES] >> 4, len(rules.FRUIT_POINTS) - 1)
    _read_pills(maze, ram, scene)
    for ghost in range(4):
        _read_ghost(maze, ram, scene, ghost)
    observe(maze, scene, observation, mask)


@kernel
def _read_pills(maze: Record, ram: np.ndarray, scene: Record) -> None:
    # The last scene tells this, since she may have touched the pill already.
    scene.on_pill = scene.pill_gap[scene.cell] == maze.pill_gap[scene.cell] == 0
    scene.pill_gap[:] = FAR
    for cell in range(maze.cells):
        column = maze.column[cell]
        if ram[PILLS + 3 * maze.row[cell] + _PILL_BYTE[column]] >> _PILL_BIT[column] & 1:
            scene.pill_gap[cell] = maze.pill_gap[cell]
    # Whatever she chooses, she first reaches this cell and eats its pill.
    scene.pill_gap[scene.cell] = FAR
    scene.power_pills = 0
    for index in range(4):
        scene.power_pills |= (ram[POWER_PILLS] >> _POWER_PILL_BIT[index] & 1) << index


@kernel
def _read_ghost(maze: Record, ram: np.ndarray, scene: Record, ghost: int) -> None:
    state, x, y = ram[GHOST_STATE + ghost], ram[GHOST_X + ghost], ram[GHOST_Y + ghost]
    mode, heading = state >> 4 & 7, HEADINGS[state & 3]
    cell = behind = ahead = start = NOWHERE
    pixels = 0.0
    if mode == _IN_PEN and state & _LEAVING_PEN:
        cell = ahead = maze.door
        pixels = abs(float(y) - maze.y[cell])
    elif mode != _EYES and mode != _ENTERING_PEN and mode != _IN_PEN:
        cell = _nearest_cell(maze, x, y)
        past_x, past_y = wrapped(float(x) - maze.x[cell]), float(y) - maze.y[cell]
        if past_x * STEP_X[heading] + past_y * STEP_Y[heading] > 0:
            behind, ahead = cell, maze.neighbour[cell, heading]
        else:
            behind, ahead = maze.neighbour[cell, opposite(heading)], cell
        if behind != NOWHERE and ahead != NOWHERE:
            start, pixels = behind, abs(wrapped(float(x) - maze.x[ahead])) + abs(float(y) - maze.y[ahead])
            pixels *= maze.ghost_length[behind, heading] / maze.length[behind, heading]
    scene.ghost_start[ghost], scene.ghost_heading[ghost] = start, heading
    scene.ghost_pixels[ghost] = pixels + 0.5
    scene.ghost_cell[ghost], scene.ghost_from[ghost], scene.ghost_to[ghost] = cell, behind, ahead
    scene.edible[ghost] = cell != NOWHERE and state & _EDIBLE != 0


@kernel
def _nearest_cell(maze: Record, x: int, y: int) -> int:
    nearest, least = 0, np.inf
    for cell in range(maze.cells):
        pixels = abs(wrapped(float(x) - maze.x[cell])) + abs(float(y) - maze.y[cell])
        if pixels < least:
            nearest, least = cell, pixels
    return nearest
