import gymnasium
import numpy as np
import pytest

import neatgym  # noqa: F401
from neatgym_envs.maze import RADIUS, WALLS


def test_the_first_observation_by_hand():
    observation, info = gymnasium.make("neatgym/Maze-v0").reset()
    # Walls lie 15 to each side and 12 behind, and none within 50 ahead.
    assert 50 * observation[:6] == pytest.approx([15, 15 * 2**0.5, 50, 15 * 2**0.5, 15, 12])
    assert observation[6:].tolist() == [1, 0, 0, 0]
    assert info == {"x": 15, "y": 12, "reached": 0}


def test_straight_ahead_is_a_dead_end():
    env = gymnasium.make("neatgym/Maze-v0")
    env.reset()
    steps = [env.step([1, 0]) for _ in range(100)]
    assert 74 - RADIUS - 1.5 <= steps[-1][4]["y"] <= 74 - RADIUS
    assert sum(step[1] for step in steps) == pytest.approx(steps[-1][4]["y"] - 12)


def test_the_robot_keeps_its_radius_from_every_wall():
    env, rng = gymnasium.make("neatgym/Maze-v0").unwrapped, np.random.default_rng(0)
    env.reset()
    along = np.linspace(0, 1, 400)[:, None, None]
    dots = (WALLS[:, :2] * along + WALLS[:, 2:] * (1 - along)).reshape(-1, 2)
    gaps = []
    for turn in rng.uniform(-1, 1, 200).repeat(10):
        info = env.step([1, turn])[4]
        gaps.append(np.hypot(*(dots - [info["x"], info["y"]]).T).min())
    assert RADIUS <= min(gaps) < RADIUS + 0.1
