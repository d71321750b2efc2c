"""neatgym's Gymnasium environments. Importing this package registers their ids, and loads nothing heavy."""

from gymnasium import register

register(
    "neatgym/CartPole-v0",
    entry_point="neatgym_envs.cartpole:CartPole",
    vector_entry_point="neatgym_envs.cartpole:CartPoleVector",
    max_episode_steps=50_000,
    reward_threshold=47_500.0,
)
register(
    "neatgym/DoublePole-v0", entry_point="neatgym_envs.double_pole:DoublePole", max_episode_steps=100_000
)
register("neatgym/Maze-v0", entry_point="neatgym_envs.maze:Maze", max_episode_steps=400)
register("neatgym/MsPacman-v0", entry_point="neatgym_envs.mspacman:make_mspacman")
register("neatgym/MsPacmanSim-v0", entry_point="neatgym_envs.mspacman.sim:MsPacmanSim")
register("neatgym/Mario-v0", entry_point="neatgym_envs.mario:make_mario")
register("neatgym/MarioSim-v0", entry_point="neatgym_envs.mario_sim:MarioSim")
