"""The model's step: her move, the pills, lives and levels."""

import numpy as np

from neatgym_envs.compiled import Record, kernel
from neatgym_envs.mspacman import rules
from neatgym_envs.mspacman.features import DEEP, observe
from neatgym_envs.mspacman.fruit import choose_fruit, run_fruit
from neatgym_envs.mspacman.ghosts import (
    frighten,
    move_ghosts,
    place_ghosts,
    run_ghost_timers,
    show_ghost_moves,
    show_ghosts,
)
from neatgym_envs.mspacman.mazes import CELLS, FAR, LEFT, MAZE, NOWHERE, STEP_X, STEP_Y
from neatgym_envs.mspacman.moves import MAX_FRAMES, STAND, WAIT_FRAMES, opposite, way_taken
from neatgym_envs.mspacman.state import GAME, Stride, draw


@kernel
def step(
    constants: np.ndarray, state: np.ndarray, action: np.ndarray, observation: np.ndarray, mask: np.ndarray
) -> tuple[float, bool]:
    """One decision. On a state in which no frame has been played, it sets up the game instead."""
    mazes, game = constants.view(MAZE), state.view(GAME)[0]
    maze = mazes[game.scene.maze]
    if game.frames == 0:
        game.lives, game.frames = rules.LIVES, rules.OPENING_PAUSE
        game.fruit_seed = game.random
        _start_level(mazes, game)
    elif game.lives > 0:
        if _play_move(maze, game, int(action[0]) & 3):
            _lose_life(maze, game)
        elif game.eaten == maze.pills:
            game.level += 1
            game.frames += rules.LEVEL_PAUSE
            _start_level(mazes, game)
    maze, scene = mazes[game.scene.maze], game.scene
    show_ghosts(game)
    if observation.size == 4 * DEEP:
        show_ghost_moves(maze, game)
        scene.heading = game.heading
        scene.power_frames = rules.edible_frames(int(game.level), int(game.lives))
    observe(maze, scene, observation, mask)
    return _settle_score(game), game.lives == 0 or game.frames >= MAX_FRAMES


@kernel
def _play_move(maze: Record, game: Record, action: int) -> bool:
    """Whether she is caught."""
    scene = game.scene
    _eat_power_pill(maze, game, scene.cell)
    her, frames = _stride(maze, game, action)
    split = frames
    if (
        scene.power_pills & maze.power_bit[her.cell]
        and draw(game, 100) < rules.EARLY_POWER_PERCENT[game.heading]
    ):
        split -= rules.EARLY_POWER_FRAMES
    if move_ghosts(maze, game, her, 0.0, split):
        return True
    if split < frames:
        _eat_power_pill(maze, game, her.cell)
        scene.edible_frames += split
        if move_ghosts(maze, game, her, split, frames):
            return True
    scene.cell = her.cell
    game.frames += frames
    _eat_pill(game)
    run_ghost_timers(game, frames)
    run_fruit(maze, game, frames)
    return False


@kernel
def _stride(maze: Record, game: Record, action: int) -> tuple[Stride, float]:
    """Turn her, and return her move and the frames that it takes."""
    cell = game.scene.cell
    x, y = float(maze.x[cell]), float(maze.y[cell])
    way = way_taken(maze.exits[cell], game.heading, action)
    if way == STAND:
        return Stride(cell, x, y, 0.0, 0.0), float(WAIT_FRAMES)
    length = maze.length[cell, way]
    frames = (length + rules.PILL_DRAG * game.scene.on_pill) / rules.HER_SPEED[way]
    frames += rules.REVERSAL_FRAMES * (way == opposite(game.heading))
    game.heading, speed = way, length / frames
    return Stride(maze.neighbour[cell, way], x, y, speed * STEP_X[way], speed * STEP_Y[way]), frames


@kernel
def _eat_pill(game: Record) -> None:
    game.scene.on_pill = game.scene.pill_gap[game.scene.cell] == 0
    game.scene.pill_gap[game.scene.cell] = FAR
    game.eaten += game.scene.on_pill
    game.pill_score += rules.PILL_POINTS * game.scene.on_pill


@kernel
def _eat_power_pill(maze: Record, game: Record, cell: int) -> None:
    if game.scene.power_pills & maze.power_bit[cell]:
        game.scene.power_pills ^= maze.power_bit[cell]
        game.eaten += 1
        game.pill_score += rules.POWER_PILL_POINTS
        frighten(game)


@kernel
def _settle_score(game: Record) -> float:
    """Bring the score up to date, and return its rise."""
    game.pill_score += game.unpaid
    game.unpaid = 0
    before, game.score = game.score, game.pill_score + game.ghost_score + game.fruit_score
    if before < rules.EXTRA_LIFE_AT <= game.score:
        game.lives += 1
    return game.score - before


@kernel
def _lose_life(maze: Record, game: Record) -> None:
    game.lives -= 1
    game.frames += rules.DEATH_PAUSE
    _start_life(maze, game)


@kernel
def _start_level(mazes: np.ndarray, game: Record) -> None:
    level, scene = int(game.level), game.scene
    scene.maze = rules.maze_number(level)
    maze = mazes[scene.maze]
    for cell in range(CELLS):
        scene.pill_gap[cell] = maze.pill_gap[cell]
    scene.power_pills = 0b1111
    game.eaten = game.fruits_shown = 0
    scene.fruit_kind = choose_fruit(game)
    game.ghost_pace = 1.0 if scene.fruit_kind else rules.CHERRY_PACE
    _start_life(maze, game)


@kernel
def _start_life(maze: Record, game: Record) -> None:
    scene = game.scene
    scene.cell, scene.fruit_cell, scene.edible_frames = maze.start, NOWHERE, 0
    game.heading, game.scene.on_pill = LEFT, False
    place_ghosts(maze, game)
