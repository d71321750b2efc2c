"""The observation: a row of features for each direction, computed from a scene that either game fills in."""

import numpy as np
from gymnasium import spaces

from neatgym_envs.compiled import kernel
from neatgym_envs.mspacman.mazes import CELLS, FAR, NOWHERE, Record

SCENE = np.dtype(
    [
        # 0 where a pill lies and FAR elsewhere, so that the nearest pill is one vectorised minimum.
        ("pill_gap", "u1", CELLS),
        # For each ghost, its nearest cell and the two ends of its move; NOWHERE if it is out of play.
        ("ghost_cell", "u1", 4),
        ("ghost_from", "u1", 4),
        ("ghost_to", "u1", 4),
        ("edible", "u1", 4),
        ("edible_frames", "f4"),
        ("maze", "u1"),
        ("cell", "u1"),
        ("power_pills", "u1"),
        ("fruit_cell", "u1"),
    ]
)

# The columns of a row. Ghosts come nearest first.
GHOST_DISTANCES, GHOST_STATES = slice(0, 8, 2), slice(1, 8, 2)
PILL, POWER_PILL, APPROACHING = 8, 9, 10
EDIBLE_TIME, SAFE_OPTIONS, FRUIT = 14, 15, 16
NARROW, WIDE = 10, 17

# Time is given as the cells that she can cover in it, to compare with the distances.
FRAMES_PER_CELL = 12

_DISTANCE, _SIGN = (0, FAR), (-1, 1)
_TEN = [_DISTANCE, _SIGN] * 4 + [_DISTANCE] * 2
_BOUNDS = {"ten": _TEN, "wide": [*_TEN, *[_SIGN] * 4, _DISTANCE, (0, 3), _DISTANCE]}


def feature_space(features: str) -> spaces.Box:
    if features not in tuple(_BOUNDS):
        raise ValueError(f"features must be 'ten' or 'wide', not {features!r}")
    low, high = np.array([_BOUNDS[features]] * 4, np.float32).transpose(2, 0, 1)
    return spaces.Box(low.copy(), high.copy())


@kernel
def observe(maze: Record, scene: Record, observation: np.ndarray, mask: np.ndarray) -> None:
    """Fill the flat `observation`, whose size says which features are wanted, and the action mask."""
    width = WIDE if observation.size > 4 * NARROW else NARROW
    observation[:] = 0
    for direction in range(4):
        cell = maze.neighbour[scene.cell, direction]
        mask[direction] = cell != NOWHERE
        if cell != NOWHERE:
            row = observation[direction * width : (direction + 1) * width]
            _describe_ghosts(maze, scene, cell, row)
            row[PILL] = nearest_pill(maze, scene, cell)
            row[POWER_PILL] = maze.power_distance[cell, scene.power_pills]
            if width == WIDE:
                row[EDIBLE_TIME] = scene.edible_frames / FRAMES_PER_CELL
                row[SAFE_OPTIONS] = _safe_options(maze, scene, direction)
                row[FRUIT] = maze.distance[cell, scene.fruit_cell]


@kernel
def _describe_ghosts(maze: Record, scene: Record, cell: int, row: np.ndarray) -> None:
    ranked = _sorted(
        _ghost_key(maze, scene, cell, 0),
        _ghost_key(maze, scene, cell, 1),
        _ghost_key(maze, scene, cell, 2),
        _ghost_key(maze, scene, cell, 3),
    )
    for rank in range(4):
        row[2 * rank] = ranked[rank] >> 3
        row[2 * rank + 1] = (ranked[rank] >> 1 & 2) - 1
    if row.size == WIDE:
        for rank in range(4):
            ghost = ranked[rank] & 3
            closer = maze.distance[cell, scene.ghost_to[ghost]] < maze.distance[cell, scene.ghost_from[ghost]]
            row[APPROACHING + rank] = 1 if closer else -1


@kernel
def _ghost_key(maze: Record, scene: Record, cell: int, ghost: int) -> int:
    """Distance, edibility and identity in one number. At equal distance, a dangerous ghost sorts first."""
    return int(np.int64(maze.distance[cell, scene.ghost_cell[ghost]]) * 8 + scene.edible[ghost] * 4 + ghost)


@kernel
def _sorted(a: int, b: int, c: int, d: int) -> tuple[int, int, int, int]:
    """A sorting network, which has no branch to mispredict."""
    a, b, c, d = min(a, b), max(a, b), min(c, d), max(c, d)
    a, b, c, d = min(a, c), min(b, d), max(a, c), max(b, d)
    return a, min(b, c), max(b, c), d


@kernel
def nearest_pill(maze: Record, scene: Record, cell: int) -> np.uint8:
    nearest = np.uint8(FAR)
    for other in range(CELLS):
        nearest = min(nearest, max(maze.distance[cell, other], scene.pill_gap[other]))
    return nearest


@kernel
def _safe_options(maze: Record, scene: Record, direction: int) -> int:
    """How many junctions beyond the next one she reaches, through it, before any dangerous ghost can."""
    junction = maze.junction[scene.cell, direction]
    steps = maze.junction_distance[scene.cell, direction]
    if not _gets_there_first(maze, scene, junction, steps):
        return 0
    options = 0
    for way in range(4):
        if maze.exits[junction] >> way & 1 and way != maze.junction_back[scene.cell, direction]:
            further = steps + maze.junction_distance[junction, way]
            options += _gets_there_first(maze, scene, maze.junction[junction, way], further)
    return options


@kernel
def _gets_there_first(maze: Record, scene: Record, cell: int, steps: int) -> bool:
    first = True
    for ghost in range(4):
        harmless = scene.edible[ghost] * scene.edible_frames > steps * FRAMES_PER_CELL
        first &= harmless | (maze.distance[cell, scene.ghost_cell[ghost]] > steps)
    return first
