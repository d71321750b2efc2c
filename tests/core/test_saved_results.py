"""What a run reports and saves is what its policy does, on this system and on others."""

import enum
import io
import json
import math
import sys
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from gymnasium.spaces import Box, Dict, Discrete

import neatgym
from core.test_runs import rewrite_checkpoint
from core.toys import Toy, outcome, train
from core.unruly import Guess
from neatgym import NeatgymError
from neatgym.cli import main
from neatgym.cli.options import command_tail


@pytest.mark.parametrize("task", [lambda g=10.0: gymnasium.make("Pendulum-v1", g=g), "Pendulum-v1"])
def test_saved_keywords_hold_unless_they_are_overridden(task, tmp_path):
    train(task, env={"g": 1.0}, max_steps=None, generations=1, out=tmp_path)
    light, heavy = (neatgym.evaluate(tmp_path, task=task, env={"g": g}, episodes=2) for g in (1.0, 10.0))
    assert neatgym.evaluate(tmp_path, task=task, episodes=2) == light != heavy
    assert neatgym.evaluate(tmp_path, task=lambda: gymnasium.make("Pendulum-v1"), episodes=2) == heavy


class Keyed(Guess):
    def __init__(self, order):
        self.observation_space = Dict([(key, Box(-1, 1, (1,))) for key in order])
        self.action_space = Dict([(key, Discrete(2)) for key in order])

    def show(self):
        return dict.fromkeys(self.observation_space, np.float32([0.9])) | {"a": super().show()}

    def pay(self, action):
        return super().pay(action["a"])


def test_the_parts_of_a_dict_are_matched_by_key(tmp_path):
    ancestor = train(Keyed, env={"order": "ab"}, generations=10).policy
    same, swapped = (train(Keyed, env={"order": order}, start_from=ancestor) for order in ("ab", "ba"))
    assert outcome(swapped) == outcome(same)
    train(Keyed, env={"order": "ba"}, start_from=ancestor, generations=1, out=tmp_path)
    assert outcome(neatgym.resume(tmp_path, Keyed, generations=3)) == outcome(same)
    assert neatgym.evaluate(ancestor, task=Keyed, env={"order": "ba"}) == neatgym.evaluate(
        ancestor, task=Keyed
    )
    with pytest.raises(NeatgymError, match="the policy was made for"):
        train(Keyed, env={"order": "ac"}, start_from=ancestor)


def test_a_dict_with_a_tuple_for_a_key_loads_and_one_with_an_object_is_refused(tmp_path):
    def make(key=("x", (1, 2))):
        return Keyed(["a", key])

    result = train(make, out=tmp_path)
    assert neatgym.evaluate(tmp_path, task=make) == neatgym.evaluate(result.policy, task=make)
    with pytest.raises(NeatgymError, match="Dict key <Side"):
        train(lambda: make(enum.Enum("Side", "LEFT").LEFT))


@pytest.mark.parametrize("deterministic", [True, False])
def test_the_champion_is_compared_under_the_fitness_now_in_force(deterministic):
    class Bribed(Toy):
        """Pays its action, and a bonus for the opposite."""

        def step(self, action):
            return self.seen, 5 * float(action[0]), True, False, {"bribe": -float(action[0])}

    fitness = {"name": "reward", "bonus": {"bribe": 100}, "bonus_generations": 2}
    space = Box(0.5, 0.5, (1,))
    result = train(
        lambda: Bribed(space, Box(-1, 1, (1,))), fitness=fitness, deterministic=deterministic, generations=8
    )
    assert result.history[1].champion > 50
    assert result.test_mean == pytest.approx(result.history[-1].best) == result.history[-1].champion


def test_a_fitness_is_told_the_generation_also_after_resume(tmp_path):
    told = []

    def counting(episodes):
        told.append(episodes.generation)
        return episodes["return"].mean(axis=1)

    train(fitness=counting, episodes=4, out=tmp_path)
    neatgym.resume(tmp_path, fitness=counting, generations=5)
    assert told == sorted(told) and set(told) == set(range(5))


def test_a_larger_population_is_no_worse_for_cma():
    rng = np.random.default_rng(0)
    rows = rng.uniform(-1, 1, (150, 70))
    targets = np.tanh(rows @ rng.normal(0, 0.15, 70))

    def error(population):
        evolution = neatgym.Evolution(70, 1, population=population, seed=0, weights="cma")
        for _ in range(60):
            evolution.tell(-((evolution.ask().activate(rows)[:, :, 0] - targets) ** 2).mean(axis=1))
        return -evolution.best_fitness

    assert error(300) < error(150) < error(30)


