"""Senses that are exact to the pixel: Mario's own motion, the ground ahead, and the enemies about him.

Each gauge lies between -1 and 1, and tells only what the screen shows. Mario looks to the right.
"""

import numpy as np

from neatgym_envs.compiled import Record, inlined, kernel
from neatgym_envs.mario import arcs
from neatgym_envs.mario.scene import (
    DANGER_UNLESS_COVERED,
    GROUND,
    PREY,
    ROWS,
    SCREEN_COLUMNS,
    SCREEN_WIDTH,
    STATUS_BAR_HEIGHT,
    TILE,
    bit_at,
    is_on_screen,
    is_solid,
    row_at,
    seen_column,
)

COUNT = 65
SPEED_X, SPEED_Y, STANDING, HOLDS_A, PLACE_IN_TILE, ALTITUDE, DROP, CEILING = range(8)
WALL, WALL_HEIGHT, EDGE, EDGE_DEPTH, NEXT_EDGE, PIT, FAR_SIDE, FAR_SIDE_HEIGHT = range(8, 16)
PITS, _PIT_SAMPLES = 16, 10
ENEMIES, _GAUGES_AN_ENEMY = 26, 5
FIELD, _FIELD_COLUMNS, _FIELD_ROWS = 36, 4, 4
ARCS, ADVANCES = 52, 62
_ARCS = ((0, True), (2, True), (99, True), (0, False), (99, False))
"""For each, the strides that A is held for, and whether he goes on or brakes."""

_SIGHT = 128
"""Pixels at which a nearness has fallen to 0."""
_NO_FLOOR = 1000
_JUMP_ROWS = 5
_FIELD_LEAD = 8
"""The field shows each enemy where it will be, relative to Mario, in so many frames."""


@kernel
def fill(scene: Record, gauges: np.ndarray) -> None:
    for index in range(COUNT):
        gauges[index] = 0
    gauges[SPEED_X], gauges[SPEED_Y] = _limited(scene.speed_x / 3), _limited(scene.speed_y / 5)
    gauges[STANDING], gauges[HOLDS_A] = scene.standing, scene.holds_a
    gauges[PLACE_IN_TILE] = ((scene.x + 8) & (TILE - 1)) / 8 - 1
    gauges[ALTITUDE] = _limited((176 - scene.y) / _SIGHT)
    _look(scene)
    _gauge_terrain(scene, gauges)
    _gauge_enemies(scene, gauges)
    for index in range(len(_ARCS)):
        strides_of_a, forwards = _ARCS[index]
        arc = arcs.follow(scene, strides_of_a, forwards)
        gauges[ARCS + 2 * index], gauges[ARCS + 2 * index + 1] = arc.pit, arc.enemy
        if forwards:
            gauges[ADVANCES + index] = _limited(arc.advance / (2 * _SIGHT))


@inlined
def _limited(value: float) -> float:
    return min(max(value, -1.0), 1.0)


@inlined
def _nearness(pixels: float) -> float:
    return min(max(1 - pixels / _SIGHT, 0.0), 1.0)


@inlined
def _look(scene: Record) -> None:
    first, last = scene.screen_left >> 4, (scene.screen_left + SCREEN_WIDTH - 1) >> 4
    for place in range(SCREEN_COLUMNS):
        scene.footholds[place] = seen_column(scene, min(first + place, last))
    scene.enemy_count = 0
    for index in range(scene.mark_count):
        mark = scene.marks[index]
        if not is_on_screen(scene, mark):
            continue
        if mark.role == GROUND:
            scene.footholds[(mark.x >> 4) - first] |= bit_at(mark.y)
        elif not (mark.role == DANGER_UNLESS_COVERED and is_solid(scene, mark.x, mark.y)):
            scene.enemies[scene.enemy_count] = index
            scene.enemy_count += 1


@inlined
def _floor(bits: int, row: int) -> int:
    """The y of the surface in a column that Mario, coming along `row`, would have to stand on."""
    if bits >> row == 0:
        lowest = row
        while row > max(lowest - _JUMP_ROWS, 0) and not bits >> row & 1:
            row -= 1
        if not bits >> row & 1:
            return _NO_FLOOR
    while not bits >> row & 1:
        row += 1
    while row > 0 and bits >> (row - 1) & 1:
        row -= 1
    return STATUS_BAR_HEIGHT + TILE * row


