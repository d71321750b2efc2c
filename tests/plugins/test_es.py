"""The evolution strategy, the cut-offs, and the defaults that fit them to a problem."""

import logging
import os
import subprocess
import sys
import time
from pathlib import Path

import cloudpickle
import gymnasium
import numpy as np
import pytest
from gymnasium.spaces import Box, Discrete

import neatgym
from core.toys import Witness, outcome, play, train
from core.unruly import Guess
from neatgym import testing
from neatgym.rollouts import backends, processes
from neatgym_plugins.fitness.guided import Guided

# Workers can't import a test module.
cloudpickle.register_pickle_by_value(sys.modules[__name__])


class Stilts(gymnasium.Env):
    """A walker in brief: speed pays and drifts far from zero, and too hard a push makes it fall."""

    observation_space, action_space = Box(-np.inf, np.inf, (2,)), Box(-1, 1, (1,))

    def __init__(self, bonus=0.0, penalty=0.0):
        self.bonus, self.penalty = bonus, penalty

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.state, self.left = self.np_random.normal(0, 1e-3, 2), 300
        return self.state.astype(np.float32), {}

    def step(self, action):
        self.state += [
            0.1 * action[0],
            self.np_random.normal(0, 0.02) + 0.1 * (action[0] - 0.5) * abs(action[0]),
        ]
        fell, self.left = abs(self.state[1]) > 1, self.left - 1
        reward = -self.penalty if fell else self.bonus + self.state[0]
        return self.state.astype(np.float32), reward, fell, self.left == 0, {}


def picked(task, **settings):
    brief = {"seed": 0, "generations": 1, "test_episodes": 0, "validation_episodes": 1, "workers": 1}
    return neatgym.train(task, **brief | settings).settings


def test_it_conforms_and_serves_ask_and_tell():
    testing.check_search("es", "Pendulum-v1", max_steps=10, structure={"hidden": [3, 2]})
    rows = np.random.default_rng(0).normal(size=(100, 40))
    evolution = neatgym.Evolution(40, 1, weights={"name": "es", "sigma": 0.1}, seed=0)
    for _ in range(150):
        evolution.tell(
            -((evolution.ask().activate(rows)[:, :, 0] - np.tanh(rows[:, 0] / 2)) ** 2).mean(axis=1)
        )
    assert evolution.best_fitness > 0.2 * evolution.history[0].best


def test_input_statistics_follow_the_run_and_are_saved_in_the_policy(tmp_path):
    settings = {"env": {"bonus": 1.0}, "seed": 0, "test_episodes": 3, "max_steps": 300}
    whole = neatgym.train(Stilts, generations=12, workers=1, **settings)
    assert whole.policy.interface.offset[0] > 1 > abs(whole.settings.input_offset[0])
    neatgym.train(Stilts, generations=5, out=tmp_path, **settings)
    assert outcome(neatgym.resume(tmp_path, Stilts, generations=12, workers=2)) == outcome(whole)
    assert outcome(neatgym.train(Stilts, config=tmp_path / "config.toml")) == outcome(whole)
    saved = neatgym.load_policy(tmp_path)
    assert neatgym.evaluate(saved, task=Stilts, episodes=2) == [
        play(whole.policy, Stilts(1.0), seed) for seed in (0, 1)
    ]
    given = neatgym.train(Stilts, generations=12, input_scale=[3, 3], **settings)
    assert given.policy.interface.scale.tolist() == [3, 3]


def test_the_traps_of_standing_still_are_found():
    assert picked(Stilts, env={"bonus": 2.0}).fitness["survival_bonus"] == 2
    falling = picked(Stilts, env={"penalty": 100.0}, max_steps=300).fitness
    assert (falling["survival_bonus"], falling["first_steps"], falling["patience"]) == (0, 60, 60)


def test_neither_standing_still_nor_falling_at_once_comes_first():
    """Each row is a return and a length: of a quick fall, a slow one, standing still, and a lunge."""
    returns, steps = np.array([[1.0, 11], [95, 110], [1000, 1000], [250, 150]]).T[:, :, None]
    scores = Guided(survival_bonus=1).score(neatgym.Episodes({"return": returns, "steps": steps}))
    assert scores.tolist() == pytest.approx([0.05, 4.75, 50, 100])


