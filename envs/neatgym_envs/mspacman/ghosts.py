"""The model's ghosts. Each makes for a corner, wanders a few cells, and then chases her.

A ghost is moved a whole stretch at a time, up to its next cell, and compared with her only when it is near.
"""

import itertools

import numpy as np

from neatgym_envs.compiled import Record, kernel
from neatgym_envs.mspacman import rules
from neatgym_envs.mspacman.mazes import DOWN, LEFT, NOWHERE, RIGHT, STEP_X, STEP_Y, UP, WIDTH
from neatgym_envs.mspacman.moves import opposite, wrapped
from neatgym_envs.mspacman.rules import EDIBLE, EYES, NORMAL
from neatgym_envs.mspacman.state import Stride, draw

# Modes 0 to 3 are the corners. With HOME, they index the targets.
HOME, CHASE, WANDER, PEN = 4, 5, 6, 7
_ALL_FOUR = 0b1111
_RIGHTMOST = 172


def preferred_turn(exits: int, heading: int, first: int, second: int) -> int:
    """The way that a ghost takes, given its target's direction on the longer and the shorter axis."""
    if first == heading:
        order = (heading, second, DOWN - second)
    elif first == DOWN - heading:
        order = (second, DOWN - second, heading)
    else:
        order = (first, heading, DOWN - first)
    return next((way for way in order if exits >> way & 1), DOWN - heading)


def _turn_table() -> np.ndarray:
    """By exits, heading and wish. A wish's bits say: rightwards, downwards, vertical first."""
    table = np.zeros((16, 4, 8), np.uint8)
    for exits, heading, wish in itertools.product(range(16), range(4), range(8)):
        across, along = RIGHT if wish & 1 else LEFT, DOWN if wish & 2 else UP
        first, second = (along, across) if wish & 4 else (across, along)
        table[exits, heading, wish] = preferred_turn(exits, heading, first, second)
    return table


_TURN = _turn_table()


@kernel
def place_ghosts(maze: Record, game: Record) -> None:
    for number in range(4):
        ghost = game.ghosts[number]
        ghost.number = number
        _put_in_pen(maze, ghost, rules.FIRST_PEN_PIXELS[number])
    game.chasers = 0
    _postpone_scatter(game)


@kernel
def move_ghosts(maze: Record, game: Record, her: Stride, start: float, end: float) -> bool:
    """Play the frames from `start` to `end` of her stride, and return whether she is caught."""
    for number in range(4):
        ghost, now = game.ghosts[number], start
        while True:
            speed = _speed(game, ghost)
            arrival = now + ghost.left / speed
            until = min(arrival, end)
            left = max(ghost.left - (until - now) * speed, 0.0)
            near = maze.distance[her.cell, ghost.cell] <= 2
            if near and _meet(maze, game, ghost, her, (now, until), left):
                return True
            ghost.left, now = left, until
            if arrival > end:
                break
            _leave_cell(maze, game, ghost, her, now)
    return False


@kernel
def frighten(game: Record) -> None:
    """Every ghost but eyes turns edible, and those in the maze turn round and make for a corner."""
    game.scene.edible_frames = rules.edible_frames(int(game.level), int(game.lives))
    game.ghost_points = rules.FIRST_GHOST_POINTS
    for number in range(4):
        ghost = game.ghosts[number]
        if ghost.condition != EYES:
            ghost.condition = EDIBLE
            if ghost.mode != PEN:
                ghost.source, ghost.cell = ghost.cell, ghost.source
                ghost.heading, ghost.left = opposite(ghost.heading), ghost.length - ghost.left
                ghost.last_heading = ghost.heading
    _scatter(game)


@kernel
def run_ghost_timers(game: Record, frames: float) -> None:
    game.scene.edible_frames = max(game.scene.edible_frames - frames, 0)
    away = False
    for number in range(4):
        ghost = game.ghosts[number]
        if ghost.condition == EDIBLE and game.scene.edible_frames == 0:
            ghost.condition = NORMAL
        away |= (ghost.mode == HOME) | (ghost.mode == PEN)
    if away:
        _postpone_scatter(game)
    elif game.frames >= game.scatter_at:
        _scatter(game)


@kernel
def show_ghosts(game: Record) -> None:
    """Put the ghosts in the scene where the real game's observation would find them."""
    scene = game.scene
    for number in range(4):
        ghost = game.ghosts[number]
        left = _left_when_observed(game, ghost)
        # For a ghost in the pen, this is NOWHERE until it is in the doorway.
        cell = ghost.cell if 2 * left < ghost.length else ghost.source
        hidden = (ghost.condition == EYES) | (cell == NOWHERE)
        scene.ghost_cell[number] = NOWHERE if hidden else cell
        scene.ghost_from[number] = NOWHERE if hidden else ghost.source
        scene.ghost_to[number] = NOWHERE if hidden else ghost.cell
        scene.edible[number] = (ghost.condition == EDIBLE) & (not hidden)


@kernel
def show_ghost_moves(maze: Record, game: Record) -> None:
    """The same to the pixel, for the deep features."""
    scene = game.scene
    for number in range(4):
        ghost = game.ghosts[number]
        start, heading, left = ghost.source, ghost.heading, _left_when_observed(game, ghost)
        if left >= ghost.length and ghost.mode != PEN:
            # It has only just turned, which the real game wouldn't show yet.
            heading, left = ghost.last_heading, left - ghost.length
            start = maze.neighbour[ghost.source, opposite(heading)]
        scene.ghost_start[number], scene.ghost_heading[number] = start, heading
        scene.ghost_pixels[number] = min(left + 0.5, ghost.length)


