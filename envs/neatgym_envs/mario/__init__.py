"""Super Mario Bros. seen as a grid of tiles. The emulator is loaded only when an environment is made."""

from neatgym_envs.mario.factory import make_mario
from neatgym_envs.mario.pad import BUTTONS
from neatgym_envs.mario.players import BlindPlayer
from neatgym_envs.mario.wrapper import MarioSnapshot, MarioTiles

__all__ = ["BUTTONS", "BlindPlayer", "MarioSnapshot", "MarioTiles", "make_mario"]