def test_a_forgiven_fall_costs_the_search_nothing_and_the_champion_its_penalty():
    class Keeper:
        @neatgym.hookimpl
        def neatgym_run_end(self, run):
            self.scores = run.scores

    class Cliff(Guess):
        def pay(self, action):
            return -100.0 if self.left == 1 else -1.0

    keeper = Keeper()
    result = train(Cliff, fitness={"name": "guided", "forgiving": True}, plugins=[keeper], workers=1)
    assert keeper.scores == pytest.approx(-4) and result.history[-1].best == result.test_mean == -104


def test_a_gait_gets_a_linear_network_that_cools_and_whose_falls_are_forgiven():
    settings = picked("BipedalWalker-v3", population=2)
    assert (settings.structure.hidden, settings.search["cooling"], settings.fitness["forgiving"]) == (
        [],
        60,
        True,
    )
    lander = picked("LunarLanderContinuous-v3", population=2)
    assert (lander.structure.hidden, lander.search["cooling"], lander.fitness["forgiving"]) == (
        [16],
        None,
        False,
    )


def test_the_samples_spread_shrinks_as_it_cools():
    evolution, spreads = neatgym.Evolution(99, 1, search={"name": "es", "cooling": 1}, seed=0), []
    for _ in range(4):
        spreads.append(evolution.genomes.links["weight"].reshape(24, 100).std(axis=0).mean())
        evolution.tell(np.zeros(len(evolution.ask())))
    assert spreads == pytest.approx(0.05 / np.sqrt([1, 2, 3, 4]), rel=0.1)


def test_a_chosen_selection_replaces_a_tasks_search_that_takes_none():
    task = neatgym.Task(env=Guess, defaults={"search": {"name": "es", "sigma": 0.1}})
    assert picked(task).search["sigma"] == 0.1
    assert picked(task, selection="tournament").search == {"name": "genetic"}


@pytest.mark.parametrize(
    ("task", "settings", "search", "fitness"),
    [
        ("Pendulum-v1", {}, "es", "guided"),
        ("Blackjack-v1", {}, "es", "guided"),
        ("MiniGrid-Empty-5x5-v0", {}, "es", "guided"),
        ("ALE/Breakout-v5", {"env": {"obs_type": "ram"}, "max_steps": 20}, "es", "guided"),
        ("CartPole-v1", {}, "genetic", "guided"),
        ("maze", {}, "genetic", "reward"),
        ("Pendulum-v1", {"fitness": "reward"}, "es", "reward"),
        ("Pendulum-v1", {"selection": "tournament"}, "genetic", "reward"),
        ("Pendulum-v1", {"structure": {"add_node": 0.5}}, "genetic", "reward"),
        ("Pendulum-v1", {"fitness": "novelty"}, "genetic", "novelty"),
    ],
)
def test_the_defaults_fit_the_problem_and_a_users_choice_holds(task, settings, search, fitness):
    chosen = picked(task, **settings, population=6)
    assert (chosen.search["name"], chosen.fitness["name"], chosen.population) == (search, fitness, 6)


def test_short_games_of_chance_get_many_episodes():
    assert picked("Blackjack-v1", population=2).episodes > 100


def test_a_champion_that_is_lucky_in_the_first_hands_is_still_replaced():
    """This seed's first validation hands favour always sticking, which earns -0.18."""
    settings = {"seed": 9003, "generations": 30, "workers": 1, "test_episodes": 0}
    assert neatgym.train("Blackjack-v1", **settings).history[-1].champion > -0.13


def test_an_image_gets_a_hint_and_a_missing_package_its_install_line(caplog, monkeypatch):
    picked("ALE/Pong-v5", max_steps=2, population=2, input_scale=[255] * 100_800)
    assert "env.obs_type=ram" in caplog.text
    monkeypatch.setitem(sys.modules, "minigrid", None)
    with pytest.raises(neatgym.NeatgymError, match="pip install minigrid"):
        neatgym.train("MiniGrid-Unheard-Of-v0")


@pytest.mark.parametrize("task", ["neatgym/MsPacmanSim-v0", "neatgym/Maze-v0"])
def test_cut_offs_are_the_same_on_every_route_and_never_reach_the_champion(task):
    fitness = {"name": "guided", "first_steps": 15, "growth": 400, "patience": 6}
    fused, plain = (train(task, fitness=fitness, route=route) for route in ("auto", "plain"))
    assert outcome(fused) == outcome(plain)
    whole = train(task)
    assert fused.history[0].steps < whole.history[0].steps
    assert fused.history[0].cut > 0 == whole.history[0].cut
    assert np.mean(neatgym.evaluate(fused.policy)) != fused.history[-1].best