@kernel
def _left_when_observed(game: Record, ghost: Record) -> float:
    return ghost.left + rules.OBSERVATION_LEAD * _speed(game, ghost)


@kernel
def ghost_position(maze: Record, ghost: Record, left: float) -> tuple[float, float]:
    """Where the ghost is when it has `left` to go."""
    if ghost.mode == PEN:
        back = min(left, rules.PEN_DEPTH)
    else:
        back = left * maze.length[ghost.source, ghost.heading] / ghost.length
    return maze.x[ghost.cell] - STEP_X[ghost.heading] * back, maze.y[ghost.cell] - STEP_Y[
        ghost.heading
    ] * back


@kernel
def _speed(game: Record, ghost: Record) -> float:
    return game.ghost_pace * rules.GHOST_SPEED[ghost.condition, ghost.number, abs(STEP_Y[ghost.heading])]


@kernel
def _meet(
    maze: Record, game: Record, ghost: Record, her: Stride, times: tuple[float, float], left: float
) -> bool:
    """Let her eat the ghost if they touch between two times, or return True if it catches her."""
    if ghost.condition == EYES:
        return False
    x0, y0 = _gap(maze, ghost, ghost.left, her, times[0])
    x1, y1 = _gap(maze, ghost, left, her, times[1])
    if closest_approach(x0, y0, x1, y1) > rules.TOUCH:
        return False
    if ghost.condition == NORMAL or game.scene.edible_frames < (times[0] + times[1]) / 2:
        return True
    game.ghost_score += game.ghost_points
    game.ghost_points *= 2
    game.frames += rules.EATING_PAUSE
    ghost.condition = EYES
    if ghost.mode != PEN:
        ghost.mode = HOME
    return False


@kernel
def _gap(maze: Record, ghost: Record, left: float, her: Stride, time: float) -> tuple[float, float]:
    x, y = ghost_position(maze, ghost, left)
    return wrapped(x - her.x - her.speed_x * time), y - her.y - her.speed_y * time


@kernel
def closest_approach(x0: float, y0: float, x1: float, y1: float) -> float:
    """The least |x| + |y| on a line segment, which is where it comes nearest to crossing one of the axes."""
    least = np.inf
    for start, end in ((x0, x1), (y0, y1)):
        share = min(max(start / (start - end), 0.0), 1.0) if start != end else 0.0
        least = min(least, abs(x0 + share * (x1 - x0)) + abs(y0 + share * (y1 - y0)))
    return least


@kernel
def _leave_cell(maze: Record, game: Record, ghost: Record, her: Stride, now: float) -> None:
    if ghost.cell == maze.door and ghost.condition == EYES:
        _put_in_pen(maze, ghost, rules.PEN_PIXELS[draw(game, 4)])
        return
    if ghost.mode == PEN:
        ghost.mode = draw(game, 4)
        heading = RIGHT if rules.TARGET_X[ghost.mode] > maze.x[maze.door] else LEFT
    else:
        heading = _TURN[maze.exits[ghost.cell], ghost.heading, _wish(maze, game, ghost, her, now)]
    ghost.last_heading = ghost.heading
    ghost.left = ghost.length = maze.ghost_length[ghost.cell, heading]
    ghost.source, ghost.cell, ghost.heading = ghost.cell, maze.neighbour[ghost.cell, heading], heading


@kernel
def _wish(maze: Record, game: Record, ghost: Record, her: Stride, now: float) -> int:
    """Where the ghost wants to go from its cell, as an index for the table of turns."""
    chance = draw(game, 4)
    if ghost.mode == WANDER:
        _wander(game, ghost)
        return chance
    her_x, her_y = her.x + her.speed_x * now, her.y + her.speed_y * now
    her_x -= WIDTH * (her_x >= _RIGHTMOST)
    target = min(ghost.mode, HOME)
    x = (her_x if ghost.mode == CHASE else rules.TARGET_X[target]) - maze.x[ghost.cell]
    y = (her_y if ghost.mode == CHASE else rules.TARGET_Y[target]) - maze.y[ghost.cell]
    if (x == 0) & (y == 0):
        ghost.mode, ghost.wander_cells = WANDER, draw(game, 8)
        return chance
    downwards = (y > 0) | ((y == 0) & (chance > 1))
    return (x >= 0) + 2 * downwards + 4 * (abs(y) >= 1.5 * abs(x))


@kernel
def _wander(game: Record, ghost: Record) -> None:
    if ghost.wander_cells:
        ghost.wander_cells -= 1
        return
    ghost.mode = CHASE
    game.chasers |= 1 << ghost.number
    _postpone_scatter(game)
    if game.chasers == _ALL_FOUR:
        game.scatter_at = game.frames + (draw(game, 8) + 0.5) * rules.CHASE_PERIOD[game.scene.maze]


@kernel
def _scatter(game: Record) -> None:
    for number in range(4):
        ghost = game.ghosts[number]
        if ghost.mode != HOME and ghost.mode != PEN:
            ghost.mode = draw(game, 4)
    game.chasers = 0
    _postpone_scatter(game)


@kernel
def _postpone_scatter(game: Record) -> None:
    game.scatter_at = (int(game.frames) // rules.SCATTER_BEAT + 3) * rules.SCATTER_BEAT


@kernel
def _put_in_pen(maze: Record, ghost: Record, pixels: float) -> None:
    """The stay in the pen is one long move up to the door."""
    ghost.mode, ghost.condition, ghost.heading = PEN, NORMAL, UP
    ghost.source, ghost.cell = NOWHERE, maze.door
    ghost.left, ghost.length = pixels, 2 * rules.PEN_DOOR_PIXELS
