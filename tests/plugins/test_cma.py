import numpy as np
import pytest

import neatgym
from neatgym.testing import check_run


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


def test_a_selection_is_refused():
    with pytest.raises(neatgym.NeatgymError, match="takes no selection"):
        neatgym.train("xor", weights="cma", selection="species")


def test_it_is_the_same_search_under_either_setting():
    settings = {"task": "xor", "seed": 0, "generations": 5}
    options = {"name": "cma", "sigma": 2}
    assert (
        neatgym.train(search=options, **settings).history
        == neatgym.train(weights=options, **settings).history
    )
    assert (
        neatgym.train(
            "mspacman",
            search="genetic",
            max_steps=2,
            generations=1,
            population=4,
            validation_episodes=1,
            test_episodes=0,
        ).settings.weights["name"]
        == "neat"
    )


def test_the_best_scout_is_refined():
    """Each scout is drawn to a point of its own, and the second one's pays most."""
    options = {"name": "cma", "span": 40, "scouts": 3}
    evolution = neatgym.Evolution(2, 1, seed=0, weights=options, structure={"bias": False})
    for goal, pay in (([1, 1], 0), ([-2, 1], 5), ([0, -1], 2)):
        for generation in range(40):
            evolution.ask()
            weights = evolution.genomes.links["weight"].reshape(-1, 2)
            assert generation or np.abs(weights.mean(axis=0)).max() < 0.6
            evolution.tell(pay - ((weights - goal) ** 2).sum(axis=1))
    weights = evolution.genomes.links["weight"].reshape(-1, 2)
    assert weights.mean(axis=0) == pytest.approx([-2, 1], abs=0.2) and weights.std(axis=0).min() > 0.05


def test_scouts_and_a_bonus_that_ends_resume_exactly():
    fitness = {"name": "reward", "bonus": {"wobble": -1}, "bonus_generations": 4}
    check_run("double-pole", weights={"name": "cma", "span": 2, "scouts": 2}, fitness=fitness, max_steps=20)


def test_the_centre_challenges_the_champion():
    tried = []

    class Watch:
        @neatgym.hookimpl
        def neatgym_generation_end(self, run):
            tried.append([genome.links["weight"].tolist() for genome in run.champions.last_tried])
            self.centres = [*getattr(self, "centres", []), run.search.save()["optimiser._mean"].copy()]

    watch, settings = Watch(), {"generations": 22, "max_steps": 50, "stop_when_solved": False}
    neatgym.train("cartpole", weights={"name": "cma", "span": 50}, seed=0, plugins=[watch], **settings)
    assert watch.centres[20].tolist() in tried[21]
