"""The model of Mario and the gauges, on stages laid out by hand and on made-up ones."""

import gymnasium
import numpy as np
import pytest

import neatgym
from neatgym_envs.mario import BUTTONS, gauges
from neatgym_envs.mario_sim import Layout, MarioSim, state

ID = "neatgym/MarioSim-v0"
GROUND = 0b11 << 11


def press(*names):
    return np.array([button in names for button in BUTTONS], dtype=np.int8)


def plain(*actors):
    """Level ground, on which Mario starts in column 3."""
    layout = Layout(pole=16 * 60)
    layout.solid[:] = GROUND
    for kind, x, y in actors:
        layout.add(kind, x, y)
    return layout


def started(layout, **keywords):
    env = MarioSim(**keywords)
    return env, env.reset(seed=0, options={"layout": layout})[0]


def hold(env, *buttons, steps=500):
    results = [env.step(press(*buttons))]
    while len(results) < steps and not any(results[-1][2:4]):
        results.append(env.step(press(*buttons)))
    return results


def test_the_rewards_add_up_to_the_way_to_the_flag():
    results = hold(started(plain())[0], "right", "B")
    *_, terminated, truncated, info = results[-1]
    assert (terminated, truncated, info["flag_get"], info["death"]) == (True, False, 1, 0)
    assert sum(result[1] for result in results) == info["distance"] == 16 * 60 - 7 - 40


def test_standing_still_is_cut_off_and_a_pit_kills():
    results = hold(started(plain(), patience=2.0)[0])
    assert len(results) == 30 and results[-1][2:4] == (False, True)
    layout = plain()
    layout.solid[6:10] = 0
    *_, terminated, _, info = hold(started(layout)[0], "right")[-1]
    assert terminated and info["death"] and 96 < info["x_pos"] < 160


@pytest.mark.parametrize(("kind", "dies", "eliminated"), [("GOOMBA", 0, 1), ("KOOPA", 0, 0), ("SPINY", 1, 0)])
def test_what_comes_of_landing_on_an_enemy(kind, dies, eliminated):
    env, _ = started(plain((getattr(state, kind), 48, 184)))
    env.game["mario"]["y"] = 256 * 120
    info = hold(env, steps=6)[-1][4]
    assert (info["death"], info["enemies"]) == (dies, eliminated)
    assert hold(started(plain((getattr(state, kind), 100, 184)))[0], "right")[-1][4]["death"]


def test_a_sliding_lift_carries_mario_over_a_pit():
    layout = plain((state.SLIDING_LIFT, 30, 208))
    layout.solid[:] = 0
    layout.cast[0]["home"] = 30 + 26
    info = hold(started(layout)[0], steps=28)[-1][4]
    assert not info["death"] and info["distance"] == pytest.approx(52, abs=2)


def test_the_senses_of_a_scene_worked_by_hand():
    layout = plain((state.SPINY, 73, 184))
    layout.solid[6] |= 0b111 << 8
    layout.solid[8:10] = 0
    observation, only_tiles, only_gauges = (
        started(layout, senses=senses, frame_skip=1)[0].step(press())[0]
        for senses in ("both", "tiles", "gauges")
    )
    tiles = np.zeros((13, 13))
    tiles[7:9, 3:11], tiles[4:7, 9], tiles[6, 8] = 1, 1, -1
    np.testing.assert_array_equal(observation[:13], tiles)
    np.testing.assert_array_equal(only_tiles, tiles)
    np.testing.assert_array_equal(only_gauges, observation[13:])
    # His centre is at 48. The spiny's is 32 pixels on, the wall 48, its far edge 64 and the pit 80 to 112.
    expected = {
        gauges.STANDING: 1,
        gauges.SPEED_X: 0,
        gauges.WALL: 1 - 48 / 128,
        gauges.WALL_HEIGHT: 48 / 64,
        gauges.EDGE: 1 - 64 / 128,
        gauges.PIT: 1 - 80 / 128,
        gauges.FAR_SIDE: 1 - 112 / 128,
        gauges.PITS + 4: 0,
        gauges.PITS + 5: 1,
        gauges.ENEMIES: 1 - 32 / 128,
        gauges.ENEMIES + 4: 1 - 32 / 128,
    }
    assert {index: observation[13:].flat[index] for index in expected} == expected


