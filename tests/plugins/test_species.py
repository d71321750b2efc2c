"""Sharing, stagnation and restarts, on hand-made populations."""

import numpy as np
import pytest

import neatgym
from core.toys import with_constants
from neatgym.genomes.integrity import check_genomes
from neatgym_plugins.selection.species import Species


def two_clusters(sizes):
    """Genomes of one structure, whose weights are all 0 in the first cluster and all 20 in the second."""
    genomes = neatgym.Evolution(2, 1, population=sum(sizes), seed=0).genomes
    genomes.links["weight"] = np.repeat([0.0, 20.0], sizes)[genomes.owners]
    return genomes


def places(parents):
    return np.bincount(parents.species[np.concatenate([parents.elites, parents.first])])[1:].tolist()


def test_equally_fit_species_get_equal_places_whatever_their_size():
    parents = Species().select(two_clusters([90, 10]), np.ones(100), np.random.default_rng(0))
    assert parents.species.tolist() == [1] * 90 + [2] * 10
    assert places(parents) == pytest.approx([50, 50], abs=1)


def test_places_follow_the_mean_worth():
    # Worth is 1 for the better half and 1/2 for the other, so they share 60 places as 2 to 1.
    fitness = np.repeat([-5.0, -7.0], 30)
    parents = Species(pressure=1).select(two_clusters([30, 30]), fitness, np.random.default_rng(0))
    assert places(parents) == [40, 20]


def test_only_the_best_of_a_species_mate():
    selection = with_constants(Species, survival=0.2, interspecies=0)(pressure=0)
    parents = selection.select(two_clusters([50, 50]), np.arange(100.0), np.random.default_rng(0))
    assert {*parents.first, *parents.second} <= {*range(40, 50), *range(90, 100)}
    assert (parents.species[parents.first] == parents.species[parents.second]).all()


def test_a_stagnant_species_gets_no_places_unless_it_leads():
    selection, genomes = with_constants(Species, stagnation=3)(pressure=0, patience=0), two_clusters([20, 20])
    rng, fitness = np.random.default_rng(0), np.repeat([2.0, 1.0], 20)
    rounds = []
    for _ in range(4):
        rounds.append(places(selection.select(genomes, fitness, rng)))
        selection.state["species"] = np.repeat([1, 2], 20)
    assert [len(shares) for shares in rounds] == [2, 2, 2, 1]
    assert rounds[-1] == [40]


def evolve(fitness, generations, hidden=0, **selection):
    """How many genomes of each generation have the structure of a restart."""
    structure = {"add_node": 1, "restart_hidden": hidden}
    evolution = neatgym.Evolution(2, 1, population=50, seed=0, selection=selection, structure=structure)
    sizes = []
    for generation in range(generations):
        evolution.ask()
        check_genomes(evolution.genomes, evolution._run.setup.layout)
        sizes.append(evolution.genomes.link_counts)
        evolution.tell(np.full(50, fitness(generation)))
    return [int((counts == (4 * hidden + 1 if hidden else 3)).sum()) for counts in sizes]


def test_a_stalled_search_restarts_beside_a_refuge():
    minimal = evolve(lambda _: 1.0, 8, patience=5)
    assert minimal[0] == 50 and minimal[5] < 10 and minimal[6] == 40


def test_a_restart_brings_a_hidden_layer():
    assert evolve(lambda _: 1.0, 20, hidden=10, patience=5)[:7] == [0] * 6 + [40]


@pytest.mark.parametrize(("fitness", "patience"), [(float, 5), (lambda _: 1.0, 0)])
def test_a_search_that_gains_or_has_no_patience_never_restarts(fitness, patience):
    assert max(evolve(fitness, 20, patience=patience)[3:]) < 10
