"""MM-NEAT's modules: duplicating one, and seeing which acts."""

import re

import gymnasium
import numpy as np
import pytest
from gymnasium.spaces import Box, Discrete

import neatgym
from core.toys import Toy, train
from neatgym.genomes.integrity import check_genomes
from neatgym.testing import check_run
from neatgym_plugins.mutations.modules import with_duplicates

DUPLICATING = {"modules": 3, "duplicate_module": 0.1, "add_node": 0.5}


def module_counts(genomes, layout):
    return np.bincount(genomes.node_owners, genomes.nodes["id"] < layout.first_hidden) / layout.module_width


@pytest.mark.parametrize("seed", range(5))
def test_a_duplicate_adds_a_whole_module_that_acts_as_its_original(seed):
    rng = np.random.default_rng(seed)
    evolution = neatgym.Evolution(3, 2, population=30, seed=seed, structure=DUPLICATING)
    layout, rows = evolution._run.setup.layout, rng.normal(size=(20, 3))
    assert set(module_counts(evolution.genomes, layout)) == {1}
    for _ in range(8):
        evolution.ask()
        evolution.tell(rng.integers(3, size=30))
    before, counts = evolution.ask().activate(rows), module_counts(evolution.genomes, layout)
    genomes = with_duplicates(evolution.genomes, 4, layout, neatgym.Structure(modules=3), 1, rng)
    evolution._run.search._breeder.mutator.number(genomes)
    check_genomes(genomes, layout)
    assert module_counts(genomes, layout).tolist() == [*counts[:4], *np.minimum(counts[4:] + 1, 3)]
    assert neatgym.Networks(genomes, layout).activate(rows) == pytest.approx(before)


def test_a_new_preference_neuron_has_one_random_link_beside_the_copied_outputs():
    rng = np.random.default_rng(0)
    evolution = neatgym.Evolution(
        3, 2, population=30, seed=0, structure=DUPLICATING | {"duplicate_module": 1e-9}
    )
    for _ in range(6):
        evolution.tell(rng.random(len(evolution.ask())))
    layout = evolution.policy.layout
    genomes = with_duplicates(evolution.genomes, 0, layout, neatgym.Structure(modules=3), 1, rng, False)
    evolution._run.search._breeder.mutator.number(genomes)
    check_genomes(genomes, layout)
    targets, sources = genomes.links["target"], genomes.links["source"]
    assert genomes.owners[targets == 9].tolist() == list(range(30))
    assert np.count_nonzero(targets == 7) == np.count_nonzero(targets == 4)
    assert sources[targets == 9].min() <= 3 and sources[targets == 9].max() >= layout.first_hidden


@pytest.mark.parametrize("weights", ["neat", "hebb", "gp", "cppn"])
def test_a_run_with_duplication_resumes_exactly(weights):
    structure = DUPLICATING | {"duplicate_module": 0.5}
    check_run("double-pole", weights=weights, structure=structure, recurrent=True, max_steps=50)


def test_duplication_needs_room():
    with pytest.raises(neatgym.NeatgymError, match="modules of 2 or more"):
        train(structure={"duplicate_module": 0.1})


@pytest.mark.parametrize("weights", ["cma", "mend"])
@pytest.mark.parametrize("structure", [DUPLICATING, {"prune": True}])
def test_what_would_do_nothing_is_refused(weights, structure):
    with pytest.raises(neatgym.NeatgymError, match="would do nothing"):
        train("double-pole", weights=weights, structure=structure)


def switching(policy):
    """Module 0 acts where input 0 is negative, and module 1 where it is positive. Both output input 1."""
    links, first = policy.genome.links, policy.layout.inputs + 1
    weights = {(1, first): 1, (0, first + 1): -1, (1, first + 2): 1, (0, first + 3): 1}
    links["weight"] = [weights.get(ends, 0) for ends in links[["source", "target"]].tolist()]
    return neatgym.Policy(policy.genome, policy.layout, policy.interface, origin=policy.origin)


def test_the_acting_module_is_that_of_the_chosen_row():
    settings = {"structure": {"modules": 2, "fixed": True}, "per_row": True}
    policy = switching(train(lambda: Toy(Box(-1, 1, (2, 2)), Discrete(2, start=5)), **settings).policy)
    assert (policy.act(np.array([[1, 0.9], [-1, 0.1]])), policy.module) == (5, 1)
    assert (policy.act(np.array([[1, 0.1], [-1, 0.9]])), policy.module) == (6, 0)


def test_the_report_shows_when_each_module_acts(tmp_path):
    settings = {"structure": {"modules": 2, "fixed": True}, "input_scale": [1, 1, 1], "out": tmp_path}
    policy = switching(train(**settings).policy)
    policy.save(tmp_path / "champion.json")
    env, rightwards = gymnasium.make("neatgym/CartPole-v0", max_episode_steps=40), []
    (observation, _), ended = env.reset(seed=0), False
    while not ended:
        rightwards.append(observation[0] > 0)
        observation, _, terminated, truncated, _ = env.step(policy.act(observation))
        ended = terminated or truncated
    shown = re.findall(
        r"module \d: \d+% of the steps, return (\d+)", neatgym.report(tmp_path).read_text("utf-8")
    )
    assert list(map(int, shown)) == [rightwards.count(False), rightwards.count(True)]
