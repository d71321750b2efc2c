import time
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import neatgym

NAMES = ["tournament", "truncation"]


def selector(population, **selection):
    """A function from fitness to parents."""
    evolution = neatgym.Evolution(1, 1, population=population, seed=0, selection=selection)
    genomes = evolution.genomes
    strategy, rng = evolution._run.strategies["selection"], np.random.default_rng(0)
    return lambda fitness: strategy.select(genomes, np.asarray(fitness, float), rng)


def chances(select, fitness, rounds=400):
    firsts = np.concatenate([select(fitness).first for _ in range(rounds)])
    return np.bincount(firsts, minlength=len(fitness)) / len(firsts)


def test_tournament_matches_tournaments_that_are_played_out():
    rng, wins = np.random.default_rng(1), np.zeros(100)
    for _ in range(40_000):
        entrants = sorted(rng.integers(100, size=6), reverse=True)
        while len(entrants) > 1 and rng.random() >= 0.7:
            entrants.pop(0)
        wins[entrants[0]] += 1
    drawn = chances(selector(100, name="tournament"), np.arange(100))
    assert np.abs(drawn.cumsum() - wins.cumsum() / wins.sum()).max() < 0.012


def test_truncation_gives_the_best_fifth_equal_chances_and_the_rest_none():
    drawn = chances(selector(50, name="truncation"), np.arange(50) - 1000.0)
    assert not drawn[:40].any()
    assert drawn[40:] == pytest.approx(0.1, abs=0.01)


@pytest.mark.parametrize("name", NAMES)
def test_equal_fitness_gives_equal_chances(name):
    assert chances(selector(7, name=name), np.zeros(7), 2000) == pytest.approx(1 / 7, abs=0.03)


@pytest.mark.parametrize("name", NAMES)
@given(fitness=st.lists(st.integers(-5, 5), min_size=2, max_size=40), shift=st.integers(-1000, 1000))
def test_only_the_order_counts_and_the_best_survives(name, fitness, shift):
    size, fitness = len(fitness), np.array(fitness)
    parents, shifted = (selector(size, name=name)(scores) for scores in (fitness, 3 * fitness + shift))
    assert len(parents.elites) + len(parents.first) == size
    assert fitness[parents.elites].tolist() == [fitness.max()]
    assert all(map(np.array_equal, parents[:3], shifted[:3], strict=True))


@pytest.mark.parametrize("name", NAMES)
def test_the_best_never_falls(name):
    result = neatgym.train(
        "xor", selection=name, population=7, generations=60, seed=0, stop_when_solved=False
    )
    bests = [row.best for row in result.history]
    assert bests == sorted(bests)
    assert bests[-1] > bests[0]


@pytest.mark.parametrize("name", NAMES)
def test_a_population_of_100_000_takes_little_time_and_memory(name):
    select, fitness = selector(100_000, name=name), np.random.default_rng(0).random(100_000)
    tracemalloc.start()
    began = time.process_time()
    select(fitness)
    seconds, peak = time.process_time() - began, tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert seconds < 1
    assert peak < 200 * 100_000


def test_elites_must_leave_room_for_a_child():
    with pytest.raises(neatgym.NeatgymError, match=r"selection\.elites = 5 leaves no room"):
        selector(5, name="truncation", elites=5)
