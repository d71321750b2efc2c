"""A policy: acting, node removal, and its file."""

import copy
import json
import sys

import numpy as np
import pytest
from gymnasium.spaces import Box

import neatgym
from core.toys import Toy, train
from neatgym import NeatgymError
from neatgym.networks import policy_file
from neatgym.networks.interface import Interface
from reference import LAYOUT, Genome, Link, pack, unpack


@pytest.fixture
def policy():
    """Its first output is 0.5 from node 6 and 0.25 from node 7. Node 8 leads nowhere."""
    links = [Link(3, 6, 1.0), Link(3, 7, 1.0), Link(6, 4, 0.5), Link(7, 4, 0.25), Link(0, 8, 1.0)]
    genome = pack(Genome(dict.fromkeys(range(4, 9), "linear"), dict(enumerate(links))))
    return neatgym.Policy(genome, LAYOUT, Interface(Box(-1, 1, (3,)), Box(-1, 1, (2,))))


@pytest.fixture
def file(tmp_path):
    train(generations=1).policy.save(tmp_path / "policy.json")
    return tmp_path / "policy.json"


def edit(file, **changes):
    file.write_text(json.dumps(json.loads(file.read_text()) | changes))


def test_ablation_takes_out_each_hidden_node_in_turn(policy):
    class PaysTheAction(Toy):
        def reward(self, action):
            return float(action[0])

    def make():
        return PaysTheAction(Box(-1, 1, (3,)), Box(-1, 1, (2,)), steps=1)

    assert neatgym.ablate(policy, task=make, episodes=1) == {None: [0.75], 6: [0.25], 7: [0.5]}
    assert policy.genome.links["enabled"].all()


@pytest.mark.parametrize(("observation", "message"), [([0, 0], "shape"), ([0, np.inf, 0], "isn't finite")])
def test_a_bad_observation_is_refused(policy, observation, message):
    with pytest.raises(NeatgymError, match=message):
        policy.act(observation)


def test_a_copy_has_a_memory_of_its_own_and_reset_clears_it(policy):
    policy.plasticity = neatgym.Plasticity(constant=0.01)
    first = policy.act([0, 0, 0])
    twin = copy.deepcopy(policy)
    second = policy.act([0, 0, 0])
    policy.reset()
    assert first[0] < second[0]
    np.testing.assert_equal([policy.act([0, 0, 0]), twin.act([0, 0, 0])], [first, second])


def test_a_file_with_a_byte_order_mark_and_windows_line_ends_reads_the_same(file):
    clean = neatgym.load_policy(file)
    file.write_text(file.read_text(), "utf-8-sig", newline="\r\n")
    assert unpack(neatgym.load_policy(file).genome) == unpack(clean.genome)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b'{"format": "neatgym policy", "vers', "cut off"),
        (b"[1, 2]", "not a neatgym policy"),
        (b'{"format": "neatgym checkpoint", "version": 1}', "not a neatgym policy"),
        (b"\x80\x04\x95", "a pickle"),
        (b"\x89PNG", "not UTF-8"),
        pytest.param(b"[" * 100_000, "isn't JSON", id="deep"),
    ],
)
def test_a_foreign_file_is_refused(tmp_path, content, cause):
    (tmp_path / "policy.json").write_bytes(content)
    with pytest.raises(NeatgymError, match=f"policy.json.*{cause}"):
        neatgym.load_policy(tmp_path / "policy.json")


def one_link(**changes):
    return {
        "links": {"innovation": [0], "source": [0], "target": [4], "weight": [1], "enabled": [True]} | changes
    }


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"version": 99}, "newer"),
        ({"nodes": []}, "damaged"),
        (
            {"nodes": {"id": [4], "depth": [1], "x": [0], "y": [1], "activation": ["exec"]}},
            "unknown activation",
        ),
        (one_link(target=[99]), "node that doesn't exist"),
        (one_link(source=[99]), "node that doesn't exist"),
        (one_link(target=[1]), "node that doesn't exist"),
        (one_link(weight=[float("nan")]), "finite"),
        (one_link(source=[0, 1]), "a gene without its"),
        ({"input_scale": [1]}, "input_scale needs 3"),
        ({"modules": 2}, "missing output"),
        ({"plasticity": {"code": 1}}, "damaged"),
        ({"action_space": {"type": "Box", "shape": [10**6, 10**6], "dtype": "float32"}}, "at most"),
        ({"action_space": {"type": "Box", "shape": [1], "dtype": "object"}}, "plain numbers"),
    ],
    ids=str,
)
def test_a_damaged_file_is_refused(file, changes, cause):
    edit(file, **changes)
    with pytest.raises(NeatgymError, match=cause):
        neatgym.load_policy(file)


def test_an_oversized_file_is_refused(file):
    with file.open("ab") as opened:
        opened.truncate(policy_file.MAX_POLICY_BYTES + 1)
    with pytest.raises(NeatgymError, match="larger than the limit"):
        neatgym.load_policy(file)


def test_a_module_that_the_file_names_is_not_imported(file, tmp_path, monkeypatch):
    (tmp_path / "stranger.py").touch()
    monkeypatch.syspath_prepend(tmp_path)
    edit(file, origin={"env_id": "stranger:Theirs-v0"})
    with pytest.raises(NeatgymError, match="--plugin stranger"):
        neatgym.evaluate(file)
    assert "stranger" not in sys.modules


def test_an_env_with_other_spaces_is_refused(file):
    with pytest.raises(NeatgymError, match=r"\(3,\).*\(4,\)"):
        neatgym.evaluate(file, env={"observe_position": True})


def test_a_copy_has_memory_of_its_own():
    policy, seen = (
        neatgym.train("double-pole", recurrent=True, generations=1, seed=0).policy,
        np.full(6, 0.01),
    )
    first = policy.act(seen)
    twin = copy.copy(policy)
    assert twin.act(seen) == first != policy.act(seen) == twin.act(seen)
