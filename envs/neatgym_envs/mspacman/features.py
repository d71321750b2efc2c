"""The observation: a row of features for each direction, computed from a scene that either game fills in."""

import numpy as np
from gymnasium import spaces

from neatgym_envs.compiled import Record, inlined, kernel
from neatgym_envs.mspacman import rules
from neatgym_envs.mspacman.mazes import CELLS, FAR, NOWHERE, POWER_PILLS
from neatgym_envs.mspacman.moves import opposite
from neatgym_envs.mspacman.race import (
    AMPLE_LEAD,
    CELL_TICKS,
    NEVER,
    Survey,
    new_race,
    run_race,
    safe_arrival,
    set_course,
)
from neatgym_envs.mspacman.routes import ROUTE_CELLS, TICKS_A_FRAME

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
        # The rest is for the deep features. Each ghost's move: the cell that it left, and the pixels to go.
        ("ghost_start", "u1", 4),
        ("ghost_heading", "u1", 4),
        ("ghost_pixels", "u1", 4),
        # How long a power pill would last.
        ("power_frames", "i2"),
        ("fruit_kind", "u1"),
        ("heading", "u1"),
        # Whether her cell has or just had a pill, which slows her next move.
        ("on_pill", "u1"),
    ]
)

# The columns of a row. Ghosts come nearest first.
GHOST_DISTANCES, GHOST_STATES = slice(0, 8, 2), slice(1, 8, 2)
PILL, POWER_PILL, APPROACHING = 8, 9, 10
EDIBLE_TIME, SAFE_OPTIONS, FRUIT = 14, 15, 16
ROOM, ROOM_SHARE, SLACK, DEPTH, NEAR_LEAD, FAR_LEAD = range(17, 23)
SAFE_PILL, SAFE_POWER_PILL, SAFE_FRUIT, SAFE_PREY = range(23, 27)
TO_PILL, TO_POWER_PILL, TO_FRUIT, TO_PREY = range(27, 31)
FRUIT_WORTH, GHOST_WORTH, SPENDS, AMBUSH, PILLS_LEFT, TURNS_BACK = range(31, 37)
NARROW, WIDE, DEEP = 10, 17, 37

# Time is given as the cells that she can cover in it, to compare with the distances.
FRAMES_PER_CELL = CELL_TICKS // TICKS_A_FRAME
FULL_DEPTH = 20 * CELL_TICKS
# A lead of a few frames is spent by the next pill, so the near one counts from there.
_NARROW_LEAD = 3 * TICKS_A_FRAME
_LONGEST_POWER = 508

_DISTANCE, _SIGN, _SHARE = (0, FAR), (-1, 1), (0, 1)
_TEN = [_DISTANCE, _SIGN] * 4 + [_DISTANCE] * 2
_WIDE = [*_TEN, *[_SIGN] * 4, _DISTANCE, (0, 3), _DISTANCE]
_DEEP = [*_WIDE, (0, ROUTE_CELLS), *[_SHARE] * 3, *[_SIGN] * 2, *[_DISTANCE] * 4, *[_SHARE] * 10]
_BOUNDS = {"ten": _TEN, "wide": _WIDE, "deep": _DEEP}


def feature_space(features: str) -> spaces.Box:
    if features not in tuple(_BOUNDS):
        raise ValueError(f"features must be 'ten', 'wide' or 'deep', not {features!r}")
    low, high = np.array([_BOUNDS[features]] * 4, np.float32).transpose(2, 0, 1)
    return spaces.Box(low.copy(), high.copy())


@kernel
def observe(maze: Record, scene: Record, observation: np.ndarray, mask: np.ndarray) -> None:
    """Fill the flat `observation`, whose size says which features are wanted, and the action mask."""
    width = observation.size // 4
    observation[:] = 0
    for direction in range(4):
        cell = maze.neighbour[scene.cell, direction]
        mask[direction] = cell != NOWHERE
        if cell != NOWHERE:
            row = observation[direction * width : (direction + 1) * width]
            _describe_ghosts(maze, scene, cell, row)
            row[PILL] = nearest_pill(maze, scene, cell)
            row[POWER_PILL] = maze.power_distance[cell, scene.power_pills]
            if width >= WIDE:
                row[EDIBLE_TIME] = scene.edible_frames / FRAMES_PER_CELL
                row[SAFE_OPTIONS] = _safe_options(maze, scene, direction)
                row[FRUIT] = maze.distance[cell, scene.fruit_cell]
    if width == DEEP:
        _observe_deeply(maze, scene, observation)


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
    if row.size >= WIDE:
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


