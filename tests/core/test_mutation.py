import graphlib

import numpy as np
import pytest

import neatgym
from neatgym import Layout, Structure
from neatgym.genomes.founding import found
from neatgym.genomes.integrity import check_genomes
from neatgym.genomes.mutation import Mutator, Sources
from reference import Link, unpack

RATES = ("add_link", "add_node", "remove_link", "remove_node", "toggle_link", "change_activation")
STILL = dict.fromkeys(RATES, 0)
STORMY = dict(zip(RATES, (3, 1, 0.05, 0.1, 0.5, 0.5), strict=True)) | {"activations": ["tanh", "sine"]}


def mutated(inputs, outputs, population=20, spared=0, **changes):
    """Founders with random weights, and what one round of only the given mutations makes of them."""
    structure, rng = Structure(**STILL | {"bias": False} | changes), np.random.default_rng(0)
    layout = Layout.of((inputs,), outputs, hidden=sum(structure.hidden))
    founders = found(layout, structure, population, rng)
    founders.links["weight"] = rng.standard_normal(len(founders.links))
    sensors = Sources.shared(np.arange(inputs), population)
    mutator = Mutator(layout, structure, False, founders)
    return (
        layout,
        founders,
        mutator.mutate(founders.take(np.arange(founders.size)), spared, structure, sensors, rng),
    )


def generations(count, recurrent=False, tied=False, **structure):
    """Under chance selection; with `tied`, most children get the genes of both parents."""
    evolution = neatgym.Evolution(3, 2, population=20, seed=0, recurrent=recurrent, structure=structure)
    rng = np.random.default_rng(0)
    for _ in range(count):
        evolution.ask()
        evolution.tell(np.zeros(20) if tied else rng.random(20))
        # Not `evolution.genomes`, among which an old champion may stand to be scored again.
        yield evolution._run.genomes


def has_cycle(genome):
    sorter = graphlib.TopologicalSorter()
    for link in genome.links.values():
        sorter.add(link.target, link.source)
    try:
        sorter.prepare()
    except graphlib.CycleError:
        return True
    return False


@pytest.mark.parametrize("start", [{}, {"hidden": [2], "start_links": 3}, {"start_links": 0}], ids=str)
@pytest.mark.parametrize("tied", [False, True])
@pytest.mark.parametrize("recurrent", [False, True])
def test_genomes_stay_sound_through_heavy_mutation(recurrent, tied, start):
    ends_of, place_of, cycles = {}, {}, False
    for genomes in generations(15, recurrent, tied, **STORMY, **start):
        check_genomes(genomes, Layout.of((3,), 2))
        number_of = {}
        for innovation, *ends in genomes.links[["innovation", "source", "target"]].tolist():
            assert ends_of.setdefault(innovation, ends) == ends
            assert number_of.setdefault(tuple(ends), innovation) == innovation
        for node, *place in genomes.nodes[["id", "depth", "x", "y"]].tolist():
            assert place_of.setdefault(node, place) == place
        cycles |= any(map(has_cycle, unpack(genomes)))
    assert cycles == recurrent
    assert len(place_of) > 10


def test_a_split_disables_the_link_and_passes_its_weight_on():
    _, founders, mutants = mutated(1, 1, add_node=1)
    for founder, mutant in zip(unpack(founders), unpack(mutants), strict=True):
        (old,), (new,) = founder.links.values(), mutant.nodes.keys() - founder.nodes.keys()
        detour = [Link(old.source, new, 1.0), Link(new, old.target, old.weight)]
        assert list(mutant.links.values()) == [old._replace(enabled=False), *detour]


def test_the_same_split_gets_the_same_node_and_numbers_and_another_gets_others():
    _, _, mutants = mutated(2, 1, add_node=1)
    outcomes = {(tuple(mutant.nodes), tuple(mutant.links)) for mutant in unpack(mutants)}
    (nodes, numbers), (other_nodes, other_numbers) = outcomes
    assert set(nodes) & set(other_nodes) == {3}
    assert set(numbers) & set(other_numbers) == {0, 1}


def test_a_new_node_lies_between_the_ends_of_its_link():
    layout, _, mutants = mutated(3, 2, add_node=1)
    for index in range(mutants.size):
        into, out_of = layout.link_ends(mutants.take([index]))[-2:]
        start, node, end = into[:2], into[2:], out_of[2:]
        along = (node[1] - start[1]) / (end[1] - start[1])
        assert 0 < along < 1
        np.testing.assert_allclose(node, start + along * (end - start), atol=1e-6)


@pytest.mark.parametrize(("possible", "added"), [(15, 1), (60, 3), (61, 4)])
def test_the_share_of_new_links_is_rounded_up(possible, added):
    _, _, mutants = mutated(possible, 1, start_links=0, link_share=0.05)
    assert set(mutants.link_counts) == {added}


@pytest.mark.parametrize(("links", "splits"), [(2, 1), (8, 2), (9, 3)])
def test_the_share_of_split_links_is_rounded_up(links, splits):
    _, founders, mutants = mutated(links, 1, split_share=0.25)
    assert set(mutants.node_counts - founders.node_counts) == {splits}


def test_mutation_stops_at_max_links():
    _, _, mutants = mutated(3, 2, add_node=5, add_link=50, max_links=11)
    assert mutants.link_counts.max() == 11


@pytest.mark.parametrize("tied", [False, True])
def test_no_genome_of_a_run_passes_max_links(tied):
    bred = generations(20, tied=tied, add_node=1, add_link=3, max_links=16)
    assert max(genomes.link_counts.max() for genomes in bred) == 16


def test_spared_genomes_stay_as_they_are():
    _, founders, mutants = mutated(3, 2, spared=5, **STORMY)
    same = [before == after for before, after in zip(unpack(founders), unpack(mutants), strict=True)]
    assert same == [True] * 5 + [False] * 15


def test_a_fixed_structure_keeps_its_links():
    *_, genomes = generations(5, **STORMY, hidden=[4], bias=False, fixed=True)
    assert {tuple(genome.links) for genome in unpack(genomes)} == {tuple(range(3 * 4 + 4 * 2))}
