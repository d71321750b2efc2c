"""Pictures: the model's game in the layout of the real screen, and the features over either."""

import functools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from neatgym_envs.compiled import Record
from neatgym_envs.mspacman import features, rules
from neatgym_envs.mspacman.ghosts import ghost_position
from neatgym_envs.mspacman.mazes import FAR, LAYOUTS, NOWHERE, WIDTH, maze_tables

# A step is about 13 of the game's 60 frames a second, so this is twice the game's own pace.
METADATA: dict[str, Any] = {"render_modes": ["rgb_array"], "render_fps": 10}

_HEIGHT, _MAZE_BOTTOM = 210, 172
_WALL, _FLOOR, _HER, _FRUIT, _EDIBLE = "#e46f6f", "#001c88", "#d2a44a", "#b83232", "#4272c2"
_GHOSTS = ("#b47a30", "#54b899", "#c659b3", "#c84848")
_HER_FACING = (270, 0, 180, 90)

# The console's pixels are wider than they are high.
_ZOOM_X, _ZOOM_Y = 4, 3
_LINE = 16
_DEEP_HEADINGS = (
    *("room", "share", "slack", "depth", "near", "far", "pill", "power", "fruit", "prey"),
    *("to pill", "to power", "to fruit", "to prey", "f. worth", "g. worth"),
    *("spends", "ambush", "pills", "back"),
)
_DEEP_COLUMNS = 10
_DIRECTIONS = (("up", "#ffffff"), ("right", "#7dff7d"), ("left", "#ffe95c"), ("down", "#6fe3ff"))


def checked_flag(draw_features: bool) -> bool:
    if not isinstance(draw_features, bool):
        raise ValueError(f"draw_features must be True or False, not {draw_features!r}")
    return draw_features


def screen_point(x: float, y: float) -> tuple[int, int]:
    """The pixel at the middle of a sprite, from its position in the game."""
    return (round(float(x)) - 8) % WIDTH, round(float(y)) + 5


def draw_model(game: Record) -> np.ndarray:
    scene = game["scene"]
    maze = maze_tables()[scene["maze"]]
    image = Image.new("RGB", (WIDTH, _HEIGHT))
    pen = ImageDraw.Draw(image)
    _draw_walls(pen, LAYOUTS[scene["maze"]])
    for cell in np.flatnonzero(scene["pill_gap"] == 0).tolist():
        pen.rectangle(_box(_middle(maze, cell), 2, 1), _WALL)
    for cell in np.flatnonzero(maze["power_bit"] & scene["power_pills"]).tolist():
        pen.rectangle(_box(_middle(maze, cell), 2, 4), _WALL)
    if scene["fruit_cell"] != NOWHERE:
        pen.ellipse(_box(_middle(maze, scene["fruit_cell"]), 4, 4), _FRUIT, "white")
    facing = _HER_FACING[game["heading"]]
    pen.pieslice(_box(_middle(maze, scene["cell"]), 4, 5), facing + 35, facing - 35, _HER)
    for ghost in game["ghosts"]:
        _draw_ghost(pen, screen_point(*ghost_position(maze, ghost, ghost["left"])), ghost)
    pen.text((8, 176), f"level {game['level']:.0f}   lives {game['lives']:.0f}", _HER)
    pen.text((8, 188), f"{game['score']:.0f}", _HER)
    return np.array(image)


