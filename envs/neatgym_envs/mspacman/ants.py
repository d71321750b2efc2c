"""Two colonies of ants, which walk the maze from each open direction and lay pheromone on their way.

Collectors seek points, and explorers a safe way out. The idea is from Recio and others (2012), and the
details are ours. Times are counted in cells: one is about what she takes for a move.
"""

from typing import NamedTuple

import numpy as np

from neatgym_envs.compiled import Record, inlined, kernel
from neatgym_envs.mspacman import rules
from neatgym_envs.mspacman.features import FRAMES_PER_CELL, nearest_pill
from neatgym_envs.mspacman.mazes import CELLS, FAR, NOWHERE, STEP_Y
from neatgym_envs.mspacman.moves import opposite
from neatgym_envs.mspacman.state import draw

COLLECTORS, EXPLORERS = range(2)
WALK = 24
"""The most moves of one ant."""

COLONY = np.dtype(
    [
        ("random", "i8"),
        # By caste, cell and direction.
        ("pheromone", "f8", (2, CELLS, 4)),
        # By cell: the soonest that a ghost could catch her there, the worth of what lies there, and the pull
        # of all that lies around.
        ("threat", "f8", CELLS),
        ("prize", "f8", CELLS),
        ("scent", "f8", CELLS),
        # Working space.
        ("fading", "f8", FAR + 1),
        ("arrival", "f8", CELLS),
        ("appeal", "f8", 4),
        ("queue", "u1", CELLS),
        ("visited", "u1", CELLS),
        ("walked_cells", "u1", WALK),
        ("walked_ways", "u1", WALK),
    ],
    align=True,
)

_NEVER = 1000.0
_EDIBLE_PACE = 0.55
"""An edible ghost's speed, as a share of its usual one."""
_LONGEST_POWER_CELLS = 41.0
"""About how far she gets while the first power pill lasts."""
_TRACE = 1e-9
_DICE = 1 << 16


class Instincts(NamedTuple):
    """The colony's numbers, from `benchmarks/mspacman_ants.py`. A worth is in pills."""

    alarm: float = 6.26
    """The explorers decide when a ghost could catch her this soon."""
    margin: float = 1.58
    """An ant is safe with this lead over the ghosts, and ever less so below it."""
    ghost_delay: float = 0.857
    """Ghosts are expected to take so many times as long as their shortest way does."""
    horizon: float = 11.8
    """A prize that is so far off counts for 1/e of its worth."""
    ghost_worth: float = 49.1
    fruit_worth: float = 52.6
    chase: float = 1.48
    """An edible ghost is a prize if its time lasts for so many times its distance."""
    ambush: float = 18.3
    """What a power pill gains in worth for each ghost beside it."""
    thrift: float = 5.45
    """What a power pill is worth if it is left for later."""
    greed: float = 0.0212
    """What a pill counts for an explorer, to whom a wholly safe walk counts 1."""
    steadiness: float = 0.0575
    """Turning back needs a trail that is stronger by this share."""
    evaporation: float = 0.556
    """A trail weakens by this exponent at each decision."""


@kernel
def send_ants(
    maze: Record, scene: Record, colony: Record, instincts: Instincts, ants: int, power_frames: float
) -> int:
    """Send `ants` along each open direction, and return their caste, whose trails from her cell are new."""
    power_time = power_frames / FRAMES_PER_CELL
    _map_threats(maze, scene, colony, instincts)
    _map_prizes(maze, scene, colony, instincts, power_time)
    kept = np.exp(-instincts.evaporation)
    for cell in range(maze.cells):
        for way in range(4):
            for caste in range(2):
                left = colony.pheromone[caste, cell, way] * kept
                colony.pheromone[caste, cell, way] = left if left > _TRACE and cell != scene.cell else 0.0
    caste = EXPLORERS if colony.threat[scene.cell] <= instincts.alarm else COLLECTORS
    for _ in range(ants):
        for way in range(4):
            if maze.exits[scene.cell] >> way & 1:
                moves, safety, haul = _walk(maze, scene, colony, instincts, caste, way, power_time)
                # A trail can't be negative, and a haul can.
                gain = haul + instincts.thrift if caste == COLLECTORS else safety + instincts.greed * haul
                _lay_trail(scene, colony, caste, moves, max(gain, _TRACE))
    return caste


@inlined
def _map_threats(maze: Record, scene: Record, colony: Record, instincts: Instincts) -> None:
    colony.threat[:] = _NEVER
    for ghost in range(4):
        if scene.ghost_cell[ghost] != NOWHERE:
            _time_ghost(maze, scene, colony, ghost)
            harmless = scene.edible[ghost] * scene.edible_frames / FRAMES_PER_CELL
            for cell in range(maze.cells):
                rest = max(instincts.ghost_delay * colony.arrival[cell] - _EDIBLE_PACE * harmless, 0.0)
                colony.threat[cell] = min(colony.threat[cell], harmless + rest)


@inlined
def _time_ghost(maze: Record, scene: Record, colony: Record, ghost: int) -> None:
    """Fill `arrival`, breadth first. A ghost can't turn back."""
    behind, ahead = scene.ghost_from[ghost], scene.ghost_to[ghost]
    if ahead == NOWHERE:
        ahead = scene.ghost_cell[ghost]
    colony.arrival[:] = _NEVER
    colony.arrival[behind] = colony.arrival[NOWHERE] = 0.0
    colony.arrival[ahead] = 0.25 if scene.ghost_cell[ghost] == ahead else 0.75
    colony.queue[0], done, queued = ahead, 0, 1
    while done < queued:
        cell = colony.queue[done]
        done += 1
        for way in range(4):
            onward = maze.neighbour[cell, way]
            if colony.arrival[onward] == _NEVER:
                speed = rules.GHOST_SPEED[rules.NORMAL, ghost, abs(STEP_Y[way])] * FRAMES_PER_CELL
                colony.arrival[onward] = colony.arrival[cell] + maze.ghost_length[cell, way] / speed
                colony.queue[queued] = onward
                queued += 1


