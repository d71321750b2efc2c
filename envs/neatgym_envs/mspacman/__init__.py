"""Ms. Pac-Man as a choice among four directions: the Atari game, a compiled model of it, and baselines."""

from neatgym_envs.mspacman.ants import Instincts
from neatgym_envs.mspacman.players import AntPlayer, NearestPillPlayer, Player, RandomPlayer, RulePlayer
from neatgym_envs.mspacman.wrapper import MsPacmanFeatures, make_mspacman

__all__ = [
    "AntPlayer",
    "Instincts",
    "MsPacmanFeatures",
    "NearestPillPlayer",
    "Player",
    "RandomPlayer",
    "RulePlayer",
    "make_mspacman",
]
