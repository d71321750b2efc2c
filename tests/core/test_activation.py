import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import reference
from neatgym import Layout, NeatgymError, Networks, Plasticity
from reference import LAYOUT, Genome, Link, pack

ROWS = np.random.default_rng(0).uniform(-1, 1, (5, 3))
RULE = Plasticity(correlation=0.3, sender=-0.1, receiver=0.05, constant=0.02, limit=1.5)


def linear(*links):
    nodes = {4, 5} | {end for link in links for end in link[:2] if end > 3}
    return Genome(dict.fromkeys(nodes, "linear"), {number: Link(*link) for number, link in enumerate(links)})


@pytest.mark.parametrize("plasticity", [None, RULE], ids=["fixed", "plastic"])
@pytest.mark.parametrize("recurrent", [False, True], ids=["forward", "recurrent"])
@given(st.data())
def test_steps_match_the_reference(recurrent, plasticity, data):
    genomes = data.draw(st.lists(reference.genomes(recurrent), min_size=1, max_size=3))
    networks = Networks(pack(*genomes), LAYOUT, plasticity)
    for _ in range(2):
        slow = [reference.Network(genome, plasticity=plasticity) for genome in genomes]
        for row in ROWS:
            outputs = networks.step([row] * len(genomes))
            np.testing.assert_allclose(outputs, [network.step(row) for network in slow], atol=1e-9)
        networks.reset()


@given(reference.genomes(recurrent=True))
def test_activate_shows_each_row_to_a_clean_network(genome):
    networks = Networks(pack(genome), LAYOUT, RULE)
    networks.step(ROWS[:1])
    expected = [reference.Network(genome).step(row) for row in ROWS]
    np.testing.assert_allclose(networks.activate(ROWS)[0], expected, atol=1e-9)


def test_a_node_without_inputs_and_an_output_without_a_path_leave_the_rest_working():
    genome = linear((0, 6, 1.0, False), (6, 4, 1.0), (1, 4, 0.5))
    assert Networks(pack(genome), LAYOUT).activate([[1, 1, 1]]).tolist() == [[[0.5, 0.0]]]


def test_only_the_link_that_closes_a_loop_is_delayed():
    chain = linear((0, 8, 1.0), (8, 7, 1.0), (7, 6, 1.0), (6, 4, 1.0), (4, 8, 0.5))
    networks = Networks(pack(chain), LAYOUT)
    assert [networks.step([[pulse, 0, 0]])[0, 0] for pulse in (1, 0, 0)] == [1, 0.5, 0.25]


def test_hebb_keeps_weights_within_their_limit_over_a_long_episode():
    networks = Networks(pack(linear((0, 4, 0.1))), LAYOUT, Plasticity(correlation=1, limit=2))
    for _ in range(50_000):
        networks.step([[1, 0, 0]])
    assert networks.step([[0.25, 0, 0]])[0, 0] == 0.5


def test_the_module_with_the_highest_preference_answers():
    layout = Layout.of((1,), 1, modules=2)
    links = [Link(1, 2, 0.25), Link(0, 3, 1.0), Link(1, 4, 0.75), Link(0, 5, -1.0)]
    genome = Genome(dict.fromkeys([2, 3, 4, 5], "linear"), dict(enumerate(links)))
    assert Networks(pack(genome), layout).activate([[1], [-1]]).ravel().tolist() == [0.25, 0.75]


@pytest.mark.parametrize(
    ("method", "rows", "message"),
    [
        ("activate", [1, 2, 3], r"\(rows, 3\)"),
        ("activate", [[1, 2]], r"\(rows, 3\)"),
        ("step", ROWS, r"\(1, 3\)"),
        ("activate", [[0, np.nan, 0]], "input 1 of row 0 is nan"),
    ],
)
def test_bad_inputs_are_refused(method, rows, message):
    with pytest.raises(NeatgymError, match=message):
        getattr(Networks(pack(linear()), LAYOUT), method)(rows)
