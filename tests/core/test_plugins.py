"""Finding plugins, calling them, and blaming them."""

import importlib.metadata

import numpy as np
import pytest

import neatgym
from core.toys import outcome, train
from neatgym import NeatgymError
from neatgym.runs import registry

BRISK = """
import neatgym

@neatgym.hookimpl
def neatgym_register(registry):
    registry.fitness("brisk", lambda episodes: (episodes["return"] / episodes["steps"]).mean(axis=1))
"""
BROKEN = {
    "import no_such_module": "no_such_module",
    "def (": "SyntaxError",
    BRISK.replace("neatgym_register", "neatgym_regster"): "did you mean 'neatgym_register'",
    BRISK.replace("(registry)", "(register)"): "register",
    BRISK.replace("@neatgym.hookimpl", ""): "@neatgym.hookimpl",
    BRISK.replace("brisk", "reward"): "'reward' is taken",
    BRISK.replace("registry.fitness", "registry.weights"): "subclass of neatgym.Weights",
}


@pytest.fixture
def install(tmp_path, monkeypatch):
    def add(source):
        # Named after the folder, since an imported module outlives its test.
        (tmp_path / f"{tmp_path.name}.py").write_text(source)
        monkeypatch.syspath_prepend(tmp_path)
        found = [*registry._entry_points(), importlib.metadata.EntryPoint("theirs", tmp_path.name, "neatgym")]
        monkeypatch.setattr(registry, "_entry_points", lambda: found)

    return add


def test_a_plugin_arrives_by_entry_point(install):
    install(BRISK)
    assert train(fitness="brisk").best_fitness == 1


@pytest.mark.parametrize("name", ["brisk_plugin.py", "brisk_plugin"])
def test_a_plugin_arrives_as_a_file_or_a_module(name, tmp_path, monkeypatch):
    (tmp_path / "brisk_plugin.py").write_text(BRISK)
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    assert train(fitness="brisk", plugins=[name]).best_fitness == 1


@pytest.mark.parametrize("source", BROKEN, ids=range(len(BROKEN)))
def test_a_broken_installed_plugin_is_named_and_stops_only_runs_that_need_it(source, install, caplog):
    install(source)
    assert train(generations=1).generations == 1
    assert "'theirs'" in caplog.text and BROKEN[source] in caplog.text
    with pytest.raises(NeatgymError, match=r"unknown fitness 'brisk'.*'theirs'"):
        train(fitness="brisk")


@pytest.mark.parametrize("source", BROKEN, ids=range(len(BROKEN)))
def test_a_broken_plugin_that_was_asked_for_stops_the_run(source, tmp_path):
    (tmp_path / "mine.py").write_text(source)
    with pytest.raises(NeatgymError, match=f"(?s)mine.py.*{BROKEN[source]}"):
        train(plugins=[tmp_path / "mine.py"])


def test_an_observer_hears_the_start_each_generation_and_the_end():
    heard = []

    class Observer:
        @neatgym.hookimpl
        def neatgym_run_start(self, run):
            heard.append(run.settings)

        @neatgym.hookimpl
        def neatgym_generation_end(self, generation):
            heard.append(generation)

        @neatgym.hookimpl
        def neatgym_run_end(self, result):
            heard.append(result)

    result = train(plugins=[Observer()])
    assert heard == [result.settings, *result.history, result]


class Cooling(neatgym.Weights):
    heat: neatgym.Positive = 1.0

    def vary(self, brood, rng):
        self.state["heat"] = self.state.get("heat", np.array(self.heat)) / 2
        brood.weights[:] += rng.normal(0, self.state["heat"], len(brood.weights))


def test_a_strategys_settings_and_state_outlive_a_resume(tmp_path):
    train(weights=Cooling(heat=20), out=tmp_path)
    resumed = neatgym.resume(tmp_path, weights=Cooling, generations=6)
    assert outcome(resumed) == outcome(train(weights={"name": Cooling, "heat": 20}, generations=6))
    assert outcome(resumed) != outcome(train(weights=Cooling, generations=6))


def test_a_strategys_settings_are_checked():
    with pytest.raises(NeatgymError, match=r"did you mean 'weights\.heat'"):
        train(weights={"name": Cooling, "haet": 1})


@pytest.mark.parametrize(
    ("parents", "fault"), [([0], "population of 12"), ([12] * 12, "outside"), ([-1] * 12, "outside")]
)
def test_a_selection_that_gives_bad_parents_is_blamed(parents, fault):
    class Careless(neatgym.Selection):
        def select(self, genomes, fitness, rng):
            return neatgym.Parents([], parents, parents)

    with pytest.raises(NeatgymError, match=f"'Careless'.*{fault}"):
        train(selection=Careless)


def test_a_weight_that_is_not_finite_never_reaches_a_network():
    class Overflowing(neatgym.Weights):
        def vary(self, brood, rng):
            brood.weights[:] = np.nan

    with pytest.raises(NeatgymError, match=r"'Overflowing'.*isn't finite"):
        train(weights=Overflowing)


def test_several_objectives_are_refused_by_a_selection_that_cannot_weigh_them():
    class Twofold(neatgym.Fitness):
        @property
        def objectives(self):
            return "far", "fast"

    with pytest.raises(NeatgymError, match=r"'Twofold'.*'species'"):
        train(fitness=Twofold, selection="species")
