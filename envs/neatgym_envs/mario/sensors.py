"""The observation: the tiles around Mario."""

import numpy as np

from neatgym_envs.mario import game, objects
from neatgym_envs.mario.objects import Role

SIZE = 13
CENTRE = SIZE // 2
SOLID, EMPTY, ENEMY = 1.0, 0.0, -1.0

_TILE = 16
_SCREEN_WIDTH, _SCREEN_HEIGHT = 256, 240
_STATUS_BAR_HEIGHT = 32
_ROWS = 13

# The game keeps two pages of 16 columns as a ring. The table goes round twice, so a window is one slice.
_RING = 32
_rows, _columns = np.ogrid[:_ROWS, : 2 * _RING]
_TILE_ADDRESSES = 0x500 + 16 * _ROWS * (_columns // 16 % 2) + 16 * _rows + _columns % 16

_TILE_VALUES = np.full(256, SOLID, dtype=np.float32)
# Air, the flagpole's ball and shaft, a vine, two hidden blocks, coins on land and in water, and the axe.
_TILE_VALUES[[0x00, 0x24, 0x25, 0x26, 0x5F, 0x60, 0xC2, 0xC3, 0xC5]] = EMPTY


def sense(ram: game.Ram) -> np.ndarray:
    """A new grid with Mario at its centre. What is off the screen is empty."""
    left = game.screen_left(ram)
    row, column = _tile_at(game.mario_x(ram) + 8, game.mario_y(ram) + 24)
    first_row, first_column = row - CENTRE, column - CENTRE
    grid = _terrain(ram, first_row, first_column, left)
    for role, x, y in objects.points(ram):
        row, column = _tile_at(x, y)
        row, column = row - first_row, column - first_column
        on_screen = 0 <= x - left < _SCREEN_WIDTH and 0 <= y < _SCREEN_HEIGHT
        in_grid = 0 <= row < SIZE and 0 <= column < SIZE
        if on_screen and in_grid and (role is Role.DANGER or grid[row, column] == EMPTY):
            grid[row, column] = SOLID if role is Role.GROUND else ENEMY
    return grid


def _tile_at(x: int, y: int) -> tuple[int, int]:
    return (y - _STATUS_BAR_HEIGHT) // _TILE, x // _TILE


def _terrain(ram: game.Ram, first_row: int, first_column: int, screen_left: int) -> np.ndarray:
    grid = np.zeros((SIZE, SIZE), dtype=np.float32)
    top, bottom = max(first_row, 0), min(first_row + SIZE, _ROWS)
    left = max(first_column, screen_left // _TILE)
    right = min(first_column + SIZE, (screen_left + _SCREEN_WIDTH - 1) // _TILE + 1)
    if top < bottom and left < right:
        addresses = _TILE_ADDRESSES[top:bottom, left % _RING : left % _RING + right - left]
        window = grid[top - first_row : bottom - first_row, left - first_column : right - first_column]
        window[:] = _TILE_VALUES.take(np.frombuffer(ram, dtype=np.uint8).take(addresses))
    return grid
