"""The Mario fitness and tasks, and the replay tree on the real emulator."""

import importlib.util
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest

import neatgym
from core.toys import with_constants
from neatgym.testing import check_selection
from neatgym_plugins.fitness.mario import Mario
from neatgym_plugins.selection.frontier import Frontier
from neatgym_plugins.tasks.mario import MARIO, MARIO_GENERAL

needs_emulator = pytest.mark.skipif(not importlib.util.find_spec("nes_py"), reason="needs the extra mario")

TERMS = {"distance": 100, "speed": 50, "coins": 3, "enemies": 2, "goal_height": 16}


@pytest.mark.parametrize("term", TERMS)
def test_each_term_has_its_own_weight(term):
    episodes = {name: np.array([[value, 3.0 * value]]) for name, value in (TERMS | {"flag_get": 0}).items()}
    assert Mario(**dict.fromkeys(TERMS, 0) | {term: 0.5}).score(episodes).tolist() == [TERMS[term]]


def test_a_winner_outscores_a_loser_who_is_ahead_on_every_term():
    episodes = {name: np.array([[value], [2.0 * value]]) for name, value in TERMS.items()}
    winner, loser = Mario().score(episodes | {"flag_get": np.array([[1.0], [0.0]])})
    assert winner > loser


def test_the_fitness_names_what_another_task_lacks():
    with pytest.raises(neatgym.NeatgymError, match="distance"):
        neatgym.train("xor", fitness="mario", generations=1)


@pytest.mark.parametrize(("scored", "replayed", "solved"), [(1, 1, True), (1, 0, False), (0, 1, False)])
def test_a_win_counts_only_if_the_replay_confirms_it(scored, replayed, solved):
    class Trial:
        episodes = {"flag_get": np.array([scored])}  # noqa: RUF012

        def play(self):
            return {"flag_get": np.array([replayed])}

    assert MARIO.solved(Trial()) is solved


WITHOUT_THE_EMULATOR = """
import sys
sys.modules["nes_py"] = sys.modules["gym_super_mario_bros"] = None
from neatgym.cli import main
sys.exit(main())
"""


def test_without_the_extra_training_says_what_to_install(tmp_path):
    command = [sys.executable, "-c", WITHOUT_THE_EMULATOR, "train", "mario"]
    result = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)
    assert result.returncode == 2
    assert 'pip install ".[mario]"' in result.stderr and len(result.stderr.splitlines()) == 1


@needs_emulator
@pytest.mark.parametrize(("task", "population", "generations"), [("mario", 6, 3), ("mario-slides", 2, 2)])
def test_the_tree_plays_mario_as_the_plain_route_does(task, population, generations):
    settings = {"population": population, "generations": generations, "max_steps": 12, "seed": 0}
    settings |= {"env": {"world": 4}, "test_episodes": 0}
    tree = neatgym.train(task, **settings, workers=2, tree_megabytes=4)
    plain = neatgym.train(task, **settings, route="plain")
    assert (tree.route, plain.route) == ("tree", "plain")
    assert tree.history == plain.history
    assert tree.steps == plain.steps > 0


def test_the_general_player_meets_nothing_of_worlds_5_to_8():
    assert {stage[0] for stage in MARIO_GENERAL.defaults["env"]["stages"]} == set("1234")


@needs_emulator
def test_the_general_player_is_found_in_the_model_and_plays_any_real_stage():
    brief = {"generations": 2, "population": 16, "episodes": 2, "validation_episodes": 2, "max_steps": 30}
    brief |= {"env": {"stages": ["1-1"]}, "final_episodes": 1, "test_episodes": 1, "workers": 1}
    result = neatgym.train("mario-general", seed=0, **brief)
    assert result.route == "fused" and result.policy.origin.env_id == "neatgym/Mario-v0"
    assert neatgym.evaluate(result.policy, episodes=1, env={"world": 1, "stage": 4}, workers=1)[0] >= 0


def test_frontier_conforms():
    check_selection("frontier")
    check_selection({"name": "frontier", "width": 0.3})


def test_frontier_keeps_the_newest_of_each_level_and_retreats_while_the_best_stalls():
    fitness, rng = np.array([100.0, 95, 85, 81, 75, 65, 55, 45] + [0] * 12), np.random.default_rng(0)
    frontier, genomes = with_constants(Frontier, retreat=1)(width=10), SimpleNamespace(size=20)

    def share_of_top_level(fitness):
        return (frontier.select(genomes, fitness, rng).first < 2).mean()

    assert frontier.select(genomes, fitness, rng).elites.tolist() == [0, 1, 3, 4, 5, 6, 7, 19]
    assert np.mean([share_of_top_level(fitness) for _ in range(30)]) < 0.45
    assert np.mean([share_of_top_level(fitness + 20 * rise) for rise in range(1, 30)]) > 0.7