def test_the_test_score_has_an_interval_from_as_many_episodes_as_the_run_can_afford(tmp_path):
    result = train(
        "Blackjack-v1", population=48, generations=30, episodes=8, test_episodes=None, out=tmp_path
    )
    returns, (low, high) = np.array(result.test_returns), result.test_interval
    assert len(returns) > 200 and result.steps - result.history[-1].steps < 0.1 * result.steps
    assert (high - low) / 2 == pytest.approx(1.96 * returns.std() / math.sqrt(len(returns)), rel=0.02)
    assert low < np.mean(neatgym.evaluate(result.policy, episodes=3000)) < high
    assert json.loads((tmp_path / "result.json").read_text("utf-8"))["test_interval"] == [low, high]
    assert "95% interval" in (tmp_path / "report.html").read_text("utf-8")
    assert [len(train(Guess, test_episodes=count).test_returns) for count in (None, 3)] == [20, 3]


def test_a_comparison_on_a_task_with_no_goal_has_no_success_column():
    comparison = neatgym.compare(Guess, seeds=2, generations=2, population=4)
    assert "test score" in str(comparison)
    assert not any(
        word in f"{comparison} {comparison.summary()['rows'][0].keys()}"
        for word in ("solve", "success", "fail")
    )


def test_a_policy_with_an_impossible_limit_is_refused(tmp_path):
    train(out=tmp_path)
    file = tmp_path / "champion.json"
    file.write_text(file.read_text("utf-8").replace('"max_steps":40', '"max_steps":-1'), "utf-8")
    with pytest.raises(NeatgymError, match=r"damaged: origin\.max_steps"):
        neatgym.evaluate(file)


def test_more_episodes_than_fit_in_memory_are_refused():
    with pytest.raises(NeatgymError, match="pass the limit of 50,000,000 episodes"):
        train(population=100_000, episodes=100_000)


@pytest.mark.parametrize(
    "settings",
    [
        {"task": "double-pole", "structure": {"sensors": "recent", "prune": True}},
        {"weights": "gp", "selection": "frontier", "fitness": "novelty"},
        {"weights": "cppn"},
        {"weights": "cma"},
        {"task": "maze", "search": "map-elites"},
    ],
    ids=str,
)
def test_any_saved_array_of_the_wrong_shape_gets_one_message(settings, tmp_path):
    train(out=tmp_path, generations=2, **settings)
    checkpoint = tmp_path / "checkpoint.npz"
    sound = checkpoint.read_bytes()
    with np.load(checkpoint) as arrays:
        names = json.dumps(json.loads(arrays["document"].tobytes())["parts"])
        names = [name for name in arrays if f'"$array": "{name}"' in names]
    for name in names:
        checkpoint.write_bytes(sound)
        rewrite_checkpoint(
            tmp_path, lambda _, arrays, name=name: arrays.update({name: np.stack([arrays[name]] * 3)})
        )
        with pytest.raises(NeatgymError, match="damaged"):
            neatgym.resume(tmp_path, generations=3)


def test_a_lone_function_is_a_plugin():
    seen = []

    @neatgym.hookimpl
    def neatgym_generation_end(generation):
        seen.append(generation)

    assert train(plugins=[neatgym_generation_end]).history == seen
    with pytest.raises(NeatgymError, match=r"marked with @neatgym\.hookimpl"):
        train(plugins=[lambda run: None])


def test_list_prints_under_a_windows_code_page(monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path[:])
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), "cp1252", write_through=True))
    main(["list"])
    assert b"hebb" in sys.stdout.buffer.getvalue()


def test_a_history_that_a_spreadsheet_holds_open_stops_no_run(tmp_path, monkeypatch, caplog):
    def replace(path, target, replace=Path.replace):
        if target.name == "history.csv":
            raise PermissionError(13, "Access is denied")
        return replace(path, target)

    with monkeypatch.context() as windows:
        windows.setattr(Path, "replace", replace)
        assert outcome(train(out=tmp_path)) == outcome(train())
    assert "history.csv" in caplog.text and (tmp_path / "report.html").exists()
    neatgym.resume(tmp_path)
    assert len((tmp_path / "history.csv").read_text("utf-8").splitlines()) == 4


def test_the_lock_is_not_removed_while_it_is_held(tmp_path, monkeypatch):
    import filelock

    def unlink(path, missing_ok=False, unlink=Path.unlink):
        if path.name == ".lock" and sys._getframe(1).f_globals["__name__"].startswith("neatgym"):
            filelock.FileLock(path, blocking=False).acquire().lock.release()
        return unlink(path, missing_ok)

    monkeypatch.setattr(Path, "unlink", unlink)
    with pytest.raises(NeatgymError, match="wobble"):
        train(fitness="gruau", out=tmp_path)
    assert not [*tmp_path.iterdir()]


def test_hints_are_quoted_for_the_systems_shell(monkeypatch):
    assert command_tail("my runs/a&b", None, ["x.py"]) == "'my runs/a&b' --plugin x.py"
    monkeypatch.setattr(sys, "platform", "win32")
    assert command_tail(r"my runs\a&b", None, [r"C:\x.py"]) == r'"my runs\a&b" --plugin C:\x.py'
