"""Tables of the quickest ways on from each move, for her and for a ghost. Neither turns back."""

import numpy as np

from neatgym_envs.compiled import kernel
from neatgym_envs.mspacman import rules

# A third of a frame, in which each of her moves takes a whole number.
TICKS_A_FRAME = 3
# A ghost's times are kept in a byte each, in units of two frames.
GHOST_TICKS = 6
# Her routes end after the cells that she reaches soonest.
ROUTE_CELLS = 112
LEG = np.dtype([("cell", "u1"), ("before", "u1"), ("ticks", "u1")])
_NEVER = 30_000


def fill_routes(maze: np.void) -> None:
    fastest = rules.GHOST_SPEED[rules.NORMAL, -1, [1, 0, 0, 1]]
    ticks, _ = _quickest_ways(maze, maze["ghost_length"] / fastest)
    maze["ghost_time"] = np.minimum((ticks + GHOST_TICKS // 2) // GHOST_TICKS, 255)

    ticks, before = _quickest_ways(maze, maze["length"] / rules.HER_SPEED)
    cells = np.argsort(ticks, kind="stable")[..., :ROUTE_CELLS]
    before = np.take_along_axis(before, cells, -1)
    legs = np.take_along_axis(ticks, cells, -1) - np.take_along_axis(ticks, before, -1)
    legs[..., 0] = TICKS_A_FRAME * maze["length"] / rules.HER_SPEED
    maze["route"]["cell"], maze["route"]["before"], maze["route"]["ticks"] = cells, before, legs


def _quickest_ways(maze: np.void, frames: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """By cell, direction and goal: the ticks from the end of that move, and the cell before the goal."""
    shape = maze["ghost_time"].shape
    ticks, before = np.full(shape, _NEVER, np.int16), np.zeros(shape, np.uint8)
    costs = np.rint(TICKS_A_FRAME * frames).astype(np.int16)
    _relax(maze["neighbour"].copy(), costs, ticks, before, np.zeros(256, np.uint8))
    return ticks, before


@kernel
def _relax(
    neighbour: np.ndarray, costs: np.ndarray, ticks: np.ndarray, before: np.ndarray, ring: np.ndarray
) -> None:
    """Bellman-Ford from each move, with the cells that have improved waiting in `ring`."""
    for start in range(len(neighbour)):
        for direction in range(4):
            if costs[start, direction] == 0:
                continue
            best, came = ticks[start, direction], before[start, direction]
            ring[0] = first = neighbour[start, direction]
            best[first], came[first] = 0, start
            head, tail = 0, 1
            while head < tail:
                cell, head = ring[head % len(ring)], head + 1
                for way in range(4):
                    other, time = neighbour[cell, way], best[cell] + costs[cell, way]
                    if costs[cell, way] and other != came[cell] and time < best[other]:
                        best[other], came[other] = time, cell
                        ring[tail % len(ring)], tail = other, tail + 1
