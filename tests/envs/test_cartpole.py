import math

import gymnasium
import numpy as np
import pytest

ID = "neatgym:neatgym/CartPole-v0"


@pytest.mark.parametrize("seed", range(5))
def test_with_gymnasiums_constants_it_is_gymnasiums_cartpole(seed):
    ours = gymnasium.make(ID, cart_mass=1, pole_mass=0.1, length=0.5, observe_position=True)
    theirs, rng = gymnasium.make("CartPole-v1"), np.random.default_rng(seed)
    np.testing.assert_array_equal(ours.reset(seed=seed)[0], theirs.reset(seed=seed)[0])
    fallen = False
    while not fallen:
        action = int(rng.integers(2))
        observation, reward, fallen, *_ = ours.step(action)
        expected = theirs.step(action)
        np.testing.assert_allclose(observation, expected[0], atol=1e-6)
        assert (reward, fallen) == expected[1:3]


@pytest.mark.parametrize(("action", "force"), [(0, -10), (1, 10)])
def test_by_default_it_follows_the_papers_equations(action, force):
    x, speed, angle, spin = state = 0.3, -0.7, 0.15, 1.9
    sin, cos = math.sin(angle), math.cos(angle)
    spin_rate = (9.8 * sin - cos * (force + spin**2 * sin)) / (4 / 3 - cos**2)
    acceleration = force + spin**2 * sin - spin_rate * cos
    expected = np.array([x, speed, angle, spin]) + 0.02 * np.array([speed, acceleration, spin, spin_rate])
    env = gymnasium.make(ID)
    np.testing.assert_allclose(env.reset(options={"state": state})[0], state[1:], rtol=1e-6)
    np.testing.assert_allclose(env.step(action)[0], expected[1:], rtol=1e-6)
    np.testing.assert_allclose(env.unwrapped.state, expected, rtol=1e-12)


@pytest.mark.parametrize(
    ("x", "degrees", "ends"), [(2.39, 11.9, False), (-2.41, 0, True), (0, -12.1, True), (0, 12.1, True)]
)
def test_it_ends_past_twelve_degrees_or_the_track(x, degrees, ends):
    env = gymnasium.make(ID)
    env.reset(options={"state": [x, 0, math.radians(degrees), 0]})
    assert env.step(0)[2:4] == (ends, False)


@pytest.mark.parametrize("keywords", [{"length": 0}, {"force": math.nan}, {"cart_mass": -1}])
def test_impossible_constants_are_refused_by_name(keywords):
    with pytest.raises(ValueError, match=next(iter(keywords))):
        gymnasium.make(ID, **keywords)


def test_bad_states_and_actions_are_refused():
    env, envs = gymnasium.make(ID).unwrapped, gymnasium.make_vec(ID, 2)
    for state in ([0, 0, 0], [0, 0, math.nan, 0]):
        with pytest.raises(ValueError, match="4 finite numbers"):
            env.reset(options={"state": state})
    for target, action in ((env, 2), (envs, [0, 2]), (envs, [0, -1]), (envs, [0])):
        target.reset(seed=0)
        with pytest.raises(ValueError, match="0 or 1"):
            target.step(action)


def test_the_vector_env_steps_each_cart_as_a_single_env_would():
    envs = gymnasium.make_vec(ID, 3, "vector_entry_point", length=0.5, max_episode_steps=8)
    singles = [gymnasium.make(ID, length=0.5, max_episode_steps=8) for _ in range(3)]
    envs.reset(seed=0)
    envs.action_space.seed(0)
    for single, state in zip(singles, envs.unwrapped.states, strict=True):
        single.reset(options={"state": state})
    ended, endings = np.zeros(3, bool), set()
    for _ in range(60):
        actions = envs.action_space.sample()
        *results, _ = envs.step(actions)
        for cart, single in enumerate(singles):
            if ended[cart]:
                state = envs.unwrapped.states[cart]
                assert np.abs(state).max() <= 0.05
                expected = single.reset(options={"state": state})[0], 0, False, False
            else:
                expected = single.step(actions[cart])[:4]
            np.testing.assert_equal([column[cart] for column in results], expected)
            endings.add(expected[2:])
        ended = results[2] | results[3]
    assert {(True, False), (False, True)} <= endings
