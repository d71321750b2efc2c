"""The four mazes as tables that compiled code can read: cells, moves between them, and distances."""

from functools import cache

import numpy as np

from neatgym_envs.mspacman.routes import LEG, ROUTE_CELLS, fill_routes

# One element of a structured array. Compiled code reads its fields as attributes.

# The left half of each maze, a character for every four pixels. Cells sit on every second character from the
# third, and on the last, which is the middle of the maze. A row that starts with a space is a tunnel.
_LEFT_HALVES = """
|# . . . . # . . . . |   |# . . . . . . . . . |   |# . . . . . . # . . |   |# . . . . . . . . . |
|# o ### . # . ######|   |# o ####### . ##### |   |# o ### . # . . . ##|   |# o # . ### . ######|
|# . . . . . . . . . |   |# . . # . . . # . . |   |# . . . . # . # . . |   |# . # . . . . # . . |
|### . # . ### . ####|   |### . # . # . # . ##|   |##### . ### . ##### |   |# . ### . # . # . ##|
|  . . # . . . . . . |   |### . # . # . . . . |   |# . . . . . . . . . |   |# . . . . # . . . . |
|### . ####### . ####|   |  . . . . ### . ####|   |# . ### . ### . ####|   |### . # . ### . ####|
|### . . . . . . ####|   |# . ### . . . . ####|   |# . # . . . # . ####|   |  . . # . . . . ####|
|### . ####### . ####|   |# . ### . ### . ####|   |# . # . # . # . ####|   |####### . ### . ####|
|  . . # . . . . . . |   |# . ### . # . . . . |   |  . . . # . . . . . |   |  . . # . # . . . . |
|### . # . # . # . ##|   |# . . . . . . ######|   |##### . ### . # . ##|   |### . # . # . # . ##|
|# . . . . # . # . . |   |##### . ### . # . . |   |# . . . . . . # . . |   |# . . . . . . # . . |
|# . ### . # . . . ##|   |# . . . . # . . . # |   |# . # . ### . . . ##|   |# . # . ### . ##### |
|# o ### . ##### . ##|   |# o ### . # . ##### |   |# o # . ### . # . ##|   |# o # . ### . # . . |
|# . . . . . . . . . |   |  . . . . # . . . . |   |# . . . . . . # . . |   |# . . . . . . . . ##|
"""
LAYOUTS = tuple(
    tuple(half + half[::-1] for half in halves)
    for halves in zip(*(line.split("|")[1::2] for line in _LEFT_HALVES.strip().splitlines()), strict=True)
)

UP, RIGHT, LEFT, DOWN = range(4)
STEP_X = (0, 1, -1, 0)
STEP_Y = (-1, 0, 0, 1)

# Positions are the game's own, as in its RAM. The last column is one cell in the middle of each tunnel.
COLUMN_X = (*range(18, 83, 8), 88, *range(94, 159, 8), 168)
ROW_Y = tuple(range(2, 159, 12))
WIDTH = 160
MIDDLE, TUNNEL = 9, 19
_CHARACTER = (*range(2, 19, 2), 19, *range(21, 38, 2), 0)
_SLOW_PIXELS = 7
POWER_PILLS = ((1, 0), (1, 18), (12, 0), (12, 18))

# Every table has this many cells, a whole number of vector registers. The spare ones are far from all others.
CELLS = 192
NOWHERE = CELLS - 1
FAR = 50

MAZE = np.dtype(
    [
        ("distance", "u1", (CELLS, CELLS)),
        ("row", "u1", CELLS),
        ("column", "u1", CELLS),
        ("x", "u1", CELLS),
        ("y", "u1", CELLS),
        ("cell_at", "u1", (len(ROW_Y), len(COLUMN_X))),
        # By cell and direction: the cell that a move leads to or NOWHERE, and the move's length in pixels.
        ("neighbour", "u1", (CELLS, 4)),
        ("length", "u1", (CELLS, 4)),
        # The same for a ghost, to whom the slow stretch of a tunnel counts double.
        ("ghost_length", "u1", (CELLS, 4)),
        # A bit for each open direction.
        ("exits", "u1", CELLS),
        # By cell and direction: the corridor's first junction, its distance, and the way back from it.
        ("junction", "u1", (CELLS, 4)),
        ("junction_distance", "u1", (CELLS, 4)),
        ("junction_back", "u1", (CELLS, 4)),
        # By cell and direction: her legs from there, soonest first, and the fastest ghost's times.
        ("route", LEG, (CELLS, 4, ROUTE_CELLS)),
        ("ghost_time", "u1", (CELLS, 4, CELLS)),
        # 0 where a new level has a pill, and FAR elsewhere.
        ("pill_gap", "u1", CELLS),
        # A cell's bit in the set of power pills, and by cell and set, the distance to the nearest of them.
        ("power_bit", "u1", CELLS),
        ("power_distance", "u1", (CELLS, 16)),
        # The tunnel cell in the upper and in the lower half: the same cell, if there is one tunnel.
        ("tunnels", "u1", 2),
        ("start", "u1"),
        ("door", "u1"),
        ("cells", "i2"),
        ("pills", "i2"),
    ]
)


