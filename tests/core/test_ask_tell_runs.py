"""`Evolution` as a whole run, and its networks one at a time."""

import gc
import pickle

import numpy as np
import pytest
from gymnasium.spaces import Box, Discrete

import neatgym
from core.test_evolution import ROWS, closeness, evolved
from neatgym import Evolution, NeatgymError
from reference import unpack


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"recurrent": True, "structure": {"add_link": 3}},
        {"weights": {"name": "hebb", "rate": 0.1}},
        {"outputs": Discrete(3), "input_scale": [2, 3], "input_offset": [1, 0]},
        {"outputs": Box(5, 9, (2,))},
    ],
    ids=str,
)
def test_one_network_acts_as_it_does_among_all(settings, tmp_path):
    evolution, rng = (
        Evolution(**{"inputs": 2, "outputs": 2, "population": 6, "seed": 0} | settings),
        np.random.default_rng(0),
    )
    for _ in range(5):
        evolution.ask()
        evolution.tell(rng.random(6))
    networks, rows = evolution.ask(), rng.normal(size=(4, 2))
    together = np.stack([networks.step([row] * 6) for row in rows], axis=1)
    for index, network in enumerate(networks):
        assert network is networks[index] is networks[index - 6]
        assert network.activate(rows).tolist() == networks.activate(rows)[index].tolist()
        network.save(tmp_path / "network.json")
        for twin in (
            network,
            network,
            pickle.loads(pickle.dumps(network)),
            neatgym.load_policy(tmp_path / "network.json"),
        ):
            twin.reset()
            assert [twin.activate(row) for row in (rows[0], *rows[1:].tolist())] == together[index].tolist()
    with pytest.raises(IndexError):
        networks[6]


def test_a_network_prints_its_genes_and_is_drawn(tmp_path):
    network = Evolution(["speed", "gap"], ["flap"], seed=0).ask()[0]
    assert f"gap -> flap: weight {network.policy.genome.links['weight'][1]:.4g}" in str(network)
    neatgym.export(network, tmp_path / "network.svg")
    assert ">gap<" in (tmp_path / "network.svg").read_text("utf-8") and ">flap<" in network._repr_html_()


@pytest.mark.parametrize("weights", ["neat", "cma", "es"])
def test_the_policy_is_the_best_ever_where_scores_repeat_and_the_latest_where_they_do_not(weights):
    steady = evolved(closeness, generations=60, weights=weights)
    outputs = steady.policy.activate(ROWS)[:, 0]
    assert -((outputs - [-1, 1, 1, -1]) ** 2).sum() == steady.best_fitness
    gifts = iter([100] + [0] * 60)

    def once_lucky(networks):
        scores = -abs(networks.activate([[1, 0]])[:, 0, 0] - 0.5)
        scores[scores.argmin()] += next(gifts)
        return scores

    lucky = evolved(once_lucky, generations=40, weights=weights)
    assert lucky.best_fitness > 90 and lucky.policy.activate([1, 0])[0] == pytest.approx(0.5, abs=0.1)


def test_under_competition_the_policy_moves_on():
    def ranks(networks):
        return networks.activate([[1, 0]])[:, 0, 0].argsort().argsort()

    first, last = (evolved(ranks, generations=count).policy.activate([1, 0])[0] for count in (1, 20))
    assert last > max(first, 0.99)


@pytest.mark.parametrize("settings", [{}, {"weights": "cma"}, {"scale_inputs": True}], ids=str)
def test_it_is_saved_at_each_tell_and_resumes_exactly(settings, tmp_path):
    def score(networks):
        return -abs(networks.activate(100 * ROWS + 7)[:, :, 0] - 0.3).sum(axis=1)

    whole = evolved(score, generations=12, **settings)
    first = evolved(score, generations=5, out=tmp_path, **settings)
    assert len((tmp_path / "history.csv").read_text("utf-8").splitlines()) == 6
    with Evolution.resume(tmp_path) as resumed:
        for _ in range(7):
            resumed.tell(score(resumed.ask()))
    assert (resumed.history, resumed.species) == (whole.history, whole.species)
    assert unpack(neatgym.load_policy(tmp_path).genome) == unpack(whole.policy.genome)
    assert "Learning curve" in (tmp_path / "report.html").read_text("utf-8")
    assert (whole.policy.interface.scale[0] > 1) == ("scale_inputs" in settings)
    with pytest.raises(NeatgymError, match="closed"):
        first.ask()
    with pytest.raises(NeatgymError, match=r"Evolution\.resume"):
        neatgym.resume(tmp_path)


def test_observers_are_called_and_a_run_that_is_dropped_ends(tmp_path):
    calls = []

    class Observer:
        @neatgym.hookimpl
        def neatgym_run_start(self):
            calls.append("start")

        @neatgym.hookimpl
        def neatgym_generation_end(self, run, generation):
            calls.append((generation.generation, run.genomes.size))

        @neatgym.hookimpl
        def neatgym_run_end(self, result):
            calls.append(result.generations)

    evolved(closeness, generations=2, plugins=[Observer()], out=tmp_path)
    gc.collect()
    assert calls == ["start", (0, 20), (1, 20), 2] and (tmp_path / "report.html").exists()


def test_it_starts_from_a_policy():
    ancestor = evolved(closeness, generations=20)
    assert evolved(closeness, generations=1, start_from=ancestor.policy).best_fitness >= ancestor.best_fitness
