"""`minutes`, on a clock that only the env's steps move."""

import types

import numba
import pytest
from gymnasium.spaces import Box
from numba.core import event

import neatgym
from core.toys import outcome, train
from core.unruly import Guess
from neatgym.core import clock, seeds
from neatgym.evaluation.evaluator import starts_for


@pytest.fixture
def slow(monkeypatch):
    """An env class whose steps each take `seconds`, and the time that has passed."""

    class Slow(Guess):
        seconds = passed = 0.0
        observation_space = Box(-2, 2, (1,))

        def step(self, action):
            Slow.passed += Slow.seconds
            return super().step(action)

    monkeypatch.setattr(clock, "time", types.SimpleNamespace(monotonic=lambda: Slow.passed))
    return Slow


@pytest.mark.parametrize("step", [0.001, 0.01, 0.1])
@pytest.mark.parametrize("seconds", [1, 7, 60])
@pytest.mark.parametrize("weights", ["neat", "hebb"])
def test_the_limit_holds_with_measuring_and_the_test(slow, step, seconds, weights):
    slow.seconds, settings = step, {"weights": weights, "stop_when_solved": False, "workers": 1}
    result = neatgym.train(slow, seed=0, minutes=seconds / 60, **settings)
    assert abs(slow.passed - seconds) <= max(2, 0.1 * seconds)
    assert result.seconds == pytest.approx(slow.passed)
    assert result.policy.act([0.5]) in (0, 1)


@pytest.mark.parametrize(
    "settings", [{}, {"weights": "hebb"}, {"fitness": "novelty"}, {"weights": "cma"}], ids=str
)
@pytest.mark.parametrize("seconds", [0.5, 3, 20, 21.3])
def test_a_run_that_is_cut_short_resumes_to_the_unbroken_one(slow, settings, seconds, tmp_path):
    slow.seconds = 0.01
    cut = train(slow, minutes=seconds / 60, generations=None, population=40, out=tmp_path, **settings)
    whole = train(slow, generations=cut.generations + 2, population=40, **settings)
    assert cut.history == whole.history[:-2]
    assert outcome(neatgym.resume(tmp_path, slow, generations=whole.generations)) == outcome(whole)


def test_with_no_whole_generation_the_best_finished_genome_is_champion(slow, tmp_path):
    slow.seconds, shown = 0.01, []

    def witness(episodes):
        shown.append(episodes["return"][:, 0])
        return shown[-1]

    settings = {"population": 1000, "generations": None, "deterministic": True, "input_scale": [1]}
    result = train(slow, minutes=2 / 60, fitness=witness, out=tmp_path, **settings)
    assert (result.generations, result.evaluations, result.best_fitness) == (0, 0, None)
    assert 20 < len(shown[0]) < 60 and shown[0].min() < shown[0].max()
    assert neatgym.load_policy(tmp_path).genome.links.tolist() == result.policy.genome.links.tolist()
    assert neatgym.evaluate(
        result.policy, task=slow, episodes=1, seed=starts_for(0, seeds.TRAINING, 1)[0].seed
    ) == [shown[0].max()]
    assert (tmp_path / "report.html").exists()


def test_compiling_does_not_count(slow):
    class Dawdler(event.Listener):
        def on_start(self, _):
            slow.passed += 100

        def on_end(self, _):
            pass

    began = clock.now()
    with event.install_listener("numba:compile", Dawdler()):
        numba.njit(lambda: 1)()
    assert slow.passed >= 100 and clock.now() == pytest.approx(began)
