"""Blocks of neurons that are summed side by side give the very bits that one at a time does."""

import numpy as np
import pytest

import neatgym
import reference
from neatgym.networks.blocks import ENGINE


@pytest.mark.parametrize("plasticity", [None, neatgym.Plasticity(0.01)])
@pytest.mark.parametrize("recurrent", [False, True])
@pytest.mark.parametrize(
    ("inputs", "hidden", "outputs"), [(200, [], 2), (100, [], 7), (30, [13, 10], 3), (9, [41], 1)]
)
def test_blocks_change_no_bit(inputs, hidden, outputs, recurrent, plasticity):
    structure = {"hidden": hidden, "add_link": 3, "add_node": 0.5, "activations": ["algebraic", "tanh"]}
    evolution = neatgym.Evolution(
        inputs, outputs, population=6, seed=0, recurrent=recurrent, structure=structure
    )
    rng, blocked = np.random.default_rng(0), 0
    for _ in range(5):
        evolution.tell(rng.random(len(evolution.ask())))
        genomes, layout = evolution.genomes, evolution.policy.layout
        fast, general = (neatgym.Networks(genomes, layout, plasticity) for _ in range(2))
        biases = general.phenotypes.unit_starts[:-1]
        blocked += np.count_nonzero(fast.phenotypes.units["activation"][biases] == ENGINE.address)
        general.phenotypes.units["activation"][biases] = 0
        slow = reference.Network(reference.unpack(genomes)[-1], layout, plasticity)
        for rows in rng.normal(size=(3, 6, inputs)):
            found = fast.step(rows)
            assert found.tobytes() == general.step(rows).tobytes()
            assert found[-1] == pytest.approx(slow.step(rows[-1]), abs=1e-7)
    assert blocked >= 6


def test_a_layer_that_feeds_itself_keeps_its_order():
    sources, targets = [*range(40), *range(41, 53)], range(41, 53)
    rng, layout = np.random.default_rng(0), neatgym.Layout.of((40,), 12)
    ends = [(source, target) for target in targets for source in sources]
    links = {number: reference.Link(*pair, 0.2 * rng.normal()) for number, pair in enumerate(ends)}
    genome = reference.Genome(dict.fromkeys(targets, "tanh"), links)
    networks, slow = neatgym.Networks(reference.pack(genome), layout), reference.Network(genome, layout)
    assert networks.phenotypes.units["activation"][0] == ENGINE.address
    for row in rng.normal(size=(4, 40)):
        assert networks.step([row])[0] == pytest.approx(slow.step(row), abs=1e-9)


@pytest.mark.parametrize("name", ["tanh", "cube"])
def test_an_activation_that_is_compiled_into_its_engine_changes_no_bit(name):
    evolution = neatgym.Evolution(
        3, 2, seed=0, recurrent=True, structure={"hidden": [4], "activations": [name]}
    )
    fast = evolution.ask()
    evolution.tell(np.zeros(48))
    general = neatgym.Networks(fast.genomes, evolution.policy.layout)
    engines, biases = general.phenotypes.units["activation"], general.phenotypes.unit_starts[:-1]
    assert engines[biases].all()
    engines[biases] = 0
    for rows in np.random.default_rng(0).normal(size=(9, 48, 3)):
        assert fast.step(rows).tobytes() == general.step(rows).tobytes()