@inlined
def _gauge_terrain(scene: Record, gauges: np.ndarray) -> None:
    centre, feet, first = scene.x + 8, scene.y + 32, scene.screen_left >> 4
    row, own = min(max(row_at(feet - 8), 0), ROWS - 1), min(max((centre >> 4) - first, 0), SCREEN_COLUMNS - 1)
    last = ((scene.screen_left + SCREEN_WIDTH - 1) >> 4) - first
    share = (centre & (TILE - 1)) / TILE
    before, edges = 0, 0
    for ahead in range(min(last + 1 - own, _PIT_SAMPLES)):
        bits, distance = np.int64(scene.footholds[own + ahead]), TILE * (first + own + ahead) - centre
        floor, is_pit = _floor(bits, row), bits >> row == 0
        if is_pit:
            gauges[PITS + ahead] += 1 - share
            if ahead:
                gauges[PITS + ahead - 1] += share
        if ahead == 0:
            gauges[DROP] = 1.0 if is_pit else _limited((floor - feet) / _SIGHT)
        elif floor < before and before != _NO_FLOOR and gauges[WALL] == 0:
            gauges[WALL], gauges[WALL_HEIGHT] = _nearness(distance), _limited((feet - floor) / 64)
        elif floor > before and edges < 2:
            gauges[NEXT_EDGE if edges else EDGE] = _nearness(distance)
            if not edges:
                gauges[EDGE_DEPTH] = _limited((floor - before) / _SIGHT)
            edges += 1
        if is_pit and gauges[PIT] == 0:
            gauges[PIT] = _nearness(distance)
        if gauges[PIT] > 0 and floor != _NO_FLOOR and gauges[FAR_SIDE] == 0:
            gauges[FAR_SIDE], gauges[FAR_SIDE_HEIGHT] = _nearness(distance), _limited((feet - floor) / 64)
        if ahead < 3:
            for rise in range(1, min(row, _JUMP_ROWS) + 1):
                if bits >> (row - rise) & 3 == 1:
                    gauges[CEILING] = max(gauges[CEILING], 1 - (rise - 1) / (_JUMP_ROWS + 1))
        before = floor


@inlined
def _gauge_enemies(scene: Record, gauges: np.ndarray) -> None:
    nearest, second, least, next_least = -1, -1, np.inf, np.inf
    for place in range(scene.enemy_count):
        index = int(scene.enemies[place])
        mark = scene.marks[index]
        right, down = mark.x - scene.x - 8, mark.y - scene.y - 24
        _spread(
            gauges,
            right + _FIELD_LEAD * (mark.speed_x - scene.speed_x),
            down + _FIELD_LEAD * mark.speed_y,
        )
        # What he has passed matters less.
        distance = max(right, -3 * right) + abs(down) / 2
        if distance < least:
            nearest, second, least, next_least = index, nearest, distance, least
        elif distance < next_least:
            second, next_least = index, distance
    for first, index, distance in (
        (ENEMIES, nearest, least),
        (ENEMIES + _GAUGES_AN_ENEMY, second, next_least),
    ):
        if distance < _SIGHT:
            mark, nearness = scene.marks[index], _nearness(distance)
            gauges[first] = nearness
            gauges[first + 1] = nearness * _limited((mark.x - scene.x - 8) / 32)
            gauges[first + 2] = nearness * _limited((mark.y - scene.y - 24) / 32)
            gauges[first + 3] = nearness * _limited(mark.speed_x / 2)
            gauges[first + 4] = nearness * (mark.role != PREY)


@inlined
def _spread(gauges: np.ndarray, right: float, down: float) -> None:
    """Share an enemy among the four nearest points of the field."""
    across, along = right / 24 + 0.5, down / 32 + 2
    left, top = int(np.floor(across)), int(np.floor(along))
    for row in range(max(top, 0), min(top + 2, _FIELD_ROWS)):
        for column in range(max(left, 0), min(left + 2, _FIELD_COLUMNS)):
            cell = FIELD + _FIELD_COLUMNS * row + column
            gauges[cell] = max(gauges[cell], (1 - abs(across - column)) * (1 - abs(along - row)))
