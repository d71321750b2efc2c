"""Whole games of Ms. Pac-Man, for any player with `act` and `reset`."""

import functools
from typing import Any

import gymnasium

import neatgym_envs  # noqa: F401 - registers the ids

REAL, MODEL = "neatgym/MsPacman-v0", "neatgym/MsPacmanSim-v0"
env_for = functools.cache(gymnasium.make)
"""One for each process."""


def score(player: Any, seed: int, env_id: str = REAL) -> float:
    env = env_for(env_id)
    player.reset()
    (observation, info), ended = env.reset(seed=seed), False
    while not ended:
        observation, _, terminated, truncated, info = env.step(player.act(observation, info))
        ended = terminated or truncated
    return info["score"]
