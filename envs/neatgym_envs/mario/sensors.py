"""From the game's RAM to a scene, and to the observation of it."""

import numpy as np

from neatgym_envs.compiled import Record
from neatgym_envs.mario import game, objects, senses
from neatgym_envs.mario.scene import COLUMNS, ROWS, SCENE, SCREEN_COLUMNS, TILE

Velocities = dict[int, tuple[float, float]]

BALL, POLE, HIDDEN_BLOCKS, COINS = 0x24, 0x25, (0x5F, 0x60), (0xC2, 0xC3)
_AIR, _VINE, _AXE = 0x00, 0x26, 0xC5
IS_SOLID = np.ones(256, bool)
IS_SOLID[[_AIR, BALL, POLE, _VINE, *HIDDEN_BLOCKS, *COINS, _AXE]] = False

# The game keeps two pages of 16 columns as a ring.
_RING = 32
_columns, _rows = np.ogrid[:_RING, :ROWS]
_TILE_ADDRESSES = 0x500 + 16 * ROWS * (_columns // 16) + 16 * _rows + _columns % 16
_ROW_BITS = 1 << np.arange(ROWS)


def sense(ram: game.Ram, rows: int = senses.SIZE, velocities: Velocities | None = None) -> np.ndarray:
    """A new observation of so many rows. Whatever has no entry in `velocities` is at rest."""
    observation = np.empty((rows, senses.SIZE), np.float32)
    senses.observe(_scene_of(ram, velocities or {}), observation.ravel())
    return observation


def tiles_on_screen(ram: game.Ram) -> tuple[np.ndarray, np.ndarray]:
    """The numbers of the columns, and for each the game's code of the tile in each row."""
    columns = game.screen_left(ram) // TILE + np.arange(SCREEN_COLUMNS)
    return columns, np.frombuffer(ram, np.uint8).take(_TILE_ADDRESSES[columns % _RING])


def as_bits(tiles: np.ndarray) -> np.ndarray:
    """From a truth for each column and row to a number for each column."""
    return tiles @ _ROW_BITS


def _scene_of(ram: game.Ram, velocities: Velocities) -> Record:
    scene = np.zeros(1, SCENE)[0]
    scene["screen_left"], scene["x"], scene["y"] = game.screen_left(ram), game.mario_x(ram), game.mario_y(ram)
    scene["speed_x"], scene["speed_y"] = game.mario_velocity(ram)
    scene["standing"], scene["holds_a"] = game.is_standing(ram), game.held_a(ram)
    columns, tiles = tiles_on_screen(ram)
    scene["solid"][columns % COLUMNS] = as_bits(IS_SOLID[tiles])
    marks = [(*point, *velocities.get(slot, (0, 0))) for slot, point in objects.points(ram)]
    scene["mark_count"], scene["marks"][: len(marks)] = len(marks), marks
    return scene
