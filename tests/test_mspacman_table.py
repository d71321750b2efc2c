import importlib
import math
from pathlib import Path

import gymnasium
import pytest

import neatgym
from neatgym_envs.mspacman import RandomPlayer


@pytest.fixture
def table(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[1] / "benchmarks")
    return importlib.import_module("mspacman_table")


def random_game(seed):
    env, player, ended = gymnasium.make("neatgym/MsPacman-v0"), RandomPlayer(seed=seed), False
    observation, info = env.reset(seed=seed)
    while not ended:
        observation, _, ended, _, info = env.step(player.act(observation, info))
    return info["score"]


def test_every_task_of_the_game_has_a_row(table):
    assert {task for task in neatgym.Registry().entries["task"] if task.startswith("mspacman")} <= {
        *table.ROWS
    }


def test_a_row_has_the_games_mean_interval_and_best_beside_the_papers(table, tmp_path, capsys):
    brief = {"generations": 1, "population": 2, "validation_episodes": 1, "test_episodes": 0, "workers": 1}
    policy = neatgym.train("mspacman-gp", seed=0, out=tmp_path / "mspacman-gp", **brief).policy
    table.main(["random", "mspacman-gp", "--games", "2", "--workers", "1", "--runs", str(tmp_path)])
    lines = capsys.readouterr().out.replace(",", "").replace("±", "|").splitlines()
    games = [random_game(0), random_game(1)], neatgym.evaluate(policy, episodes=2, workers=1)
    for line, (one, other), published in zip(lines[2:], games, [(88, 170), (19198, 33420)], strict=False):
        # With one degree of freedom, Student's distribution is Cauchy's.
        expected = (one + other) / 2, math.tan(0.475 * math.pi) * abs(one - other) / 2, max(one, other)
        assert [*map(float, line.split("|")[2:-1])] == pytest.approx([*expected, *published], abs=1, rel=1e-3)
    assert "Agent57 which plays from pixels" in lines[-1]
    (tmp_path / "mspacman-gp").rename(tmp_path / "mspacman")
    with pytest.raises(SystemExit):
        table.main(["mspacman", "--runs", str(tmp_path)])
    assert "holds a run of mspacman-gp" in capsys.readouterr().err
