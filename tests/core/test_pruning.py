import numpy as np
import pytest

import neatgym
from neatgym.genomes import pruning
from neatgym.genomes.integrity import check_genomes
from neatgym.testing import check_run


def drifted(seed, generations, **structure):
    """Under a fitness that never changes."""
    evolution = neatgym.Evolution(3, 2, population=40, seed=seed, selection="tournament", structure=structure)
    sizes, phases = [], []
    for _ in range(generations):
        evolution.ask()
        evolution.tell(np.zeros(40))
        sizes.append(len(evolution.genomes.links) / 40)
        phases.append(evolution._population.phase.pruning)
    return evolution._population, np.array(sizes), np.array(phases)


@pytest.mark.parametrize("seed", range(3))
def test_losing_idle_genes_changes_no_output_and_spares_the_elites(seed, monkeypatch):
    population, rng = drifted(seed, 20, add_node=0.5, toggle_link=1)[0], np.random.default_rng(seed)
    genomes, rows = population.genomes, rng.normal(size=(5, 3))
    monkeypatch.setattr(pruning, "_CUTTING", 0)
    lean = pruning.pruned(genomes, 3, population.layout, rng)
    check_genomes(lean, population.layout)
    before, after = (neatgym.Networks(each, population.layout) for each in (genomes, lean))
    assert after.activate(rows).tolist() == before.activate(rows).tolist()
    assert lean.link_counts.tolist() == [
        *genomes.link_counts[:3],
        *np.diff(before.phenotypes.synapse_starts)[3:],
    ]
    assert len(lean.nodes) < len(genomes.nodes)


def test_phases_alternate_and_keep_genomes_small():
    (_, free, _), (_, sizes, phases) = drifted(0, 150), drifted(0, 150, prune=True)
    assert not phases[:9].any()
    assert np.count_nonzero(np.diff(phases)) >= 3
    assert sizes[50:].mean() < free[50:].mean() / 2


def test_no_pruning_while_fitness_rises():
    evolution = neatgym.Evolution(3, 2, seed=0, structure={"prune": True})
    for generation in range(40):
        evolution.ask()
        evolution.tell(np.full(evolution.genomes.size, generation))
        assert not evolution._population.phase.pruning


@pytest.mark.parametrize("weights", ["neat", "hebb", "gp", "cppn"])
def test_a_run_that_prunes_resumes_exactly(weights):
    structure = {"prune": True, "prune_patience": 1, "add_link": 3, "add_node": 2}
    check_run("double-pole", weights=weights, structure=structure, max_steps=3)