@cache
def maze_tables() -> np.ndarray:
    """The four mazes, as an array of `MAZE` records."""
    mazes = np.zeros(len(LAYOUTS), MAZE)
    for maze, layout in zip(mazes, LAYOUTS, strict=True):
        _place_cells(maze, layout)
        _join_cells(maze)
        _measure_distances(maze)
        _place_pills(maze, layout)
        _follow_corridors(maze)
        fill_routes(maze)
    return mazes


def _place_cells(maze: np.void, layout: tuple[str, ...]) -> None:
    rows, columns = np.argwhere([[line[at] != "#" for at in _CHARACTER] for line in layout]).T
    maze["cells"] = size = len(rows)
    maze["row"][:size], maze["column"][:size] = rows, columns
    maze["x"][:size], maze["y"][:size] = np.take(COLUMN_X, columns), np.take(ROW_Y, rows)
    maze["cell_at"] = NOWHERE
    maze["cell_at"][rows, columns] = np.arange(size)
    maze["start"], maze["door"] = maze["cell_at"][[8, 4], MIDDLE]
    maze["tunnels"] = np.flatnonzero(columns == TUNNEL)[[0, -1]]


def _join_cells(maze: np.void) -> None:
    maze["neighbour"] = NOWHERE
    for cell in range(maze["cells"]):
        row, column = int(maze["row"][cell]), int(maze["column"][cell])
        right = (column + 1) % len(COLUMN_X)
        _join(maze, cell, RIGHT, maze["cell_at"][row, right], (COLUMN_X[right] - COLUMN_X[column]) % WIDTH)
        if row + 1 < len(ROW_Y):
            _join(maze, cell, DOWN, maze["cell_at"][row + 1, column], ROW_Y[row + 1] - ROW_Y[row])
    maze["exits"] = (maze["neighbour"] != NOWHERE) @ (1 << np.arange(4))
    maze["ghost_length"] = maze["length"]
    for tunnel in set(maze["tunnels"]):
        maze["ghost_length"][[tunnel, maze["neighbour"][tunnel, RIGHT]], [RIGHT, LEFT]] += _SLOW_PIXELS


def _join(maze: np.void, cell: int, direction: int, other: int, length: int) -> None:
    if other != NOWHERE:
        both_ways = [cell, other], [direction, DOWN - direction]
        maze["neighbour"][both_ways] = other, cell
        maze["length"][both_ways] = length


def _measure_distances(maze: np.void) -> None:
    distance, cells = maze["distance"], np.arange(maze["cells"])
    distance[:] = FAR
    distance[cells, cells] = 0
    for _ in range(FAR):
        np.minimum(distance, distance[maze["neighbour"]].min(axis=1) + 1, out=distance)


def _place_pills(maze: np.void, layout: tuple[str, ...]) -> None:
    maze["pill_gap"] = FAR
    for cell in range(maze["cells"]):
        if layout[maze["row"][cell]][_CHARACTER[maze["column"][cell]]] == ".":
            maze["pill_gap"][cell] = 0
    maze["pills"] = np.count_nonzero(maze["pill_gap"] == 0) + len(POWER_PILLS)
    cells = np.array([maze["cell_at"][place] for place in POWER_PILLS])
    bits = 1 << np.arange(len(cells))
    maze["power_bit"][cells] = bits
    for left in range(16):
        maze["power_distance"][:, left] = maze["distance"][:, cells[bits & left > 0]].min(axis=1, initial=FAR)


def _follow_corridors(maze: np.void) -> None:
    neighbour = maze["neighbour"].tolist()
    ways = [[way for way in range(4) if cells[way] != NOWHERE] for cells in neighbour]
    for start in range(maze["cells"]):
        for first in ways[start]:
            cell, heading, steps = neighbour[start][first], first, 1
            while len(ways[cell]) == 2:
                (heading,) = set(ways[cell]) - {DOWN - heading}
                cell, steps = neighbour[cell][heading], steps + 1
            maze["junction"][start, first] = cell
            maze["junction_distance"][start, first] = steps
            maze["junction_back"][start, first] = DOWN - heading
