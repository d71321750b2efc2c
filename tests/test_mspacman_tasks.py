"""The Ms. Pac-Man tasks, from the model to the real game."""

import gymnasium
import numpy as np
import pytest

import neatgym

SHORT = {
    "seed": 0,
    "population": 24,
    "episodes": 2,
    "validation_episodes": 8,
    "final_episodes": 1,
    "workers": 1,
}


@pytest.mark.parametrize("task", ["mspacman", "mspacman-paper"])
def test_a_short_search_in_the_model_beats_the_nearest_pill_on_the_real_game(task, tmp_path):
    result = neatgym.train(task, generations=25, test_episodes=2, out=tmp_path, **SHORT)
    assert result.route == "fused" and result.test_mean > 2500
    policy, env = neatgym.load_policy(tmp_path), gymnasium.make("neatgym/MsPacman-v0")
    (observation, info), ended = env.reset(seed=0), False
    while not ended:
        action = policy.act(observation, info)
        assert info["action_mask"][action]
        observation, _, ended, _, info = env.step(action)
    assert neatgym.evaluate(tmp_path, episodes=1) == [info["score"]]


@pytest.mark.parametrize("features", ["ten", "wide"])
def test_the_best_row_wins_with_its_distances_turned_into_nearness(features):
    recipe = neatgym.Registry().find("task", "mspacman").defaults
    model = neatgym.Task("neatgym/MsPacmanSim-v0", defaults=recipe)
    settings = {"generations": 1, "structure": {"hidden": []}, "env": {"features": features}}
    policy = neatgym.train(model, **settings, **SHORT).policy
    env = gymnasium.make("neatgym/MsPacmanSim-v0", features=features)
    distances, weights = env.observation_space.low[0] == 0, policy.genome.links["weight"][:-1]
    (observation, info), ended = env.reset(seed=0), False
    while not ended:
        scores = np.where(distances, 2 * 3 / (3 + np.abs(observation.astype(float))), observation) @ weights
        action = policy.act(observation, info)
        assert scores[action] == pytest.approx(scores[info["action_mask"] == 1].max())
        observation, _, ended, _, info = env.step(action)


@pytest.mark.parametrize("task", ["mspacman-deep", "mspacman-modules"])
def test_a_few_generations_on_the_deep_features_play_well_on_the_real_game(task):
    result = neatgym.train(task, generations=12, test_episodes=1, **SHORT | {"episodes": 1, "population": 32})
    assert result.route == "fused" and result.test_mean > 10_000
