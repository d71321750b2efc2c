"""The model of Mario beside the real game, on stages of worlds 1 to 4."""

import dataclasses

import numpy as np
import pytest

from neatgym_envs.mario import BlindPlayer, game, make_mario, objects
from neatgym_envs.mario_sim import MarioSim
from neatgym_envs.mario_sim.reading import read_layout

pytest.importorskip("gym_super_mario_bros", reason="the extra 'mario' is not installed")

CHANCES = [0.45, 0.6, 0.1, 0.1, 0.1, 0.05, 0.15, 0.85]


def random_buttons(seed, count, mean_hold):
    rng = np.random.default_rng(seed)
    return np.repeat(rng.random((count, 8)) < CHANCES, rng.geometric(1 / mean_hold, count), axis=0)[:count]


def pair(world, stage, enemies=True, **keywords):
    real, model = make_mario(world, stage, **keywords), MarioSim(**keywords)
    layout = read_layout(world, stage)
    options = {"layout": layout if enemies else dataclasses.replace(layout, cast=[])}
    np.testing.assert_array_equal(real.reset()[0], model.reset(seed=0, options=options)[0])
    return real, model, memoryview(real.unwrapped.ram)


@pytest.mark.parametrize(("world", "seed", "mean_hold"), [(1, 100, 4), (1, 101, 16), (3, 102, 8)])
def test_under_random_buttons_mario_is_on_the_same_pixel_in_every_frame(world, seed, mean_hold):
    real, model, ram = pair(world, 1, enemies=False, frame_skip=1, rejump=bool(seed % 2), patience=None)
    scene = model.game["scene"]
    for action in random_buttons(seed, 600, mean_hold):
        ram[objects.ACTIVE : objects.ACTIVE + 6] = bytes(6)
        _, reward, terminated, _, info = real.step(action)
        modelled = model.step(action)
        assert (scene["x"], scene["y"]) == (game.mario_x(ram), game.mario_y(ram))
        assert scene["screen_left"] == game.screen_left(ram)
        assert (reward, terminated, info["coins"]) == (*modelled[1:3], modelled[4]["coins"])
        if terminated:
            break
    assert info["distance"] > 250


def test_both_give_the_same_senses_and_totals():
    real, model, ram = pair(1, 1, senses="both")
    scene = model.game["scene"]
    errors, enemies_seen, over = [], 0, False
    while not over:
        action = BlindPlayer().act(None)
        (observation, reward, over, _, info), (modelled, _, ended, _, totals) = (
            real.step(action),
            model.step(action),
        )
        assert ended == over
        # Now and then the game takes a press a frame sooner, and the jump is then a frame ahead.
        if (scene["x"], scene["y"]) == (game.mario_x(ram), game.mario_y(ram)):
            errors.append(np.abs(observation - modelled))
            assert not reward or totals["height"] == info["height"]
            enemies_seen += (observation[:13] == -1).any()
    assert enemies_seen > 10
    assert np.mean(np.array(errors)[:, :13] > 0) < 0.002 and np.mean(np.array(errors)[:, 13:] > 0.1) < 0.01
    # One more pixel of new ground, on the way down a pit, moves the height by much.
    del totals["height"]
    assert totals == pytest.approx({name: float(info[name]) for name in totals}, abs=2)
    assert (totals["flag_get"], totals["death"]) == (info["flag_get"], info["death"])


@pytest.mark.parametrize(
    ("world", "stage", "end", "kinds"),
    [(1, 3, 1400, {0x03, 0x06, 0x0F, 0x25, 0x28}), (3, 1, 700, {0x06, 0x0D, 0x0E})],
)
def test_enemies_and_lifts_go_where_they_do_in_the_game(world, stage, end, kinds):
    """Mario runs along the top of the screen, out of their reach."""
    real, model, ram = pair(world, stage, frame_skip=1)
    mario, errors = model.game["mario"], {}
    while game.mario_x(ram) < end:
        ram[game.Y], ram[game.Y_SPEED], ram[game.X_SPEED], ram[game.FOOTING] = 0, 0, 48, game.FALLING
        mario["y"], mario["speed_y"], mario["speed_x"], mario["footing"] = 0, 0, 48 * 256, 2
        real.step(np.zeros(8))
        model.step(np.zeros(8))
        actors = model.game["actors"][model.game["actors"]["kind"] > 0]
        for slot, (x, y) in objects.places(ram).items():
            if 0 <= x - game.screen_left(ram) < 256:
                error = np.maximum(abs(actors["x"] - x), abs(actors["y"] - y)).min(initial=99)
                errors.setdefault(ram[objects.KIND + slot], []).append(error)
    assert errors.keys() == kinds
    assert max(map(np.median, errors.values())) <= 4


def test_the_gauges_come_back_with_a_snapshot():
    env = make_mario(3, 2, senses="gauges", render_mode="rgb_array", overlay=True)
    env.reset()
    right = np.eye(8)[7]
    for _ in range(18):
        env.step(right)
    snapshot, picture, after = env.snapshot(), env.render()[:, 512:], env.step(right)[0]
    env.reset()
    env.restore(snapshot)
    np.testing.assert_array_equal(env.render()[:, 512:], picture)
    np.testing.assert_array_equal(env.step(right)[0], after)


def test_a_seed_draws_one_of_the_stages_unless_one_is_named():
    with make_mario(stages=["1-1", "3-2"]) as env:
        worlds = [env.reset(seed=seed)[1]["world"] for seed in [*range(6), *range(6)]]
    assert set(worlds) == {1, 3} and worlds[:6] == worlds[6:]
    assert make_mario(world=4, stages=["1-1", "3-2"]).reset(seed=0)[1]["world"] == 4


def test_made_up_stages_take_their_share_beside_real_ones():
    env, real = MarioSim(stages=["1-1"], made_up=0.75), 0
    for seed in range(200):
        env.reset(seed=seed)
        real += np.array_equal(env.game["scene"]["solid"], read_layout(1, 1).solid)
    assert 35 < real < 65
    env = MarioSim(world=3, stages=["1-1"])
    for seed in range(10):
        env.reset(seed=seed)
        np.testing.assert_array_equal(env.game["scene"]["solid"], read_layout(3, 1).solid)
