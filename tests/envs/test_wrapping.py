"""The wrappers that play an emulator themselves refuse those beneath them that they would skip."""

import gymnasium
import pytest
from gymnasium.wrappers import RecordEpisodeStatistics, TimeLimit, TransformReward

from neatgym_envs.mario import MarioTiles
from neatgym_envs.mspacman import MsPacmanFeatures


@pytest.fixture(params=["mspacman", "mario"])
def game(request):
    if request.param == "mario":
        pytest.importorskip("gym_super_mario_bros", reason="the extra 'mario' is not installed")
        return MarioTiles, "SuperMarioBros-1-1-v0"
    return MsPacmanFeatures, "ALE/MsPacman-v5"


class Generous(TimeLimit):
    def step(self, action):
        observation, reward, *rest = super().step(action)
        return observation, reward + 1, *rest


def test_each_wrapper_that_would_be_skipped_is_named(game):
    ours, name = game
    with gymnasium.make(name) as stock:
        for inner, named in (
            (TransformReward(stock, abs), "TransformReward"),
            (TimeLimit(gymnasium.Wrapper(TransformReward(stock, abs)), 9), "TransformReward"),
            (RecordEpisodeStatistics(Generous(stock, 9)), "RecordEpisodeStatistics and Generous"),
        ):
            with pytest.raises(ValueError, match=f"put {named} outside {ours.__name__}"):
                ours(inner)


def test_what_make_adds_may_lie_beneath_and_a_wrapper_outside_works(game):
    ours, name = game
    stock = gymnasium.make(name, max_episode_steps=100, render_mode="rgb_array_list")
    with TransformReward(ours(stock), lambda _: 42.0) as env:
        env.reset(seed=0)
        assert env.step(env.action_space.sample())[1] == 42
