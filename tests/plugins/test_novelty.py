import gymnasium
import numpy as np
import pytest

import neatgym
from core.toys import play, with_constants
from neatgym_plugins.fitness.novelty import Novelty, sparseness


def episodes_at(*xs):
    column = np.array(xs, float)[:, None]
    return {"return": 0 * column, "steps": 0 * column + 1, "x": column}


def test_novelty_and_its_archive_by_hand():
    novelty = with_constants(Novelty, neighbours=2, added=1, archive=2)()
    assert novelty.score(episodes_at(0, 1, 2, 10)) == pytest.approx([0.15, 0.1, 0.15, 0.85])
    assert novelty.score(episodes_at(0, 10, 4)) == pytest.approx([0.7, 0.3, 0.5])
    novelty.score(episodes_at(0, 10, 50))
    assert novelty.state["archive"].tolist() == [[0], [50]]


@pytest.mark.parametrize("count", [2, 300, 1000])
def test_sparseness_is_the_mean_distance_to_the_nearest_in_any_units(count):
    rng = np.random.default_rng(count)
    points, archive = rng.random((count, 3)), np.vstack([np.zeros(3), np.ones(3), rng.random((20, 3))])
    distances = np.linalg.norm(points[:, None] - np.vstack([points, archive]), axis=2)
    expected, units = np.sort(distances, axis=1)[:, 1:6].mean(axis=1), [1, 1000, 0.01]
    assert sparseness(points * units, archive * units, 5) == pytest.approx(expected)


def test_an_outlier_stands_out_in_a_population_that_is_only_sampled():
    points = np.random.default_rng(0).random((5000, 2))
    points[1235] = 3
    assert sparseness(points, points[:0], 15).argmax() == 1235


def test_novelty_gets_through_the_maze_where_reward_sticks_in_the_dead_end():
    stuck, found = (
        neatgym.train("maze", fitness=name, seed=0, generations=60, workers=1)
        for name in ("reward", "novelty")
    )
    assert (stuck.solved, found.solved) == (False, True)
    env = gymnasium.make("neatgym/Maze-v0")
    assert play(stuck.policy, env, 0) == pytest.approx(60, abs=0.5)
    assert play(found.policy, env, 0) > 71


def test_an_unknown_behaviour_is_named():
    with pytest.raises(neatgym.NeatgymError, match=r"'z'.*x, y"):
        neatgym.train("maze", fitness={"name": "novelty", "behaviour": ["z"]})


def test_numbers_that_come_and_go_do_not_change_the_behaviour():
    novelty, episodes = with_constants(Novelty, neighbours=1, added=0)(), episodes_at(0, 1, 4)
    first = novelty.score(episodes).tolist()
    assert novelty.score(episodes | {"success": np.eye(3, 1)}).tolist() == first
    del episodes["x"]
    assert novelty.score(episodes).tolist() == [0, 0, 0]
