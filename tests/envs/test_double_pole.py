import math

import gymnasium
import numpy as np
import pytest

import neatgym

ID = "neatgym/DoublePole-v0"
MASS, LENGTH = np.array([0.1, 0.01]), np.array([0.5, 0.05])


def rates(state, force):
    """Wieland's equations, with gravity negative."""
    speed, angle, spin = state[1], state[2::2], state[3::2]
    pull = 2e-6 * spin / (MASS * LENGTH) - 9.8 * np.sin(angle)
    forces = MASS * LENGTH * spin**2 * np.sin(angle) + 0.75 * MASS * np.cos(angle) * pull
    masses = MASS * (1 - 0.75 * np.cos(angle) ** 2)
    acceleration = (force - 5e-4 * np.sign(speed) + forces.sum()) / (1 + masses.sum())
    spin_rate = -0.75 * (acceleration * np.cos(angle) + pull) / LENGTH
    return np.array([speed, acceleration, spin[0], spin_rate[0], spin[1], spin_rate[1]])


def runge_kutta(state, force, seconds=0.01):
    first = rates(state, force)
    second = rates(state + seconds / 2 * first, force)
    third = rates(state + seconds / 2 * second, force)
    fourth = rates(state + seconds * third, force)
    return state + seconds / 6 * (first + 2 * second + 2 * third + fourth)


@pytest.mark.parametrize("velocities", [True, False])
def test_it_follows_an_independent_integration(velocities):
    env, state = gymnasium.make(ID, velocities=velocities), np.array([0, 0, 0.07, 0, 0, 0])
    shown = slice(None, None, 1 if velocities else 2)
    np.testing.assert_allclose(env.reset(seed=0)[0], state[shown], rtol=1e-6)
    for action in np.float32([0.3, -0.5, 0, 7, -7, -0.2, 0.1]):
        force = 10 * float(np.clip(action, -1, 1))
        state = runge_kutta(runge_kutta(state, force), force)
        observation, reward, *_, info = env.step(np.array([action]))
        np.testing.assert_allclose(observation, state[shown], rtol=1e-6)
        assert (reward, info["x"]) == (1, pytest.approx(state[0], rel=1e-9))


@pytest.mark.parametrize(
    ("index", "limit"), [(0, 2.4), (0, -2.4), (2, math.radians(36)), (4, math.radians(-36))]
)
@pytest.mark.parametrize(("share", "ends"), [(0.9, False), (1.01, True)])
def test_it_ends_past_either_angle_or_the_track(index, limit, share, ends):
    env = gymnasium.make(ID)
    env.reset(options={"state": share * limit * np.eye(6)[index]})
    assert env.step(np.zeros(1, np.float32))[2] == ends


def test_wobble_sums_the_last_hundred_steps_of_this_episode():
    env = gymnasium.make(ID).unwrapped
    for _ in range(2):
        assert env.reset()[1]["wobble"] == 0
        swings = []
        # The physics goes on after the fall, which spares this test a controller.
        for _ in range(250):
            info = env.step(np.zeros(1, np.float32))[-1]
            swings.append(np.abs(env.state[:4]).sum())
            assert info["wobble"] == pytest.approx(sum(swings[-100:]))


def test_gruau_fitness_by_hand():
    gruau = neatgym.Registry().find("fitness", "gruau")()
    episodes = {"steps": np.array([[99.0], [100], [1000]]), "wobble": np.array([[1.0], [7.5], [1.5]])}
    assert gruau.score(episodes).tolist() == pytest.approx([0.0099, 0.01 + 0.9 * 0.1, 0.1 + 0.9 * 0.5])