@kernel
def _observe_deeply(maze: Record, scene: Record, observation: np.ndarray) -> None:
    race = new_race()
    set_course(maze, scene, race)
    fruit_worth = rules.FRUIT_POINTS[scene.fruit_kind] / rules.FRUIT_POINTS[-1]
    ghost_worth, pills = scene.power_frames / _LONGEST_POWER, np.int16(0)
    for cell in range(CELLS):
        pills = np.int16(pills + (scene.pill_gap[cell] == 0))
    for direction in range(4):
        cell = maze.neighbour[scene.cell, direction]
        if cell != NOWHERE:
            row = observation[direction * DEEP : (direction + 1) * DEEP]
            _describe_room(run_race(maze, scene, direction, race), row)
            _describe_goals(maze, scene, race, row)
            row[FRUIT_WORTH], row[GHOST_WORTH], row[PILLS_LEFT] = fruit_worth, ghost_worth, pills / maze.pills
            row[TURNS_BACK] = direction == opposite(scene.heading)
            if scene.power_pills & maze.power_bit[cell]:
                row[SPENDS], row[AMBUSH] = ghost_worth, _gathering(maze, scene)
    hunting = scene.edible[0] | scene.edible[1] | scene.edible[2] | scene.edible[3]
    exits = maze.exits[scene.cell]
    _point(observation, exits, PILL, SAFE_PILL, TO_PILL, 1.0)
    _point(observation, exits, POWER_PILL, SAFE_POWER_PILL, TO_POWER_PILL, ghost_worth * (1 - hunting))
    _point(observation, exits, FRUIT, SAFE_FRUIT, TO_FRUIT, np.sqrt(fruit_worth))
    _point(observation, exits, SAFE_PREY, SAFE_PREY, TO_PREY, 1.0)


@inlined
def _describe_room(survey: Survey, row: np.ndarray) -> None:
    row[ROOM], row[ROOM_SHARE] = survey.room, np.sqrt(survey.room / ROUTE_CELLS)
    row[SLACK] = np.sqrt(survey.slack / (ROUTE_CELLS * AMPLE_LEAD))
    row[DEPTH], row[SAFE_PILL] = min(survey.depth / FULL_DEPTH, 1), _cells_on(survey.pill)
    row[NEAR_LEAD] = _squashed(survey.near_lead - _NARROW_LEAD, CELL_TICKS // 2)
    row[FAR_LEAD] = _squashed(survey.far_lead, CELL_TICKS)


@inlined
def _describe_goals(maze: Record, scene: Record, race: Record, row: np.ndarray) -> None:
    power_pill = prey = NEVER
    for index in range(4):
        if scene.power_pills >> index & 1:
            power_pill = min(power_pill, safe_arrival(race, maze.cell_at[POWER_PILLS[index]]))
        if scene.edible[index]:
            prey = min(prey, safe_arrival(race, scene.ghost_cell[index]))
    row[SAFE_POWER_PILL], row[SAFE_PREY] = _cells_on(power_pill), _cells_on(prey)
    row[SAFE_FRUIT] = _cells_on(safe_arrival(race, scene.fruit_cell))


@inlined
def _point(observation: np.ndarray, exits: int, plain: int, safe: int, column: int, worth: float) -> None:
    """Put a goal's worth in the row where its plain and its safe distance add up to the least."""
    best, least = 0, np.float32(2 * FAR)
    for direction in range(4):
        start = direction * DEEP
        length = observation[start + plain] + observation[start + safe]
        if exits >> direction & 1 and length < least:
            best, least = start, length
    observation[best + column] = worth * (least < 2 * FAR)


@inlined
def _gathering(maze: Record, scene: Record) -> float:
    """How well the dangerous ghosts lie for a power pill: 1 if all are at her cell, and 0 if out of reach."""
    # She gains on a fleeing ghost at half her speed.
    reach, total = 1 + scene.power_frames / (2 * FRAMES_PER_CELL), 0.0
    for ghost in range(4):
        nearness = max(1 - maze.distance[scene.cell, scene.ghost_cell[ghost]] / reach, 0)
        total += nearness * (1 - scene.edible[ghost])
    return total / 4


@inlined
def _cells_on(ticks: int) -> float:
    """A time of arrival as a distance from the cell that the move leads to."""
    return min(max(ticks / CELL_TICKS - 1, 0), FAR)


@inlined
def _squashed(ticks: int, half: int) -> float:
    return ticks / (abs(ticks) + half)
