"""A plain picture of the model's screen."""

import numpy as np
from PIL import Image, ImageDraw

from neatgym_envs.compiled import Record
from neatgym_envs.mario import scene as screen
from neatgym_envs.mario.scene import TILE

_SKY, _SOLID, _BLOCK, _COIN, _POLE, _MARIO = "#8fb8ff", "#7a5230", "#c87a2e", "#ffd23f", "#1d7a3a", "#ffffff"
_MARKS = {
    screen.GROUND: "#e8e2d0",
    screen.PREY: "#e5484d",
    screen.DANGER: "#5b1a8c",
    screen.DANGER_UNLESS_COVERED: "#5b1a8c",
}


def draw_model(game: Record) -> np.ndarray:
    scene = game["scene"]
    picture, left = (
        Image.new("RGB", (screen.SCREEN_WIDTH, screen.SCREEN_HEIGHT), _SKY),
        int(scene["screen_left"]),
    )
    draw = ImageDraw.Draw(picture)

    def box(x: int, y: int, width: int, height: int) -> tuple[int, int, int, int]:
        return x - left, y, x - left + width - 1, y + height - 1

    draw.rectangle(box(game["pole"] + 7, 40, 2, 160), _POLE)
    # Before the tiles, so that a pipe covers its plant.
    for role, x, y, _, _ in scene["marks"][: scene["mark_count"]].tolist():
        if role == screen.GROUND:
            draw.rectangle(box(x - 4, y - 8, 8, 8), _MARKS[role])
        else:
            draw.ellipse(box(x - 7, y - 6, 14, 14), _MARKS[role])
    for column in range(left // TILE, left // TILE + screen.SCREEN_COLUMNS):
        for row in range(screen.ROWS):
            x, y = TILE * column, screen.STATUS_BAR_HEIGHT + TILE * row
            solid, gives, coin = (
                tiles[column] >> row & 1 for tiles in (scene["solid"], game["gives"], game["coin_tiles"])
            )
            if solid:
                draw.rectangle(box(x, y, TILE, TILE), _BLOCK if gives else _SOLID, "#4a3018")
            elif coin and not gives:
                draw.ellipse(box(x + 4, y + 2, 8, 12), _COIN)
    draw.rectangle(box(scene["x"] + 2, scene["y"] + 16, 12, 16), _MARIO, "#14161c")
    return np.array(picture)