def test_an_episode_is_cut_when_it_stalls_or_reaches_the_horizon():
    class Tiring(Guess):
        def step(self, action):
            self.left -= 1
            return self.show(), float(self.left >= 0), False, False, {}

    class Watched(Guided):
        def score(self, episodes):
            return witness(episodes)

    for options, steps in (({"patience": 3}, 8), ({"first_steps": 4, "patience": 3}, 4), ({}, 40)):
        witness = Witness()
        result = train(Tiring, fitness=Watched(**options), generations=1)
        assert witness.shown[0]["steps"].tolist() == [[steps]] * 12
        assert result.history[0].champion == result.test_mean == 5


def test_a_challenger_that_stalls_short_of_the_champion_is_not_validated():
    class Idle(Stilts):
        def step(self, action):
            return self.state.astype(np.float32), 0.0, False, False, {}

    settings = {"population": 4, "episodes": 1, "validation_episodes": 1, "max_steps": 500, "search": "es"}
    history = train(Idle, fitness={"name": "guided", "patience": 5}, generations=4, **settings).history
    assert history[0].steps > 500 and history[-1].steps - history[0].steps < 500


def test_a_small_gait_that_cannot_fall_gets_a_small_network_and_whole_episodes():
    class Rower(Stilts):
        def step(self, action):
            return super().step(action)[0], self.state[0], False, False, {}

    settings = picked(Rower, max_steps=1000)
    assert (settings.population, [*settings.structure.hidden]) == (8, [4])
    assert settings.fitness["first_steps"] is None
    assert picked(Rower, max_steps=100).fitness["first_steps"] == 20


def test_where_all_score_the_same_it_explores_and_says_so(caplog):
    class Lock(gymnasium.Env):
        """Pays only for eight right choices in a row, and shows how many have been made."""

        observation_space, action_space = Box(0, 1, (9,)), Discrete(3)

        def reset(self, *, seed=None, options=None):
            self.place = 0
            return np.eye(9, dtype=np.float32)[0], {}

        def step(self, action):
            right = action == (1, 0, 2, 2, 1, 0, 0, 2)[self.place]
            self.place += int(right)
            opened = self.place == 8
            return np.eye(9, dtype=np.float32)[self.place], float(opened), opened or not right, False, {}

    def found(**settings):
        runs = (
            neatgym.train(Lock, seed=seed, generations=25, population=24, target=1, workers=1, **settings)
            for seed in range(8)
        )
        return sum(run.test_mean for run in runs)

    with caplog.at_level(logging.INFO, "neatgym"):
        assert found() > found(fitness="reward")
    assert "All genomes score the same" in caplog.text


class Located(Guess):
    """Notes each process that plays it. The first waits a little, until another has come."""

    def __init__(self, folder, first):
        self.folder, self.first = Path(folder), first

    def pay(self, action):
        (self.folder / str(os.getpid())).touch()
        if os.getpid() == self.first and len([*self.folder.iterdir()]) == 1:
            time.sleep(0.005)
        return super().pay(action)


def test_workers_start_unasked_and_change_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr(backends, "cores", lambda: 2)
    keywords = {"folder": str(tmp_path), "first": os.getpid()}
    assert outcome(train(Located, env=keywords, generations=150)) == outcome(
        train(Guess, generations=150, workers=1)
    )
    assert len([*tmp_path.iterdir()]) == 2


def test_an_env_that_cannot_be_sent_trains_without_workers(monkeypatch):
    monkeypatch.setattr(backends, "cores", lambda: 2)
    monkeypatch.setattr(processes, "_SECONDS_ALONE", 0)
    unsendable = (number for number in ())
    assert outcome(train(lambda: unsendable and Guess())) == outcome(train(Guess, workers=1))


def test_a_script_needs_no_guard_and_its_changes_to_a_module_are_not_lost(tmp_path):
    (tmp_path / "paying.py").write_text(
        "from core.unruly import Guess\nPAY = 1\nclass Paying(Guess):\n    def pay(self, action):\n      "
        "  return PAY\n"
    )
    (tmp_path / "script.py").write_text(
        "import neatgym, paying\nprint('once')\nneatgym.train(paying.Paying, generations=2, "
        "workers=2)\npaying.PAY = 2\n"
        "neatgym.train(paying.Paying, generations=2, workers=2)\n"
    )
    environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(Path(__file__).parents[1]), *sys.path])}
    done = subprocess.run(
        [sys.executable, "script.py"], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert done.stdout == "once\n" and "plays otherwise in a worker process" in done.stderr
