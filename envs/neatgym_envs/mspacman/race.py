"""Her race against the ghosts to each cell, from which the deep features are read. Times are in ticks.

Every ghost is taken to be on its quickest way to every cell at once, so no ghost's turn is foretold.
"""

from typing import Any, NamedTuple

import numba
import numpy as np
from numba.core import cgutils
from numba.extending import intrinsic

from neatgym_envs.compiled import Record, inlined
from neatgym_envs.mspacman import rules
from neatgym_envs.mspacman.mazes import CELLS, NOWHERE, STEP_Y
from neatgym_envs.mspacman.routes import GHOST_TICKS, ROUTE_CELLS, TICKS_A_FRAME

CELL_TICKS = 12 * TICKS_A_FRAME
NEVER = 10_000
NEAR_HORIZON, FAR_HORIZON = 4 * CELL_TICKS, 10 * CELL_TICKS
AMPLE_LEAD = 3 * CELL_TICKS

_PILL_TICKS = round(TICKS_A_FRAME * rules.PILL_DRAG / min(rules.HER_SPEED))
_SPEEDS = rules.GHOST_SPEED[rules.NORMAL].mean(axis=1)
# She must be this far ahead at a cell: the observation comes early, and a ghost kills from some pixels away.
_CLEARANCE = TICKS_A_FRAME * (rules.OBSERVATION_LEAD + rules.TOUCH / _SPEEDS)
# In sixteenths: each ghost's ticks for a unit of the fastest one's table.
_SLOWNESS = np.rint(16 * GHOST_TICKS * _SPEEDS[-1] / _SPEEDS).astype(np.uint16)
# The share of its way that an edible ghost loses.
_EDIBLE_LOSS = 1 - rules.GHOST_SPEED[rules.EDIBLE].mean(axis=1) / _SPEEDS

# By cell: until when she is safe there, what its pill costs her, when she arrives, and her least lead so far.
_RACE = numba.from_dtype(np.dtype([(name, "i2", CELLS) for name in ("deadline", "drag", "arrival", "lead")]))


class Survey(NamedTuple):
    """One direction's race. A cell is safe if she leads all the way there."""

    room: int
    """The number of safe cells."""
    slack: int
    """The sum of their leads, each at most `AMPLE_LEAD`."""
    depth: int
    """When she reaches the last of them."""
    pill: int
    """When she reaches the first that has a pill."""
    near_lead: int
    far_lead: int
    """Those of the best ways to the two horizons."""


@intrinsic
def new_race(_context: Any) -> Any:
    """A record on the calling kernel's stack, since kernels have no heap."""

    def generate(context: Any, builder: Any, *_: Any) -> Any:
        record = cgutils.alloca_once(builder, context.get_data_type(_RACE))
        record.align = 32
        return record

    return _RACE(), generate


@inlined
def set_course(maze: Record, scene: Record, race: Record) -> None:
    """Fill in what all directions share."""
    for cell in range(CELLS):
        race.deadline[cell], race.drag[cell] = NEVER, _PILL_TICKS * (scene.pill_gap[cell] == 0)
    for ghost in range(4):
        if scene.ghost_cell[ghost] != NOWHERE:
            _time_ghost(maze, scene, ghost, race.deadline)


@inlined
def _time_ghost(maze: Record, scene: Record, ghost: int, deadline: np.ndarray) -> None:
    start, heading = scene.ghost_start[ghost], scene.ghost_heading[ghost]
    harmless = scene.edible[ghost] * scene.edible_frames * TICKS_A_FRAME
    speed = rules.GHOST_SPEED[rules.NORMAL, ghost, abs(STEP_Y[heading])]
    delay = scene.ghost_pixels[ghost] / speed * TICKS_A_FRAME + harmless * _EDIBLE_LOSS[ghost]
    soonest, first = np.int16(harmless - _CLEARANCE[ghost]), np.int16(delay - _CLEARANCE[ghost])
    if start == NOWHERE:
        # Leaving the pen, or turned round in a corner, it may go any way.
        times = maze.distance[scene.ghost_cell[ghost]]
        slowness = np.uint16(_SLOWNESS[ghost] * (CELL_TICKS // GHOST_TICKS))
    else:
        times, slowness = maze.ghost_time[start, heading], _SLOWNESS[ghost]
        # She can't slip through it between two cells.
        deadline[start] = min(deadline[start], max(soonest, first))
    for cell in range(CELLS):
        time = np.int16(first + (np.uint16(times[cell] * slowness) >> 4))
        deadline[cell] = min(deadline[cell], max(soonest, time))


@inlined
def run_race(maze: Record, scene: Record, direction: int, race: Record) -> Survey:
    route, arrival, lead = maze.route[scene.cell, direction], race.arrival, race.lead
    for cell in range(CELLS):
        arrival[cell], lead[cell] = 0, -NEVER
    first, time = route[0].cell, route[0].ticks + _PILL_TICKS * scene.on_pill
    arrival[first], lead[first] = time, min(race.deadline[scene.cell], race.deadline[first] - time)
    for index in range(1, ROUTE_CELLS):
        leg = route[index]
        time = arrival[leg.before] + race.drag[leg.before] + leg.ticks
        arrival[leg.cell], lead[leg.cell] = time, min(lead[leg.before], race.deadline[leg.cell] - time)
    return _survey(race)


@inlined
def safe_arrival(race: Record, cell: int) -> int:
    return race.arrival[cell] if race.lead[cell] > 0 else NEVER


@inlined
def _survey(race: Record) -> Survey:
    """It keeps to 16 bits, in which the loop is vectorised best."""
    zero, never, lost = np.int16(0), np.int16(NEVER), np.int16(-NEVER)
    room, slack, depth, pill, near, far = zero, zero, zero, never, lost, lost
    for cell in range(CELLS):
        time, lead = race.arrival[cell], race.lead[cell]
        room = np.int16(room + (lead > 0))
        slack = np.int16(slack + min(max(lead, zero), np.int16(AMPLE_LEAD)))
        depth = max(depth, time if lead > 0 else zero)
        pill = min(pill, time if (lead > 0) & (race.drag[cell] > 0) else never)
        near = max(near, lead if time >= NEAR_HORIZON else lost)
        far = max(far, lead if time >= FAR_HORIZON else lost)
    return Survey(int(room), int(slack), int(depth), int(pill), int(near), int(far))
