"""The preset neat-2002 and its parts."""

import math

import gymnasium
import numpy as np
import pytest

import neatgym
from neatgym.cli import main
from neatgym.testing import check_run


def test_the_preset_goes_between_the_task_and_the_user():
    given = {"population": 20, "selection": {"survival": 0.5}, "generations": 1, "seed": 0}
    result = neatgym.train("double-pole-no-velocity", preset="neat-2002", **given)
    settings = result.settings
    assert (settings.population, settings.structure.add_link, settings.structure.add_node) == (20, 0.3, 0.03)
    assert settings.selection.items() >= {"name": "species-2002", "threshold": 4, "survival": 0.5}.items()
    # No loop at the start, though the run is recurrent.
    assert settings.recurrent and result.history[0].links == 4


def test_the_command_saves_a_config_that_repeats_the_run(tmp_path):
    main(["train", "xor", "--preset", "neat-2002", "--seed", "0", "--out", str(tmp_path / "run")])
    again = neatgym.train(config=tmp_path / "run" / "config.toml")
    assert again.solved and again.settings.weights["name"] == "neat-2002"
    assert again.policy.genome.links.tolist() == neatgym.load_policy(tmp_path / "run").genome.links.tolist()


def test_an_unknown_preset_is_refused():
    with pytest.raises(neatgym.NeatgymError, match="did you mean 'neat-2002'"):
        neatgym.train("xor", preset="neat2002")


def test_a_run_with_the_preset_resumes_exactly():
    check_run("double-pole", preset="neat-2002", population=20, max_steps=50)


def test_the_double_pole_starts_where_it_is_told():
    observation, _ = gymnasium.make("neatgym/DoublePole-v0", start_angle=math.radians(1)).reset()
    assert observation[2] == pytest.approx(math.radians(1))
    with pytest.raises(ValueError, match="start_angle"):
        gymnasium.make("neatgym/DoublePole-v0", start_angle=1)


def test_weights_mutate_at_the_papers_rates():
    evolution = neatgym.Evolution(
        9, 1, preset="neat-2002", population=2000, seed=0, weights={"limit": 200}, structure={"fixed": True}
    )
    evolution.genomes.links["weight"] = 100
    evolution.tell(np.ones(len(evolution.ask())))
    weights = evolution.genomes.links["weight"].reshape(2000, 10)
    mutated = weights[(weights != 100).any(axis=1)]
    assert len(mutated) / 2000 == pytest.approx(0.8, abs=0.03)
    assert (mutated < 50).mean() == pytest.approx(0.1, abs=0.01) and 102.4 < mutated.max() <= 102.5


def test_species_get_places_by_their_mean_fitness_until_they_stagnate():
    settings = {"structure": {"fixed": True}, "weights": {"mutate": 0}, "selection": {"interspecies": 0}}
    evolution, counts = neatgym.Evolution(1, 1, preset="neat-2002", population=100, seed=0, **settings), []
    evolution.genomes.links["weight"][:40] = 100
    for _ in range(17):
        far = evolution.ask().genomes.links["weight"][::2] > 50
        counts.append(far.sum())
        evolution.tell(np.where(far, 3.0, 1.0))
    assert counts == [20, *[75] * 15, 100]


@pytest.mark.parametrize("population", [2, 7, 151])
@pytest.mark.parametrize("fitness", [0.0, -3.0, 1e300])
def test_any_flat_fitness_keeps_the_population_whole(population, fitness):
    evolution = neatgym.Evolution(2, 1, preset="neat-2002", population=population, seed=0)
    for _ in range(40):
        evolution.tell(np.full(len(evolution.ask()), fitness))
    assert evolution.genomes.size == population