def with_features(screen: np.ndarray, scene: Record, observation: np.ndarray) -> np.ndarray:
    """The screen enlarged, each open direction's cell outlined, and its row below in the same colour."""
    maze = maze_tables()[scene["maze"]]
    width, top = WIDTH * _ZOOM_X, 200 * _ZOOM_Y
    tables: list[Callable[[np.ndarray], Iterator[tuple[int, str, str]]]] = [_table_cells]
    if observation.shape[1] == features.DEEP:
        tables += [functools.partial(_deep_cells, first) for first in (0, _DEEP_COLUMNS)]
    image = Image.new("RGB", (width, top + (5 * len(tables) + 1) * _LINE))
    image.paste(Image.fromarray(screen[:200]).resize((width, top), Image.Resampling.NEAREST))
    pen, font = ImageDraw.Draw(image), ImageFont.load_default(13)
    cells = maze["neighbour"][scene["cell"]]
    for cell, (_, colour) in zip(cells, _DIRECTIONS, strict=True):
        if cell != NOWHERE:
            x, y = _middle(maze, cell)
            pen.rectangle(_box((x * _ZOOM_X, (y + 1) * _ZOOM_Y), 14, 16), outline=colour, width=2)
    for index, table in enumerate(tables):
        line = top + 5 * index * _LINE
        for left, heading, _ in table(observation[0]):
            pen.text((left, line), heading, "#aaaaaa", font)
        for cell, row, (name, colour) in zip(cells, observation, _DIRECTIONS, strict=True):
            line += _LINE
            pen.text((8, line), name, "#555555" if cell == NOWHERE else colour, font)
            if cell != NOWHERE:
                for left, _, text in table(row):
                    pen.text((left, line), text, colour, font)
    return np.array(image)


def _table_cells(row: np.ndarray) -> Iterator[tuple[int, str, str]]:
    """Each column's left edge, heading and text."""
    wide = len(row) >= features.WIDE
    for rank in range(4):
        edible = " edible" * int(row[features.GHOST_STATES][rank] > 0)
        nearing = " <" * int(wide and row[features.APPROACHING + rank] > 0)
        yield (
            56 + 76 * rank,
            f"ghost {rank + 1}",
            _cells(row[features.GHOST_DISTANCES][rank]) + edible + nearing,
        )
    columns = {"pill": features.PILL, "power": features.POWER_PILL}
    if wide:
        columns |= {"time": features.EDIBLE_TIME, "safe": features.SAFE_OPTIONS, "fruit": features.FRUIT}
    for index, (heading, column) in enumerate(columns.items()):
        yield 370 + 54 * index, heading, _cells(row[column])


def _deep_cells(first: int, row: np.ndarray) -> Iterator[tuple[int, str, str]]:
    for place, heading in enumerate(_DEEP_HEADINGS[first : first + _DEEP_COLUMNS]):
        column = features.WIDE + first + place
        is_distance = features.SAFE_PILL <= column <= features.SAFE_PREY
        text = _cells(row[column]) if is_distance else f"{round(float(row[column]), 2):g}"
        yield 56 + 58 * place, heading, text


def _cells(distance: float) -> str:
    return "-" if distance == FAR else f"{distance:.0f}"


def _draw_walls(pen: ImageDraw.ImageDraw, layout: tuple[str, ...]) -> None:
    pen.rectangle((0, 1, WIDTH - 1, _MAZE_BOTTOM - 1), _WALL)
    for row, column in np.argwhere([[character != "#" for character in line] for line in layout]).tolist():
        pen.rectangle((4 * column, 2 + 12 * row, 4 * column + 3, 13 + 12 * row), _FLOOR)
    pen.rectangle((68, 67, 91, 92), _FLOOR)


def _draw_ghost(pen: ImageDraw.ImageDraw, point: tuple[int, int], ghost: Record) -> None:
    if ghost["condition"] != rules.EYES:
        colour = _EDIBLE if ghost["condition"] == rules.EDIBLE else _GHOSTS[ghost["number"]]
        pen.rounded_rectangle(_box(point, 4, 5), 3, colour, corners=(True, True, False, False))
    for side in (-2, 2):
        pen.rectangle(_box((point[0] + side, point[1] - 1), 1, 1), "white")


def _middle(maze: Record, cell: int) -> tuple[int, int]:
    return screen_point(maze["x"][cell], maze["y"][cell])


def _box(point: tuple[int, int], half_width: int, half_height: int) -> tuple[int, int, int, int]:
    x, y = point
    return x - half_width, y - half_height + 1, x + half_width - 1, y + half_height
