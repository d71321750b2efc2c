"""The model's fruit: in by a tunnel, along some sides of the pen, and out by a tunnel, a cell at a time."""

from neatgym_envs.compiled import SEEDS, Record, following, kernel
from neatgym_envs.mspacman import rules
from neatgym_envs.mspacman.mazes import NOWHERE
from neatgym_envs.mspacman.state import draw


@kernel
def choose_fruit(game: Record) -> int:
    """A new level's kind, from a generator of its own: all players of a seed are offered the same."""
    if game.level < rules.LATE_LEVEL:
        return int(game.level)
    game.fruit_seed = following(game.fruit_seed)
    return min(8 * game.fruit_seed // SEEDS, len(rules.FRUIT_POINTS) - 1)


@kernel
def run_fruit(maze: Record, game: Record, frames: float) -> None:
    """Let `frames` pass, at the end of which she is at her cell."""
    scene = game.scene
    if scene.fruit_cell == NOWHERE:
        if game.fruits_shown < 2 and game.eaten >= rules.FRUIT_PILLS * (game.fruits_shown + 1):
            _bring_fruit(maze, game)
        return
    game.fruit_moves_in -= frames
    if game.fruit_moves_in <= 0 and scene.fruit_cell != scene.cell:
        game.fruit_moves_in += rules.FRUIT_CELL_FRAMES
        _move_fruit(maze, game)
    if scene.fruit_cell == scene.cell:
        scene.fruit_cell = NOWHERE
        game.fruit_score += rules.FRUIT_POINTS[scene.fruit_kind]
        game.frames += rules.EATING_PAUSE


@kernel
def _bring_fruit(maze: Record, game: Record) -> None:
    game.fruits_shown += 1
    game.fruit_corner, game.fruit_legs = draw(game, 4), 4 + draw(game, 3)
    game.scene.fruit_cell = maze.tunnels[game.fruit_corner // 2]
    game.fruit_exit = maze.tunnels[draw(game, 2)]
    game.fruit_moves_in = rules.FRUIT_CELL_FRAMES


@kernel
def _move_fruit(maze: Record, game: Record) -> None:
    cell = game.scene.fruit_cell
    corner = maze.cell_at[rules.RING_ROWS[game.fruit_corner], rules.RING_COLUMNS[game.fruit_corner]]
    goal = corner if game.fruit_legs else game.fruit_exit
    # At the exit no neighbour is nearer, and the fruit is gone.
    game.scene.fruit_cell = NOWHERE
    for way in range(4):
        if maze.distance[maze.neighbour[cell, way], goal] < maze.distance[cell, goal]:
            game.scene.fruit_cell = maze.neighbour[cell, way]
    if game.fruit_legs and game.scene.fruit_cell == corner:
        game.fruit_corner = (game.fruit_corner + 1) % 4
        game.fruit_legs -= 1
