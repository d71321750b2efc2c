"""Every built-in passes `neatgym.testing`, and strategies that are broken on purpose don't."""

import random

import numpy as np
import pytest

import neatgym
from neatgym import testing
from neatgym_plugins.selection.truncation import Truncation
from neatgym_plugins.weights.gp import GeneticProgram

ENTRIES = neatgym.Registry().entries


@pytest.mark.parametrize("name", ENTRIES["selection"])
def test_built_in_selections_conform(name):
    testing.check_selection(name)


@pytest.mark.parametrize("weights", [*ENTRIES["weights"], {"name": "hebb", "passes": 0}], ids=str)
def test_built_in_weights_conform(weights):
    testing.check_weights(weights)


@pytest.mark.parametrize("name", ["reward", "gruau"])
def test_built_in_fitnesses_conform(name):
    testing.check_fitness(name, "double-pole", max_steps=150)


@pytest.mark.parametrize(
    "name", ["xor", "cartpole", "cartpole-paper", "double-pole", "double-pole-no-velocity"]
)
def test_built_in_tasks_conform(name):
    testing.check_task(name, max_steps=150)


def selection_that(spoil):
    class Spoilt(Truncation):
        def select(self, genomes, fitness, rng):
            return spoil(super().select(genomes, fitness, rng), fitness)

    return Spoilt


def weights_that(spoil):
    class Spoilt(neatgym.Weights):
        def vary(self, brood, rng):
            brood.weights[:] += rng.standard_normal(len(brood.weights))
            spoil(brood)

    return Spoilt


class Roulette(neatgym.Selection):
    """Right only for positive fitness."""

    def select(self, genomes, fitness, rng):
        parents = (fitness / fitness.sum()).cumsum().searchsorted(rng.random(genomes.size - 1))
        return neatgym.Parents(np.array([fitness.argmax()]), parents, parents)


class Forgetful(neatgym.Weights):
    _step: float = 1.0

    def vary(self, brood, rng):
        self._step /= 2
        brood.weights[:] += rng.normal(0, self._step, len(brood.weights))


class RewritesElites(GeneticProgram):
    def vary(self, brood, rng):
        super().vary(brood, rng)
        self.state["trees"][0] = self.state["trees"][-1]


class TrainsElites(weights_that(lambda brood: None)):
    def develop(self, candidates, lab):
        candidates.genomes.links["weight"] *= 0.9
        return candidates


class Counting(neatgym.Fitness):
    def score(self, episodes):
        self.state["calls"] = self.state.get("calls", np.array(0)) + 1
        return episodes["return"][:, 0]


def noise(episodes):
    return np.random.default_rng().random(len(episodes["return"]))


BROKEN_SELECTIONS = [
    (selection_that(lambda p, _: p._replace(first=p.first[1:], second=p.second[1:])), "population of 2"),
    (selection_that(lambda p, f: p._replace(elites=f.argsort()[:1])), "isn't among the elites"),
    (selection_that(lambda p, f: neatgym.Parents(p.elites, *[p.first * 0 + f.argmin()] * 2)), "worse half"),
    (selection_that(lambda p, f: f.sort() or p), "changed the genomes or the fitness"),
    (selection_that(lambda p, _: (random.random(), p)[1]), "global random state"),
]
BROKEN_WEIGHTS = [
    (weights_that(lambda brood: brood.children.links["weight"].fill(1)), "changed an elite"),
    (weights_that(lambda brood: brood.children.links["enabled"][-1:].fill(False)), "more than weights"),
    (weights_that(lambda brood: brood.parents.links["weight"].fill(1)), "changed the parents"),
    (weights_that(lambda brood: brood.weights.fill(np.inf)), "finite"),
    (weights_that(lambda brood: np.random.shuffle(brood.weights)), "global random state"),  # noqa: NPY002
    (weights_that(lambda brood: np.random.default_rng().shuffle(brood.weights)), "two different runs"),
    (Forgetful, "resumed run differs"),
    (RewritesElites, "elite's formula"),
    (TrainsElites, "develop changed an elite"),
]
BROKEN_FITNESSES = [
    (lambda episodes: episodes["return"].mean(), "one a genome"),
    (lambda episodes: episodes["return"][:, 0] * np.nan, "must be finite"),
    (noise, "two different runs"),
    (Counting, "merit changed the state"),
]


@pytest.mark.parametrize(
    ("check", "broken", "complaint"),
    [
        *((testing.check_selection, *case) for case in BROKEN_SELECTIONS),
        *((testing.check_weights, *case) for case in BROKEN_WEIGHTS),
        *((testing.check_fitness, *case) for case in BROKEN_FITNESSES),
    ],
)
def test_a_broken_strategy_is_caught(check, broken, complaint):
    with pytest.raises(AssertionError, match=complaint):
        check(broken)


@pytest.mark.filterwarnings("ignore:invalid value")
def test_a_selection_that_needs_positive_fitness_is_caught():
    with pytest.raises(AssertionError, match="genomes and fitness that is"):
        testing.check_selection(Roulette)


def test_a_selection_need_not_be_elitist():
    testing.check_selection({"name": "tournament", "elites": 0}, elitist=False)


def test_a_false_claim_to_be_deterministic_is_caught():
    with pytest.raises(AssertionError, match="isn't deterministic"):
        testing.check_task(neatgym.Task(env="neatgym/CartPole-v0", defaults={"deterministic": True}))
