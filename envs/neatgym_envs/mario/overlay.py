"""The picture of the game with the sensors, the network and the buttons beside it."""

import numpy as np
from PIL import Image, ImageDraw

from neatgym_envs.mario import senses
from neatgym_envs.mario.pad import BUTTONS

_ZOOM = 2
_PANEL_SIZE = 320, 480
_CELL = 22
_GRID_LEFT, _GRID_TOP = 28, 24  # the centre of the first cell
_GRID_SPAN = _CELL * (senses.SIZE - 1)
_BUTTON_Y = 436

_BACKGROUND, _LINES, _TEXT = "#14161c", "#4a5062", "#d8dce6"
_MARIO, _PRESSED = "#ffd23f", "#ffd23f"
_CELL_VALUES = senses.ENEMY, senses.EMPTY, senses.SOLID
_CELL_COLOURS = np.array([(229, 72, 77), (35, 39, 51), (170, 177, 194)])
_EXCITING, _INHIBITING = (70, 170, 255), (255, 140, 50)
_MOST_LINKS = 150
"""Of a denser network only the strongest are drawn, or they would hide the cells."""


def draw_overlay(screen: np.ndarray, grid: np.ndarray, buttons: int, links: np.ndarray) -> np.ndarray:
    panel = Image.new("RGB", _PANEL_SIZE, _BACKGROUND)
    draw = ImageDraw.Draw(panel, "RGBA")
    _draw_grid(draw, grid)
    _draw_network(draw, links, len(grid))
    _draw_buttons(draw, buttons)
    return np.hstack([screen.repeat(_ZOOM, axis=0).repeat(_ZOOM, axis=1), np.asarray(panel)])


def _pixel(x: float, y: float, rows: int = senses.SIZE) -> tuple[float, float]:
    """From the network's plane to the panel. The upper half is stretched so that the cells are square."""
    across = np.interp(x, [-1, 1], [_GRID_LEFT, _GRID_LEFT + _GRID_SPAN])
    down = np.interp(y, [-1, 0, 1], [_GRID_TOP, _GRID_TOP + _CELL * (rows - 1), _BUTTON_Y])
    return float(across), float(down)


def _square(x: float, y: float, radius: float) -> tuple[float, float, float, float]:
    return x - radius, y - radius, x + radius, y + radius


def _draw_grid(draw: ImageDraw.ImageDraw, grid: np.ndarray) -> None:
    for (row, column), value in np.ndenumerate(grid):
        cell = _square(_GRID_LEFT + _CELL * column, _GRID_TOP + _CELL * row, _CELL // 2 - 1)
        is_mario = row == column == senses.CENTRE and len(grid) >= senses.SIZE
        fill = tuple(round(np.interp(value, _CELL_VALUES, channel)) for channel in _CELL_COLOURS.T)
        draw.rectangle(cell, fill=fill, outline=_MARIO if is_mario else None, width=3)


def _draw_network(draw: ImageDraw.ImageDraw, links: np.ndarray, rows: int) -> None:
    links = links[np.sort(np.abs(links[:, 4]).argsort()[-_MOST_LINKS:])]
    strongest = np.abs(links[:, 4]).max(initial=0.0) or 1.0
    for x0, y0, x1, y1, weight in links:
        strength = abs(weight) / strongest
        colour = (*(_EXCITING if weight > 0 else _INHIBITING), int(90 + 150 * strength))
        draw.line([_pixel(x0, y0, rows), _pixel(x1, y1, rows)], fill=colour, width=1 + round(2 * strength))
    for x, y in np.unique(links[:, :4].reshape(-1, 2), axis=0):
        draw.ellipse(_square(*_pixel(x, y, rows), 3), fill=_TEXT, outline=_BACKGROUND)


def _draw_buttons(draw: ImageDraw.ImageDraw, buttons: int) -> None:
    for bit, position in enumerate(np.linspace(-1, 1, len(BUTTONS))):
        x, y = _pixel(position, 1)
        fill = _PRESSED if buttons >> bit & 1 else _BACKGROUND
        draw.ellipse(_square(x, y, 11), fill=fill, outline=_LINES, width=2)
        draw.text((x, y + 24), BUTTONS[bit], fill=_TEXT, anchor="mm")
