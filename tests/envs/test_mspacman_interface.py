"""What the real game and the model both promise."""

import copy
import pickle
import subprocess
import sys
import warnings

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence

from neatgym_envs.mspacman import MsPacmanFeatures, NearestPillPlayer, RandomPlayer

REAL, MODEL = "neatgym/MsPacman-v0", "neatgym/MsPacmanSim-v0"
both = pytest.mark.parametrize("name", [REAL, MODEL])


def play(env, seed, steps=10_000, player=None):
    player = player or RandomPlayer(seed=0)
    observation, info = env.reset(seed=seed)
    record = [(observation, 0.0, False, False, info)]
    while len(record) <= steps and not any(record[-1][2:4]):
        record.append(env.step(player.act(record[-1][0], record[-1][4])))
    return record


@both
@pytest.mark.parametrize("features", ["ten", "wide", "deep"])
def test_check_env_has_no_complaint(name, features, monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    env = gymnasium.make(name, features=features, render_mode="rgb_array")
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        check_env(env.unwrapped)
        # Gymnasium says this of anything that has a wrapper.
        warnings.filterwarnings("ignore", ".*different from the unwrapped version")
        check_env(env, skip_render_check=True, skip_close_check=True)


@both
def test_a_seed_fixes_the_episode_whatever_came_before(name):
    fresh, used = (gymnasium.make(name, features="deep") for _ in range(2))
    play(used, seed=5)
    play(used, seed=None, steps=17)
    assert data_equivalence(play(fresh, seed=1), play(used, seed=1), exact=True)


@both
def test_seeds_give_different_starts(name):
    env = gymnasium.make(name)
    assert len({env.reset(seed=seed)[0].tobytes() for seed in range(12)}) >= 10


@both
def test_a_game_is_three_lives_and_its_rewards_add_up_to_the_score(name):
    env = gymnasium.make(name, features="deep")
    record = play(env, seed=2, player=NearestPillPlayer())
    observations, rewards, terminated, truncated, infos = zip(*record, strict=True)
    assert terminated[-1] and not any(truncated)
    assert list(dict.fromkeys(info["lives"] for info in infos)) == [3, 2, 1, 0]
    assert np.cumsum(rewards).tolist() == [info["score"] for info in infos]
    for observation, info in zip(observations, infos, strict=True):
        assert observation in env.observation_space
        assert info["score"] == info["pill_score"] + info["ghost_score"] + info["fruit_score"]
        assert info["action_mask"].dtype == np.int8
        assert info["action_mask"].tolist() == observation.any(axis=1).tolist()


@both
def test_what_was_returned_does_not_change(name):
    env = gymnasium.make(name)
    kept = [env.reset(seed=0), env.step(1)]
    copies = copy.deepcopy(kept)
    play(env, seed=1, steps=20)
    assert data_equivalence(kept, copies, exact=True)


@both
def test_each_set_of_features_starts_with_the_one_before(name):
    kinds = "ten", "wide", "deep"
    for steps in zip(*(play(gymnasium.make(name, features=kind), 3, 40) for kind in kinds), strict=True):
        ten, wide, deep = (step[0] for step in steps)
        assert np.array_equal(ten, wide[:, :10]) and np.array_equal(wide, deep[:, :17])


@both
def test_steering_at_a_wall_goes_straight_on_and_then_stands(name):
    env = gymnasium.make(name)
    _, info = env.reset(seed=0)
    heading = int(info["action_mask"].argmax())
    before, *_, info = env.step(heading)
    while info["action_mask"][heading]:
        last = before
        before, *_, info = env.step(int(info["action_mask"].argmin()))
        assert not np.array_equal(before[:, 8:], last[:, 8:])
    after, *_, info = env.step(heading)
    assert np.array_equal(after[:, 8:], before[:, 8:]) and info["lives"] == 3


@both
def test_it_is_rebuilt_from_a_pickled_spec(name):
    env = gymnasium.make(name, features="wide")
    rebuilt = gymnasium.make(pickle.loads(pickle.dumps(env.spec)))
    assert data_equivalence(play(env, seed=4, steps=10), play(rebuilt, seed=4, steps=10), exact=True)


@both
@pytest.mark.parametrize("mode", ["sync", "async"])
def test_vector_envs_match_single_ones(name, mode):
    single = gymnasium.make(name)
    single.reset(seed=8)
    expected = single.step(2)[0]
    envs = gymnasium.make_vec(name, 2, vectorization_mode=mode)
    envs.reset(seed=7)
    observations, *_, infos = envs.step(np.array([1, 2]))
    envs.close()
    assert np.array_equal(observations[1], expected) and infos["action_mask"].shape == (2, 4)


@both
def test_features_are_drawn_only_when_asked_for(name):
    plain, drawn = (gymnasium.make(name, render_mode="rgb_array", draw_features=on) for on in (False, True))
    plain.reset(seed=0)
    _, info = drawn.reset(seed=0)
    assert plain.render().shape == (210, 160, 3)
    maze = drawn.render()[:516]
    outlined = [
        (maze == colour).all(axis=2).any() for colour in ((125, 255, 125), (255, 233, 92), (111, 227, 255))
    ]
    assert outlined == info["action_mask"][1:].tolist()


@both
@pytest.mark.parametrize("keywords", [{"features": "all"}, {"features": []}, {"draw_features": "no"}])
def test_bad_keywords_are_named(name, keywords):
    with pytest.raises(ValueError, match=f"{next(iter(keywords))} must be"):
        gymnasium.make(name, **keywords)


@both
def test_bad_actions_are_refused(name):
    env = gymnasium.make(name, disable_env_checker=True)
    env.reset(seed=0)
    for action in (4, -1, 1.5, "up", np.array([0, 1])):
        with pytest.raises(ValueError, match="action must be"):
            env.step(action)


def test_the_wrapper_goes_on_the_stock_env_and_passes_on_seed_and_options():
    class Spy(gymnasium.Wrapper):
        def reset(self, **keywords):
            self.keywords = keywords
            return self.env.reset(**keywords)

    spy = Spy(gymnasium.make("ALE/MsPacman-v5", max_num_frames_per_episode=600))
    env = MsPacmanFeatures(spy)
    assert play(env, seed=3)[-1][2:4] == (False, True)
    env.reset(seed=9, options={"a": 1})
    assert spy.keywords == {"seed": 9, "options": {"a": 1}}


@pytest.mark.parametrize(
    ("name", "keywords", "message"),
    [("ALE/Pong-v5", {}, "wraps ale-py's Ms. Pac-Man"), ("ALE/MsPacman-v5", {"mode": 1}, "four ghosts")],
)
def test_the_wrapper_refuses_other_games(name, keywords, message):
    with pytest.raises(ValueError, match=message):
        MsPacmanFeatures(gymnasium.make(name, **keywords))


def test_the_emulator_prints_nothing():
    code = f"import gymnasium; gymnasium.make('neatgym_envs:{REAL}')"
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, check=True)
    assert result.stdout + result.stderr == b""
