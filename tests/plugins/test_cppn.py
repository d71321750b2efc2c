import numpy as np
import pytest

import neatgym
from core.test_runs import rewrite_checkpoint
from core.toys import train
from neatgym_plugins.weights.cppn import Cppn

SQUASH = [
    lambda x: x / np.sqrt(1 + x * x),
    np.tanh,
    lambda x: np.clip(x, -1, 1),
    lambda x: np.clip(x, 0, 1),
    np.sin,
    lambda x: np.exp(-x * x),
    lambda x: min(abs(x), 1),
]


def output_of(cppn, ends):
    """By recursion from the output, which is node 5, after four inputs and the bias."""
    kinds = dict(cppn.nodes[["id", "activation"]].tolist())

    def value(node):
        if node < 5:
            return [*ends, 1][node]
        incoming = cppn.links[(cppn.links["target"] == node) & cppn.links["enabled"]]
        return SQUASH[kinds[node]](sum(link["weight"] * value(link["source"]) for link in incoming))

    return value(5)


class Keeper:
    @neatgym.hookimpl
    def neatgym_run_end(self, run):
        self.run = run


def test_every_weight_is_the_cppns_output_at_the_links_ends():
    keeper = Keeper()
    train(weights="cppn", generations=25, population=40, plugins=[keeper])
    run, genomes = keeper.run, keeper.run.search.genomes
    cppns, ends = neatgym.Genomes(**run.strategies["weights"].state), run.setup.layout.link_ends(genomes)
    expected = [3 * output_of(cppns.take([g]), row) for g, row in zip(genomes.owners, ends, strict=True)]
    assert genomes.links["weight"] == pytest.approx(expected)
    assert len(set(cppns.nodes["activation"])) > 1


def test_it_solves_cartpole():
    assert neatgym.train("CartPole-v1", weights="cppn", seed=0, generations=100, test_episodes=0).solved


def test_damaged_cppns_are_refused(tmp_path):
    def damage(document, arrays):
        arrays[document["parts"]["weights"]["links"]["$array"]]["target"][0] = 999

    train(weights=Cppn, out=tmp_path)
    rewrite_checkpoint(tmp_path, damage)
    with pytest.raises(neatgym.NeatgymError, match=r"damaged.*node that doesn't exist"):
        neatgym.resume(tmp_path, weights=Cppn)


def test_a_threshold_silences_weak_links_and_stretches_the_others():
    plain, sparse = (
        neatgym.Evolution(9, 4, seed=0, weights={"name": "cppn", "threshold": threshold}).genomes.links[
            "weight"
        ]
        / 3
        for threshold in (0, 0.2)
    )
    strong = np.abs(plain) > 0.2
    assert 0.5 < strong.mean() < 1 and not sparse[~strong].any()
    assert sparse[strong] == pytest.approx((plain - 0.2 * np.sign(plain))[strong] / 0.8)
