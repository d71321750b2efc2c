"""A score function of one network, and tables with known answers."""

import pickle
import random
import sys

import cloudpickle
import numpy as np
import pytest
from gymnasium.spaces import Box, Discrete

import neatgym
from core.toys import outcome
from neatgym import NeatgymError

# Workers can't import a test module.
cloudpickle.register_pickle_by_value(sys.modules[__name__])

CASES = [([0.0, 0.0], -1), ([0.0, 1.0], 1), ([1.0, 0.0], 1), ([1.0, 1.0], -1)]
BRIEF = {"inputs": 2, "outputs": 1, "seed": 0, "population": 12, "generations": 4, "progress": False}


def xor(network):
    return -sum((network.activate(row)[0] - wanted) ** 2 for row, wanted in CASES)


def noisy(network, rng):
    row = rng.uniform(-1, 1, 2)
    return -abs(network.activate(row)[0] - row[0] / 2)


def globally_noisy(network):
    row = [random.uniform(-1, 1), np.random.uniform(-1, 1)]  # noqa: NPY002
    return -abs(network.activate(row)[0] - row[0] / 2)


def test_it_solves_xor_and_the_saved_policy_earns_the_score(tmp_path):
    result = neatgym.evolve(xor, 2, 1, target=-0.5, seed=0, out=tmp_path)
    assert (result.solved, result.route) == (True, "function")
    assert xor(neatgym.load_policy(tmp_path)) == pytest.approx(result.test_mean) and result.test_mean >= -0.5
    assert "Learning curve" in (tmp_path / "report.html").read_text("utf-8")


@pytest.mark.parametrize("score", [xor, noisy, globally_noisy])
def test_a_seed_fixes_the_run_for_any_workers_and_across_resume(score, tmp_path):
    before = random.getstate()
    whole = neatgym.evolve(score, **BRIEF)
    assert random.getstate() == before
    assert outcome(neatgym.evolve(score, **BRIEF, workers=2)) == outcome(whole)
    neatgym.evolve(score, **BRIEF | {"generations": 2}, out=tmp_path)
    assert outcome(neatgym.resume(tmp_path, score, generations=4)) == outcome(whole)


def test_under_noise_the_champion_is_validated_and_not_merely_lucky():
    def lottery(network, rng):
        output = network.activate([1.0, 0.0])[0]
        return -abs(output - 0.5) + np.random.default_rng(
            [rng.integers(2**32), int(1e9 * abs(output))]
        ).normal(0, 0.3)

    result = neatgym.evolve(lottery, 2, 1, seed=0, generations=60, progress=False)
    assert result.best_fitness > 0.5 and result.test_interval[0] < 0 and result.history[-1].episodes > 1
    assert result.policy.activate([1, 0])[0] == pytest.approx(0.5, abs=0.25)


def test_raw_inputs_are_scaled_and_outputs_come_in_their_space(tmp_path):
    def sorter(network, rng):
        heights = rng.uniform(1000, 3000, 30)
        return np.mean([network.activate([height, 5.0]) == (height > 2000) + 7 for height in heights])

    names = {"inputs": ["height", "<gap>"], "outputs": Discrete(2, start=7), "output_names": ["duck", "jump"]}
    result = neatgym.evolve(sorter, **names, seed=0, generations=10, out=tmp_path)
    assert result.test_mean > 0.93
    assert neatgym.load_policy(tmp_path).predict([[1200, 5], [2800, 5]]).tolist() == [7, 8]
    page = (tmp_path / "report.html").read_text("utf-8")
    assert ">height<" in page and "jump, or else duck" in page and "<gap>" not in page


def test_a_score_may_keep_the_network_and_tell_more_numbers():
    kept = []

    def score(network):
        kept.append((pickle.dumps(network), network.activate([3.0, 1.0])))
        return {"return": xor(network), "first": kept[-1][1][0]}

    result = neatgym.evolve(score, **BRIEF, search={"name": "map-elites", "behaviour": ["first"]})
    assert all(pickle.loads(packed).activate([3.0, 1.0]) == outputs for packed, outputs in kept[::10])
    assert len(result.search.archive) > 3


def test_it_starts_from_a_policy():
    ancestor = neatgym.evolve(xor, **BRIEF | {"generations": 20}).policy
    assert neatgym.evolve(xor, **BRIEF | {"generations": 1}, start_from=ancestor).best_fitness >= xor(
        ancestor
    )


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"score": lambda network: None}, "must return a number"),
        ({"score": lambda network: np.nan}, "is nan"),
        ({"score": lambda genomes, config: 0}, "from-neat-python"),
        ({"score": lambda network: network.activate([1.0])}, r"must be 2 numbers.*\(1,\)"),
        ({"score": lambda network: network.activate([1.0, np.inf])}, "must be finite"),
        ({"inputs": "xy"}, "list of names"),
        ({"outputs": Box(0, 1, (2,)), "output_names": ["a"]}, "1 names for 2 outputs"),
        ({"watch": True}, "nothing to show"),
    ],
)
def test_mistakes_are_named(changes, message):
    with pytest.raises(NeatgymError, match=message):
        neatgym.evolve(**{"score": xor} | BRIEF | changes)


def test_neat_pythons_files_point_to_the_migration_page(tmp_path):
    (tmp_path / "config").write_text("[NEAT]\npop_size = 150\n")
    (tmp_path / "winner.pkl").write_bytes(pickle.dumps({}))
    for given in ({"config": tmp_path / "config"}, {"start_from": tmp_path / "winner.pkl"}):
        with pytest.raises(NeatgymError, match="from-neat-python"):
            neatgym.evolve(xor, **BRIEF | given)


@pytest.mark.parametrize("kind", ["classes", "numbers"])
def test_a_tables_test_score_is_from_rows_that_it_never_saw(kind):
    rng = np.random.default_rng(0)
    rows = rng.normal([5000, 0], [300, 0.001], (120, 2))
    signal = (rows[:, 0] - 5000) / 300 + rows[:, 1] / 0.001
    targets = (
        np.array(["low", "mid", "top"])[np.digitize(signal, [-1, 1])]
        if kind == "classes"
        else 150 + 40 * signal
    )
    table = neatgym.supervised(rows, targets)
    result = neatgym.train(table, seed=0, generations=150, progress=False)
    hidden = np.isin(rows[:, 0], table.held_out.rows[:, 0])
    assert hidden.sum() == 30 and not np.isin(table.rows[:, 0], rows[hidden, 0]).any()
    assert result.policy.interface.offset == pytest.approx(rows[~hidden].mean(axis=0))
    answers = result.policy.predict(rows[hidden])
    assert answers.tolist() == [np.asarray(result.policy.act(row)).tolist() for row in rows[hidden]]
    if kind == "classes":
        by_hand = np.mean(np.unique(targets)[answers] == targets[hidden])
    else:
        by_hand = 1 - np.mean((answers[:, 0] - targets[hidden]) ** 2) / targets[hidden].var()
    assert result.test_mean == pytest.approx(by_hand) and by_hand > 0.7
