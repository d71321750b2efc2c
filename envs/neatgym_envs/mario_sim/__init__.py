"""A compiled model of Super Mario Bros. above ground. It needs neither the emulator nor the ROM."""

from neatgym_envs.mario_sim.layout import Layout
from neatgym_envs.mario_sim.sim import MarioSim

__all__ = ["Layout", "MarioSim"]
