"""The model's rules and the wide features on hand-worked cases, and the written players."""

import numpy as np
import pytest

from neatgym_envs.mspacman import NearestPillPlayer, RandomPlayer, RulePlayer, make_mspacman, rules
from neatgym_envs.mspacman.features import APPROACHING, EDIBLE_TIME, FRUIT, SAFE_OPTIONS
from neatgym_envs.mspacman.ghosts import closest_approach, preferred_turn
from neatgym_envs.mspacman.mazes import DOWN, FAR, LEFT, RIGHT, UP
from neatgym_envs.mspacman.sim import MsPacmanSim
from pacman import MAZE, put_ghost, staged


def games(env, player, count):
    for seed in range(count):
        player.reset()
        observation, info = env.reset(seed=seed)
        ended = False
        while not ended:
            observation, _, ended, _, info = env.step(player.act(observation, info))
        yield info["score"]


def test_a_pill_pays_once_and_slows_the_next_move():
    env = staged(13, 3, RIGHT)
    start = env.game["frames"]
    assert [env.step(action)[1] for action in (RIGHT, RIGHT, LEFT)] == [10, 10, 0]
    assert env.game["frames"] - start == pytest.approx((8 + 10 + 10) / 0.75 + rules.REVERSAL_FRAMES)


def test_she_cannot_slip_through_a_ghost():
    env = staged(13, 3, RIGHT)
    put_ghost(env, 3, 13, 4, LEFT)
    assert env.step(RIGHT)[4]["lives"] == 2
    assert env.game["scene"]["cell"] == MAZE["start"]


def test_a_ghost_behind_a_wall_is_harmless():
    env = staged(10, 5, DOWN)
    put_ghost(env, 3, 10, 3, DOWN)
    assert env.step(DOWN)[4]["lives"] == 3


def test_ghosts_are_met_in_the_tunnel():
    env = staged(4, 19, RIGHT)
    put_ghost(env, 0, 4, 0, LEFT)
    assert env.step(RIGHT)[4]["lives"] == 2


def test_each_ghost_pays_double_and_leaves_the_features():
    env = staged(13, 1, RIGHT)
    env.game["scene"]["edible_frames"], env.game["ghost_points"] = 400, 200
    for number in range(4):
        put_ghost(env, number, 13, 3 + number, LEFT, rules.EDIBLE)
    steps = [env.step(RIGHT) for _ in range(5)]
    assert {step[4]["ghost_score"] for step in steps} <= {0, 200, 600, 1400, 3000}
    assert steps[-1][4]["ghost_score"] == 3000
    assert steps[-1][0][RIGHT, :8].tolist() == [FAR, -1] * 4


def test_a_power_pill_turns_the_ghosts_round_for_a_time():
    env = staged(1, 0, UP)
    put_ghost(env, 0, 13, 12, LEFT)
    env.game["ghosts"][0]["left"] = 1
    observation, reward, *_ = env.step(UP)
    assert (reward, env.game["ghosts"][0]["heading"], observation[RIGHT, 1]) == (60, RIGHT, 1)
    assert observation[RIGHT, EDIBLE_TIME] == pytest.approx((492 - 12) / 12)


def test_the_last_pill_starts_the_next_level_and_ten_thousand_gives_a_life():
    env = staged(13, 3, RIGHT)
    game = env.game
    game["level"], game["eaten"], game["score"], game["pill_score"] = 1, 153, 9990, 9990
    info = env.step(RIGHT)[4]
    assert (info["level"], info["lives"], game["scene"]["maze"]) == (2, 4, 1)
    assert np.count_nonzero(game["scene"]["pill_gap"] == 0) == 146


def test_the_fruit_comes_twice_and_stays_about_as_long_as_the_real_one():
    env = staged(13, 0, LEFT)
    env.game["eaten"] = 100
    shown = np.array([env.step(LEFT)[0][UP, FRUIT] < FAR for _ in range(400)])
    assert np.count_nonzero(np.diff(shown, prepend=False)) == 4
    assert 950 < shown.sum() * 12 / 2 < 1750


