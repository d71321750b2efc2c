"""Ms. Pac-Man set up at a chosen moment, in the model or on the emulator."""

from neatgym_envs.mspacman import make_mspacman, rules
from neatgym_envs.mspacman.ghosts import CHASE
from neatgym_envs.mspacman.mazes import maze_tables
from neatgym_envs.mspacman.sim import MsPacmanSim

MAZE = maze_tables()[0]


def staged(row, column, heading, features="wide"):
    """The first maze with her at a cell, and every ghost shut in the pen."""
    env = MsPacmanSim(features)
    env.reset(seed=0)
    env.state[:] = 0
    env.step(0)
    env.game["scene"]["cell"], env.game["heading"] = MAZE["cell_at"][row, column], heading
    env.game["ghosts"]["left"] = 1e6
    return env


def put_ghost(env, number, row, column, heading, condition=rules.NORMAL):
    """A chasing ghost that is just leaving a cell."""
    ghost, cell = env.game["ghosts"][number], MAZE["cell_at"][row, column]
    ghost["source"], ghost["cell"], ghost["heading"] = cell, MAZE["neighbour"][cell, heading], heading
    ghost["left"] = ghost["length"] = MAZE["ghost_length"][cell, heading]
    ghost["mode"], ghost["condition"] = CHASE, condition


def start_level(level, features="wide"):
    """A game at the start of a level, reached by telling the game that each level's pills are eaten."""
    env = make_mspacman(features=features, render_mode="rgb_array")
    observation, info = env.reset(seed=level)
    ale = env.unwrapped.ale
    while info["level"] < level:
        ale.setRAM(119, int(maze_tables()["pills"][ale.getRAM()[0]]))
        observation, *_, info = env.step(1)
    return env, observation, info
