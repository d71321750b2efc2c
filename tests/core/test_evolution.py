"""Ask and tell."""

import random

import numpy as np
import pytest

from core.toys import with_constants
from neatgym import Evolution, NeatgymError
from neatgym_plugins.selection.species import Species
from reference import unpack

ROWS = np.array([[0, 0], [0, 1], [1, 0], [1, 1]])


def closeness(networks):
    return -((networks.activate(ROWS)[:, :, 0] - [-1, 1, 1, -1]) ** 2).sum(axis=1)


def evolved(score, generations=10, population=20, seed=0, **settings):
    evolution = Evolution(2, 1, population=population, seed=seed, **settings)
    for _ in range(generations):
        networks = evolution.ask()
        assert len(networks) == population
        evolution.tell(score(networks))
    return evolution


@pytest.mark.parametrize("population", [2, 7, 151])
def test_the_population_keeps_its_size_with_more_species_than_places(population):
    selection = {"name": "species", "threshold": 1e-3, "target": 200}
    assert evolved(closeness, population=population, selection=selection).genomes.size == population


@pytest.mark.parametrize("value", [-5, 0, 1e300])
def test_a_run_outlives_equal_fitness_and_the_stagnation_of_every_species(value):
    selection = with_constants(Species, stagnation=1)
    evolution = evolved(lambda networks: np.full(len(networks), value), selection=selection)
    assert (evolution.generation, evolution.best_fitness) == (10, value)


@pytest.mark.parametrize(("scale", "shift"), [(1, 1024), (1, -1024), (2.0**-40, 0)])
def test_the_sign_and_scale_of_the_fitness_change_nothing(scale, shift):
    def coarse(networks):
        # Sixty-fourths, so that the shift rounds nothing away.
        return np.round(64 * closeness(networks)) / 64

    moved = evolved(lambda networks: scale * coarse(networks) + shift)
    assert unpack(moved.genomes) == unpack(evolved(coarse).genomes)


def test_the_best_fitness_never_falls_and_the_policy_earns_it():
    bests = []

    def score(networks):
        bests.append(closeness(networks).max())
        return closeness(networks)

    evolution = evolved(score, generations=30)
    assert bests == sorted(bests) and bests[0] < bests[-1] == evolution.best_fitness
    outputs = np.array([evolution.policy.act(row)[0] for row in ROWS])
    assert -((outputs - [-1, 1, 1, -1]) ** 2).sum() == pytest.approx(bests[-1], abs=1e-5)


def test_a_seed_fixes_the_run_and_global_random_state_is_neither_read_nor_changed():
    def run(global_seed, seed):
        random.seed(global_seed)
        np.random.seed(global_seed)  # noqa: NPY002
        genomes = unpack(evolved(closeness, seed=seed).genomes)
        assert random.random() == random.Random(global_seed).random()
        assert np.random.random() == np.random.RandomState(global_seed).random()  # noqa: NPY002
        return genomes

    assert run(1, seed=0) == run(2, seed=0) != run(2, seed=1)


@pytest.mark.parametrize(
    ("fitness", "message"),
    [
        ([0, np.nan, 0], "genome 1 is nan"),
        ([0, 0, -np.inf], "genome 2 is -inf"),
        ([None, 0, 0], "genome 0 is nan"),
        ([0, 0], r"3 numbers.*\(2,\)"),
        (None, "3 numbers"),
        (["a", "b", "c"], "3 numbers"),
        (np.zeros((3, 2)), "one number a genome"),
    ],
)
def test_a_bad_fitness_is_refused_and_can_be_told_again(fitness, message):
    evolution = Evolution(2, 1, population=3, seed=0)
    evolution.ask()
    with pytest.raises(NeatgymError, match=message):
        evolution.tell(fitness)
    evolution.tell([1, 2, 3])
    assert unpack(evolution.genomes) == unpack(evolved(lambda _: [1, 2, 3], 1, 3).genomes)


def test_ask_and_tell_must_alternate():
    evolution = Evolution(2, 1, population=3, seed=0)
    with pytest.raises(NeatgymError, match="no ask"):
        evolution.tell([1, 2, 3])
    with pytest.raises(NeatgymError, match="before the first tell"):
        evolution.policy.act([0, 0])
    evolution.ask()
    with pytest.raises(NeatgymError, match="twice"):
        evolution.ask()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"inputs": 0}, "inputs must be"),
        ({"outputs": 1.5}, "outputs must be"),
        ({"population": 1}, "population = 1"),
        ({"popluation": 5}, "did you mean 'population'"),
        ({"structure": {"add_nod": 1}}, "did you mean 'structure.add_node'"),
        ({"structure": {"sensors": "recent"}}, "stimuli"),
        ({"weights": "naet"}, "did you mean 'neat'"),
        ({"inputs": 10_000, "outputs": 100, "population": 1000}, "limit"),
    ],
)
def test_bad_settings_are_refused(settings, message):
    with pytest.raises(NeatgymError, match=message):
        Evolution(**{"inputs": 2, "outputs": 1, "population": 3} | settings)
