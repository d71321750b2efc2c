import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import neatgym
import reference
from neatgym.genomes.crossover import Matings, cross
from neatgym.genomes.integrity import check_genomes
from reference import LAYOUT, Genome, Link, pack, unpack

OUTPUTS = dict.fromkeys([4, 5], "tanh")
GENOMES = reference.genomes(recurrent=True)


def children(parents, tied, count, other=1):
    matings = Matings(np.zeros(count, np.int64), np.full(count, other), np.full(count, tied))
    return cross(parents, matings, np.random.default_rng(0))


@given(GENOMES, GENOMES, st.booleans())
def test_a_child_has_the_genes_that_the_reference_allows(fitter, other, tied):
    brood, allowed = children(pack(fitter, other), tied, 3), reference.inheritance(fitter, other, tied)
    check_genomes(brood, LAYOUT)
    for child in unpack(brood):
        for genes, choices in zip(child, allowed, strict=True):
            assert genes.keys() == choices.keys()
            assert all(gene in choices[key] for key, gene in genes.items())


@given(GENOMES, st.booleans())
def test_one_parent_twice_gives_a_copy(genome, tied):
    assert unpack(children(pack(genome), tied, 1, other=0)) == [genome]


def test_matching_genes_come_from_either_parent_and_mostly_stay_disabled():
    parents = pack(Genome(OUTPUTS, {0: Link(0, 4, 0.0)}), Genome(OUTPUTS, {0: Link(0, 4, 1.0, False)}))
    links = children(parents, False, 10_000).links
    assert links["weight"].mean() == pytest.approx(0.5, abs=0.02)
    assert links["enabled"].mean() == pytest.approx(0.25, abs=0.02)


@given(GENOMES, GENOMES, st.tuples(*[st.floats(0, 3)] * 3))
def test_distance_matches_the_reference(one, other, coefficients):
    expected = reference.distance(one, other, coefficients)
    measured = neatgym.distance(pack(one, other), [0, 1, 0], [1, 0, 0], coefficients)
    np.testing.assert_allclose(measured, [expected, expected, 0], atol=1e-12)


def test_large_genomes_take_memory_in_proportion():
    one, other = (
        Genome(OUTPUTS, {step * number: Link(0, 4, step) for number in range(10_000)}) for step in (2, 3)
    )
    parents = pack(one, other)

    def line_up():
        return children(parents, True, 1), neatgym.distance(parents, [0], [1], (1, 2, 3))

    # The compiler's memory must not count.
    line_up()
    tracemalloc.start()
    child, distances = line_up()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 3 * parents.links.nbytes
    assert child.links["innovation"].tolist() == sorted(one.links | other.links)
    assert distances[0] == pytest.approx(reference.distance(one, other, (1, 2, 3)))