@inlined
def _map_prizes(maze: Record, scene: Record, colony: Record, instincts: Instincts, power_time: float) -> None:
    fade, colony.fading[0], colony.fading[FAR] = np.exp(-1 / instincts.horizon), 1.0, 0.0
    for distance in range(1, FAR):
        colony.fading[distance] = colony.fading[distance - 1] * fade
    for cell in range(maze.cells):
        colony.prize[cell] = scene.pill_gap[cell] == 0
        if scene.power_pills & maze.power_bit[cell]:
            colony.prize[cell] = _power_pill_worth(maze, scene, instincts, cell, power_time)
        nearest = nearest_pill(maze, scene, cell)
        colony.scent[cell] = colony.fading[
            nearest if nearest < FAR else maze.power_distance[cell, scene.power_pills]
        ]
    for ghost in range(4):
        cell = scene.ghost_cell[ghost]
        chase_frames = instincts.chase * maze.distance[scene.cell, cell] * FRAMES_PER_CELL
        if scene.edible[ghost] and chase_frames < scene.edible_frames:
            prey = scene.ghost_to[ghost] if cell == scene.cell else cell
            _add_prize(maze, colony, prey, instincts.ghost_worth)
    if scene.fruit_cell != NOWHERE:
        _add_prize(maze, colony, scene.fruit_cell, instincts.fruit_worth)


@inlined
def _power_pill_worth(
    maze: Record, scene: Record, instincts: Instincts, cell: int, power_time: float
) -> float:
    """Negative until ghosts gather, so that she waits for them. On late levels it is much like any pill."""
    gathered = 0.0
    for ghost in range(4):
        if not scene.edible[ghost]:
            gathered += max(
                1 - instincts.chase * maze.distance[cell, scene.ghost_cell[ghost]] / power_time, 0.0
            )
    return 1 + (instincts.ambush * gathered - instincts.thrift) * power_time / _LONGEST_POWER_CELLS


@inlined
def _add_prize(maze: Record, colony: Record, place: int, worth: float) -> None:
    colony.prize[place] += worth
    for cell in range(maze.cells):
        colony.scent[cell] += worth * colony.fading[maze.distance[place, cell]]


@inlined
def _walk(
    maze: Record, scene: Record, colony: Record, instincts: Instincts, caste: int, way: int, power_time: float
) -> tuple[int, float, float]:
    """One ant, which never turns back. Returns its moves, how safe they were from 0 to 1, and its haul."""
    colony.visited[:] = False
    cell, time, alive, safety, haul = scene.cell, 0.0, 1.0, 0.0, 0.0
    colony.visited[cell] = True
    powered_until = power_time if scene.power_pills & maze.power_bit[cell] else 0.0
    for move in range(WALK):
        if move:
            way = _choose_way(maze, colony, caste, cell, way, time)
        colony.walked_cells[move], colony.walked_ways[move] = cell, way
        pixels = maze.length[cell, way] + rules.PILL_DRAG * (scene.pill_gap[cell] == 0)
        time += pixels / (rules.HER_SPEED[way] * FRAMES_PER_CELL)
        cell = maze.neighbour[cell, way]
        lead = max(colony.threat[cell], powered_until) - time
        alive = min(alive, (lead + 1) / (instincts.margin + 1))
        if alive <= 0:
            return move + 1, safety, haul
        safety += alive / WALK
        if not colony.visited[cell]:
            colony.visited[cell] = True
            haul += alive * colony.fading[move] * colony.prize[cell]
            if scene.power_pills & maze.power_bit[cell]:
                powered_until = time + power_time
    return WALK, safety, haul + alive * colony.fading[WALK] * colony.scent[cell]


@inlined
def _choose_way(maze: Record, colony: Record, caste: int, cell: int, heading: int, time: float) -> int:
    """At a junction, by lot: in proportion to the pheromone, and to the scent or the lead over the ghosts."""
    exits = maze.exits[cell] & ~(1 << opposite(heading))
    if exits & (exits - 1) == 0:
        return (exits > 1) + (exits > 2) + (exits > 4)
    usual = total = _TRACE
    for way in range(4):
        usual += colony.pheromone[caste, cell, way] / 4
    for way in range(4):
        if exits >> way & 1:
            if caste == COLLECTORS:
                pull = (colony.scent[maze.neighbour[cell, way]] / (colony.scent[cell] + _TRACE)) ** 4 + _TRACE
            else:
                lead = colony.threat[maze.junction[cell, way]] - time - maze.junction_distance[cell, way]
                pull = min(max(lead + 1, 0.3), 4.0)
            total += pull * (1 + colony.pheromone[caste, cell, way] / usual)
        colony.appeal[way] = total
    lot, way = total * (draw(colony, _DICE) + 0.5) / _DICE, 0
    while colony.appeal[way] < lot or not exits >> way & 1:
        way += 1
    return way


@inlined
def _lay_trail(scene: Record, colony: Record, caste: int, moves: int, gain: float) -> None:
    """A move is as good as the best walk through it. Only a walk's first move speaks for her own cell."""
    for move in range(moves):
        cell, way = colony.walked_cells[move], colony.walked_ways[move]
        if move == 0 or cell != scene.cell:
            colony.pheromone[caste, cell, way] = max(colony.pheromone[caste, cell, way], gain)
