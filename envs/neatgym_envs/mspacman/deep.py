"""The deep features: where she gets before any ghost can, and what the level's ghosts and fruit are worth.

They take every ghost to be on its quickest way to every cell at once, so they foretell no ghost's turn.
"""

from typing import Any

import numba
import numpy as np
from numba.core import cgutils
from numba.extending import intrinsic

from neatgym_envs.compiled import inlined, kernel
from neatgym_envs.mspacman import rules
from neatgym_envs.mspacman.mazes import CELLS, FAR, NOWHERE, POWER_PILLS, Record
from neatgym_envs.mspacman.moves import opposite
from neatgym_envs.mspacman.routes import GHOST_TICKS, ROUTE_CELLS, TICKS_A_FRAME

ROOM, DEPTH, NEAR_LEAD, FAR_LEAD = range(17, 21)
SAFE_PILL, SAFE_POWER_PILL, SAFE_FRUIT, PREY = range(21, 25)
FRUIT_WORTH, GHOST_WORTH, PILLS_LEFT, TURNS_BACK = range(25, 29)
TO_PILL, TO_POWER_PILL, TO_FRUIT, TO_PREY, SPENDS, AMBUSH = range(29, 35)
SHARE, HOPE = range(35, 37)
BOUNDS = [(0, ROUTE_CELLS), (0, 1), *[(-1, 1)] * 2, *[(0, FAR)] * 4, *[(0, 1)] * 12]

_CELL_TICKS = 12 * TICKS_A_FRAME
_PILL_TICKS = 8
_SPEEDS = rules.GHOST_SPEED[rules.NORMAL].mean(axis=1)
# She must be this far ahead at a cell: the observation comes early, and a ghost kills from some pixels away.
_CLEARANCE = TICKS_A_FRAME * (rules.OBSERVATION_LEAD + rules.TOUCH / _SPEEDS)
_NEAR, _FAR = 4 * _CELL_TICKS, 10 * _CELL_TICKS
_NEVER = 10_000
_LONGEST_EDIBLE = 500
# In sixteenths: each ghost's ticks for a unit of the fastest one's table.
_SLOWNESS = np.rint(16 * GHOST_TICKS * _SPEEDS[-1] / _SPEEDS).astype(np.uint16)
# The share of its way that an edible ghost loses.
_EDIBLE_LOSS = 1 - rules.GHOST_SPEED[rules.EDIBLE].mean(axis=1) / _SPEEDS


_WORKSPACE = numba.from_dtype(np.dtype([(name, "i2", CELLS) for name in ("threat", "drag", "arrival", "lead")]))


@intrinsic
def _workspace(_context: Any) -> Any:
    """A record on the calling kernel's stack, since kernels have no heap."""

    def generate(context: Any, builder: Any, *_: Any) -> Any:
        record = cgutils.alloca_once(builder, context.get_data_type(_WORKSPACE))
        record.align = 32
        return record

    return _WORKSPACE(), generate


@kernel
def describe_deeply(maze: Record, scene: Record, observation: np.ndarray) -> None:
    """Fill the deep columns of each open direction's row."""
    work = _workspace()
    threat, drag, arrival, lead = work.threat, work.drag, work.arrival, work.lead
    _time_ghosts(maze, scene, threat)
    pills = np.int16(0)
    for cell in range(CELLS):
        drag[cell] = _PILL_TICKS * (scene.pill_gap[cell] == 0)
        pills = np.int16(pills + (scene.pill_gap[cell] == 0))
    fruit_worth = rules.FRUIT_POINTS[scene.fruit_kind] / rules.FRUIT_POINTS[-1]
    ghost_worth, width = scene.power_frames / _LONGEST_EDIBLE, observation.size // 4
    for direction in range(4):
        cell = maze.neighbour[scene.cell, direction]
        if cell != NOWHERE:
            row = observation[direction * width : (direction + 1) * width]
            _race(maze.route[scene.cell, direction], _PILL_TICKS * scene.on_pill, threat, drag, arrival, lead)
            _describe_room(drag, arrival, lead, row)
            _describe_goals(maze, scene, cell, arrival, lead, row)
            row[FRUIT_WORTH], row[GHOST_WORTH] = fruit_worth, ghost_worth
            row[PILLS_LEFT] = pills / maze.pills
            row[TURNS_BACK] = direction == opposite(scene.heading)
            if scene.power_pills & maze.power_bit[cell]:
                row[SPENDS], row[AMBUSH] = ghost_worth, _gathering(maze, scene)
    hunting = scene.edible[0] | scene.edible[1] | scene.edible[2] | scene.edible[3]
    exits = maze.exits[scene.cell]
    _point(observation, exits, 8, SAFE_PILL, TO_PILL, 1.0)
    _point(observation, exits, 9, SAFE_POWER_PILL, TO_POWER_PILL, ghost_worth * (1 - hunting))
    _point(observation, exits, 16, SAFE_FRUIT, TO_FRUIT, np.sqrt(fruit_worth))
    _point(observation, exits, PREY, PREY, TO_PREY, 1.0)