def test_the_arcs_foretell_whether_a_jump_clears_a_pit():
    layout, verdicts = plain(), []
    layout.solid[25:31] = 0
    for run_up in range(16, 38):
        env, _ = started(layout, senses="gauges")
        seen = hold(env, "right", "B", steps=run_up)[-1][0].ravel()
        if seen[gauges.STANDING]:
            hold(env, "right", "B", "A", steps=2)
            while not (env.game["scene"]["standing"] or env.game["death"]):
                env.step(press("right", "B", "A"))
            verdicts.append((bool(seen[gauges.ARCS + 4]), bool(env.game["death"])))
    assert {(True, True), (False, False)} <= set(verdicts)
    # An arc is some pixels off, so it may misjudge the jump that comes down at each edge.
    assert len(verdicts) > 15 and sum(foretold != fell for foretold, fell in verdicts) <= 2


def test_a_seed_decides_the_stage_and_observations_stay_in_their_space():
    env, stages = MarioSim(senses="both", difficulty=1), set()
    for seed in range(60):
        ends = []
        for _ in range(2):
            env.reset(seed=seed)
            for action in np.random.default_rng(seed).random((80, 8)) < [0.6, 0.8, 0, 0, 0.1, 0, 0.1, 0.9]:
                observation, _, terminated, truncated, _ = env.step(action)
                assert np.abs(observation).max() <= 1
                if terminated or truncated:
                    break
            ends.append(env.state.tobytes())
        assert ends[0] == ends[1]
        stages.add(env.game["scene"]["solid"].tobytes())
    assert len(stages) == 60


def test_difficulty_brings_enemies_and_pits():
    def counts(difficulty):
        env = MarioSim(difficulty=difficulty)
        for seed in range(20):
            env.reset(seed=seed)
            cast, solid = env.game["cast"]["kind"], env.game["scene"]["solid"][:180]
            yield ((cast > state.NOBODY) & (cast < state.SPRING)).sum(), (solid == 0).sum()

    easy, middling, hard = (np.sum(list(counts(difficulty)), axis=0) for difficulty in (0, 0.5, 1))
    assert easy[0] == 0 and (easy < middling).all() and (middling < hard).all()


@pytest.mark.parametrize("seed", range(4))
def test_a_search_over_buttons_wins_a_made_up_stage(seed):
    env, rng = MarioSim(difficulty=0.8), np.random.default_rng(seed)
    env.reset(seed=seed)
    reached = {(40, 176): env.state.copy()}
    for _ in range(3000):
        wanted = max(reached)[0] - rng.exponential(60)
        env.state[:] = reached[min(reached, key=lambda place: abs(place[0] - wanted) + rng.random())]
        env.game["idle_frames"] = 0
        for action in rng.random((8, 8)) < [0.5, 0.8, 0, 0, 0, 0, 0, 0.8]:
            *_, terminated, _, info = hold(env, *np.compress(action, BUTTONS), steps=4)[-1]
            if terminated:
                break
            if env.game["scene"]["standing"]:
                reached[info["x_pos"] // 16 * 16, env.game["scene"]["y"]] = env.state.copy()
        if info["flag_get"]:
            break
    assert info["flag_get"]


def test_the_fused_route_plays_as_the_plain_one():
    settings = {"env": {"senses": "gauges"}, "seed": 0, "generations": 2, "population": 8, "workers": 1}
    settings |= {"search": "genetic", "fitness": "mario", "validation_episodes": 2, "test_episodes": 0}
    fused, stepped = neatgym.train(ID, **settings), neatgym.train(ID, **settings, route="plain")
    assert (fused.route, stepped.route) == ("fused", "plain")
    assert fused.history == stepped.history and fused.history[-1].best > 0


@pytest.mark.parametrize(
    "keywords",
    [
        {"difficulty": 2},
        {"made_up": "half"},
        {"senses": "all"},
        {"stages": "1-1"},
        {"stages": ["9-1"]},
        {"world": 0},
        {"frame_skip": 0},
    ],
)
def test_a_bad_keyword_is_named(keywords):
    with pytest.raises(ValueError, match=f"{next(iter(keywords))} must be"):
        gymnasium.make(ID, **keywords)


def test_a_castle_and_a_bad_action_are_refused():
    with pytest.raises(ValueError, match="1-4 is not"):
        MarioSim(stage=4)
    with pytest.raises(ValueError, match="an action is"):
        started(plain())[0].step(3)


def test_a_layout_refuses_more_than_the_state_can_hold():
    with pytest.raises(ValueError, match="wide"):
        Layout().add(state.SCALES, 100, 100, width=400)
    with pytest.raises(ValueError, match="at most 128"):
        plain(*[(state.GOOMBA, 400, 184)] * 129)
