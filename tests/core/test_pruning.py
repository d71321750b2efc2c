import numpy as np
import pytest

import neatgym
from neatgym.genomes.integrity import check_genomes
from neatgym.testing import check_run
from neatgym_plugins.mutations import pruning


def is_pruning(evolution):
    return evolution._run.strategies["mutation prune"].phase.pruning


def drifted(seed, generations, **structure):
    """Under a fitness that never changes."""
    evolution = neatgym.Evolution(3, 2, population=40, seed=seed, selection="tournament", structure=structure)
    sizes, phases = [], []
    for _ in range(generations):
        evolution.ask()
        evolution.tell(np.zeros(40))
        sizes.append(len(evolution.genomes.links) / 40)
        phases.append("prune" in structure and is_pruning(evolution))
    return evolution, np.array(sizes), np.array(phases)


@pytest.mark.parametrize("seed", range(3))
def test_losing_idle_genes_changes_no_output_and_spares_the_elites(seed, monkeypatch):
    evolution, rng = drifted(seed, 20, add_node=0.5, toggle_link=1)[0], np.random.default_rng(seed)
    genomes, layout, rows = evolution.genomes, evolution._run.setup.layout, rng.normal(size=(5, 3))
    monkeypatch.setattr(pruning, "_CUTTING", 0)
    lean = pruning.pruned(genomes, 3, layout, rng)
    check_genomes(lean, layout)
    before, after = (neatgym.Networks(each, layout) for each in (genomes, lean))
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
        assert not is_pruning(evolution)


@pytest.mark.parametrize("weights", ["neat", "hebb", "gp", "cppn"])
def test_a_run_that_prunes_resumes_exactly(weights):
    structure = {"prune": True, "prune_patience": 1, "add_link": 3, "add_node": 2}
    check_run("double-pole", weights=weights, structure=structure, max_steps=3)
