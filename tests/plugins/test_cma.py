import numpy as np
import pytest

import neatgym


@pytest.mark.parametrize("diagonal_above", [1, 60])
def test_it_finds_the_weights_of_a_known_network(diagonal_above):
    weights, rows = np.array([1.5, -2.0, 0.5]), np.random.default_rng(0).uniform(-1, 1, (20, 3))
    options = {"name": "cma", "patience": 0, "diagonal_above": diagonal_above}
    structure = {"bias": False, "activations": ["tanh"]}
    evolution = neatgym.Evolution(3, 1, seed=0, weights=options, structure=structure)
    for _ in range(80):
        evolution.tell(
            -((evolution.ask().activate(rows)[:, :, 0] - np.tanh(rows @ weights)) ** 2).sum(axis=1)
        )
    assert evolution.policy.genome.links["weight"] == pytest.approx(weights, abs=1e-3)


def test_a_stalled_search_grows_the_hidden_node_that_xor_needs():
    result = neatgym.train("xor", weights="cma", seed=0, generations=600)
    assert result.solved and result.policy.hidden_nodes
    assert result.history[0].nodes == 0 and all(row.links == int(row.links) for row in result.history)


def test_a_selection_that_keeps_elites_is_refused():
    with pytest.raises(neatgym.NeatgymError, match=r"selection\.elites = 0"):
        neatgym.train("xor", weights="cma", selection="species")
