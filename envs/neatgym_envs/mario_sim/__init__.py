"""A compiled model of Super Mario Bros., for stages above ground. It needs neither the emulator nor the ROM."""

from neatgym_envs.mario_sim.sim import MarioSim

__all__ = ["MarioSim"]