@inlined
def _point(observation: np.ndarray, exits: int, plain: int, safe: int, column: int, worth: float) -> None:
    """Put a goal's worth in the row with the shortest way to it. A safe way goes before any other."""
    width, best, least = observation.size // 4, 0, np.float32(2 * FAR)
    for direction in range(4):
        start = direction * width
        length = observation[start + plain] + observation[start + safe]
        if exits >> direction & (length < least):
            best, least = start, length
    observation[best + column] = worth * (least < 2 * FAR)


@inlined
def _time_ghosts(maze: Record, scene: Record, threat: np.ndarray) -> None:
    """For each cell, the tick until which she is safe there."""
    for cell in range(CELLS):
        threat[cell] = _NEVER
    for ghost in range(4):
        start, heading = scene.ghost_start[ghost], scene.ghost_heading[ghost]
        if scene.ghost_cell[ghost] == NOWHERE:
            continue
        harmless = scene.edible[ghost] * scene.edible_frames * TICKS_A_FRAME
        speed = rules.GHOST_SPEED[rules.NORMAL, ghost, np.int64(heading % 3 == 0)]
        delay = scene.ghost_pixels[ghost] / speed * TICKS_A_FRAME + harmless * _EDIBLE_LOSS[ghost]
        soonest, first = np.int16(harmless - _CLEARANCE[ghost]), np.int16(delay - _CLEARANCE[ghost])
        if start == NOWHERE:
            # Leaving the pen, it may go either way.
            times, slowness = maze.distance[maze.door], np.uint16(_SLOWNESS[ghost] * 6)
        else:
            times, slowness = maze.ghost_time[start, heading], _SLOWNESS[ghost]
            # She can't slip through it between two cells.
            threat[start] = min(threat[start], max(soonest, first))
        for cell in range(CELLS):
            time = np.int16(first + (np.uint16(times[cell] * slowness) >> 4))
            threat[cell] = min(threat[cell], max(soonest, time))


@inlined
def _race(
    route: np.ndarray, delay: int, threat: np.ndarray, drag: np.ndarray, arrival: np.ndarray, lead: np.ndarray
) -> None:
    """For each cell of a route, when she arrives, and her least lead over the ghosts on the way."""
    for cell in range(CELLS):
        arrival[cell], lead[cell] = 0, -_NEVER
    first, time = route[0].cell, route[0].ticks + delay
    arrival[first], lead[first] = time, min(threat[route[0].before], threat[first] - time)
    for index in range(1, ROUTE_CELLS):
        leg = route[index]
        time = arrival[leg.before] + drag[leg.before] + leg.ticks
        arrival[leg.cell], lead[leg.cell] = time, min(lead[leg.before], threat[leg.cell] - time)


@inlined
def _describe_room(drag: np.ndarray, arrival: np.ndarray, lead: np.ndarray, row: np.ndarray) -> None:
    zero, never, lost = np.int16(0), np.int16(_NEVER), np.int16(-_NEVER)
    room, depth, pill, near, far = zero, zero, never, lost, lost
    hope = zero
    for cell in range(CELLS):
        time, ahead = arrival[cell], lead[cell]
        room = np.int16(room + (ahead > 0))
        depth = max(depth, time if ahead > 0 else zero)
        pill = min(pill, time if (ahead > 0) & (drag[cell] > 0) else never)
        near = max(near, ahead if time >= _NEAR else lost)
        far = max(far, ahead if time >= _FAR else lost)
        hope = np.int16(hope + min(max(ahead, zero), np.int16(3 * _CELL_TICKS)))
    row[SHARE], row[HOPE] = np.sqrt(room / ROUTE_CELLS), np.sqrt(hope / ROUTE_CELLS / (3 * _CELL_TICKS))
    row[ROOM], row[DEPTH], row[SAFE_PILL] = room, min(depth / _CELL_TICKS / 20, 1), _cells_on(pill)
    row[NEAR_LEAD], row[FAR_LEAD] = (near - 9) / (abs(near - 9) + 18), far / (abs(far) + _CELL_TICKS)


@inlined
def _describe_goals(
    maze: Record, scene: Record, cell: int, arrival: np.ndarray, lead: np.ndarray, row: np.ndarray
) -> None:
    power = prey = _NEVER
    for index in range(4):
        at = maze.cell_at[POWER_PILLS[index]]
        power = min(power, arrival[at] if scene.power_pills >> index & (lead[at] > 0) else _NEVER)
        at = scene.ghost_cell[index]
        prey = min(prey, arrival[at] if scene.edible[index] & (lead[at] > 0) else _NEVER)
    row[SAFE_POWER_PILL], row[PREY] = _cells_on(power), _cells_on(prey)
    row[SAFE_FRUIT] = _cells_on(arrival[scene.fruit_cell] if lead[scene.fruit_cell] > 0 else _NEVER)


@inlined
def _cells_on(ticks: int) -> float:
    """A time of arrival as a distance from the cell that the move leads to."""
    return min(max(ticks / _CELL_TICKS - 1, 0), FAR)


@inlined
def _gathering(maze: Record, scene: Record) -> float:
    """How well the dangerous ghosts lie for a power pill: 1 if all are at her cell, and 0 if out of reach."""
    reach, total = scene.power_frames / 24 + 1, 0.0
    for ghost in range(4):
        nearness = max(1 - maze.distance[scene.cell, scene.ghost_cell[ghost]] / reach, 0)
        total += nearness * (1 - scene.edible[ghost])
    return total / 4
