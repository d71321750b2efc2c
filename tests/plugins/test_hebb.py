import math

import numpy as np
import pytest
from gymnasium.spaces import Box

import neatgym

ROWS = np.array([[0.5, -1], [1, 0.25]])
PLAIN = {"fixed": True, "bias": False, "activations": ["tanh"]}


def hebbian(weights, rows, rate):
    """The outputs of one tanh neuron that learns after each row, and the weights that it ends with."""
    outputs = []
    for row in rows:
        outputs.append(math.tanh(weights @ row))
        weights = weights + rate * outputs[-1] * row
    return outputs, weights


class Generations:
    """Keeps each generation's genomes as they were bred."""

    def __init__(self):
        self.genomes = []

    @neatgym.hookimpl
    def neatgym_run_start(self, run):
        self.genomes.append(run.search.genomes.take(np.arange(run.settings.population)))

    @neatgym.hookimpl
    def neatgym_generation_end(self, run):
        self.neatgym_run_start(run)


def trained(generations=1, structure=PLAIN, **weights):
    """The result, the genomes bred, and the outputs of every pass."""
    passes, watcher = [], Generations()

    def judge(outputs):
        passes.append(outputs[:, :, 0].copy())
        return {"return": outputs[:, 0, 0]}

    result = neatgym.train(
        neatgym.Task(table=neatgym.Table(ROWS, Box(-1, 1, (1,)), judge)),
        weights={"name": "hebb", "rate": 0.1, **weights},
        selection={"name": "truncation", "crossover": 0},
        structure=structure,
        plugins=[watcher],
        **{"population": 5, "generations": generations, "seed": 0, "deterministic": True, "test_episodes": 0},
    )
    return result, watcher.genomes, passes


def test_four_passes_learn_then_one_is_scored_and_the_children_inherit():
    result, (founders, children), passes = trained(mutate=0)
    starts = founders.links["weight"].reshape(5, 2)
    learned = np.array([hebbian(weights, np.tile(ROWS, (4, 1)), 0.1)[1] for weights in starts])
    best = learned[(learned @ ROWS[0]).argmax()]
    assert len(passes) == 5
    assert passes[-1] == pytest.approx(np.tanh(learned @ ROWS.T), abs=1e-6)
    assert children.links["weight"] == pytest.approx(np.tile(best, 5))
    assert result.policy.plasticity is None
    assert result.policy.genome.links["weight"] == pytest.approx(best)


def test_without_passes_an_episode_learns_and_the_children_inherit_none_of_it(tmp_path):
    result, (founders, children), (scored,) = trained(passes=0, mutate=0)
    starts = founders.links["weight"].reshape(5, 2)
    best = scored[:, 0].argmax()
    assert scored == pytest.approx(np.array([hebbian(weights, ROWS, 0.1)[0] for weights in starts]), abs=1e-6)
    assert children.links["weight"] == pytest.approx(np.tile(starts[best], 5))
    result.policy.save(tmp_path / "policy.json")
    policy = neatgym.load_policy(tmp_path / "policy.json")
    for _ in range(2):
        assert [policy.act(row)[0] for row in ROWS] == scored[best].tolist()
        policy.reset()


@pytest.mark.parametrize(("passes", "nodes"), [(None, [4] * 5), (2, [2] * 5), (0, [0, 1, 1, 1, 1])])
def test_structure_mutates_in_the_passes_or_else_at_breeding(passes, nodes):
    splitting = {"add_node": 1, "add_link": 0, "remove_node": 0, "remove_link": 0, "toggle_link": 0}
    _, (_, children), _ = trained(structure=splitting, passes=passes)
    assert (children.node_counts - 1).tolist() == nodes


def test_ask_and_tell_learn_as_they_step():
    evolution = neatgym.Evolution(
        2, 1, population=2, seed=0, structure=PLAIN, weights={"name": "hebb", "rate": 0.1}
    )
    networks = evolution.ask()
    outputs = [networks.step([row, row])[0, 0] for row in ROWS]
    assert outputs == pytest.approx(hebbian(evolution.genomes.links["weight"][:2], ROWS, 0.1)[0])


def test_ask_and_tell_refuse_passes():
    with pytest.raises(neatgym.NeatgymError, match="needs a task to practise on"):
        neatgym.Evolution(2, 1, weights={"name": "hebb", "passes": 4})


def test_weights_stop_at_the_limit_in_50_000_steps():
    table = neatgym.Table(
        np.ones((50_000, 2)), Box(-1, 1, (1,)), lambda outputs: {"return": outputs[:, 0, 0]}
    )
    weights = {"name": "hebb", "rate": 1, "limit": 5}
    result = neatgym.train(
        neatgym.Task(table=table),
        weights=weights,
        structure=PLAIN,
        input_scale=[1, 1],
        population=2,
        generations=1,
        seed=0,
    )
    assert np.abs(result.policy.genome.links["weight"]).tolist() == [5, 5]