def test_the_frame_limit_truncates():
    env = staged(13, 3, RIGHT)
    env.game["frames"] = 107_995
    assert env.step(RIGHT)[2:4] == (False, True)


def test_the_wide_features_of_a_corridor():
    # She arrives at row 13, column 5. The bottom row's junctions are at columns 3, 7, 11 and 15.
    env = staged(13, 4, RIGHT)
    put_ghost(env, 0, 13, 9, LEFT)
    put_ghost(env, 1, 2, 12, RIGHT)
    env.game["scene"]["fruit_cell"], env.game["fruit_moves_in"] = MAZE["cell_at"][13, 0], 30
    observation = env.step(RIGHT)[0]
    assert observation[RIGHT, APPROACHING] == 1 and observation[RIGHT, APPROACHING + 1] == -1
    assert observation[[RIGHT, LEFT], SAFE_OPTIONS].tolist() == [0, 2]
    assert observation[[RIGHT, LEFT], FRUIT].tolist() == [6, 4]


@pytest.mark.parametrize(
    ("exits", "heading", "first", "second", "expected"),
    [
        ((UP, RIGHT, LEFT), RIGHT, UP, RIGHT, UP),
        ((DOWN, RIGHT, LEFT), RIGHT, UP, RIGHT, RIGHT),
        ((DOWN, RIGHT, LEFT), RIGHT, LEFT, UP, DOWN),
        ((RIGHT, LEFT), RIGHT, LEFT, UP, RIGHT),
        ((UP, DOWN, LEFT), RIGHT, RIGHT, DOWN, DOWN),
    ],
)
def test_a_ghost_turns_towards_its_target_but_never_back(exits, heading, first, second, expected):
    assert preferred_turn(sum(1 << way for way in exits), heading, first, second) == expected


def test_closest_approach_matches_dense_sampling():
    share = np.linspace(0, 1, 2001)
    for x0, y0, x1, y1 in np.random.default_rng(0).integers(-6, 7, (300, 4)).astype(float):
        sampled = (abs(x0 + share * (x1 - x0)) + abs(y0 + share * (y1 - y0))).min()
        assert closest_approach(x0, y0, x1, y1) == pytest.approx(sampled, abs=0.01)


def test_a_copy_of_the_state_plays_on_like_the_env_and_leaves_the_constants_alone():
    env, player = MsPacmanSim(), RulePlayer()
    observation, info = env.reset(seed=1)
    step, constants, state, indices = env.compiled()
    state, before, ended = state.copy(), constants.tobytes(), False
    flat, mask = np.zeros(40, np.float32), np.zeros(4, np.int8)
    while not ended:
        action = player.act(observation, info)
        observation, reward, ended, _, info = env.step(action)
        assert step(constants, state, np.float32([action]), flat, mask) == (reward, ended)
        assert np.array_equal(flat, observation.ravel()) and not np.isnan(state).any()
    assert all(state[index] == info[name] for name, index in indices.items())
    assert constants.tobytes() == before


def test_a_random_player_that_may_not_reverse_never_does():
    env, player = MsPacmanSim(), RandomPlayer(reverse=False, seed=0)
    observation, info = env.reset(seed=0)
    actions = []
    for _ in range(60):
        actions.append(player.act(observation, info))
        assert info["action_mask"][actions[-1]]
        observation, *_, info = env.step(actions[-1])
    assert DOWN not in np.add(actions[1:], actions[:-1])


def test_the_baselines_rank_as_on_the_real_game():
    env = MsPacmanSim()
    players = RandomPlayer(seed=0), NearestPillPlayer(), RulePlayer()
    aimless, greedy, rule = (np.mean(list(games(env, player, 20))) for player in players)
    assert 2 * aimless < greedy < rule / 4


def test_the_model_predicts_the_written_rules_real_score():
    real = np.mean(list(games(make_mspacman(), RulePlayer(), 4)))
    modelled = np.mean(list(games(MsPacmanSim(), RulePlayer(), 30)))
    # One game's standard deviation is about 7,000.
    assert real > 15_000 and abs(real - modelled) < 9_000
