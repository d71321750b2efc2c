import ast
import dataclasses
import json
import subprocess
import sys
from xml.etree import ElementTree

import gymnasium
import numpy as np
import pytest
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete, Tuple
from hypothesis import given, settings
from hypothesis import strategies as st

import neatgym
from exports import onnx_actions, onnx_session, python_module
from neatgym import ACTIVATIONS
from neatgym.cli import main
from neatgym.genomes.genomes import LINK, NODE, Genomes
from neatgym.networks import spaces
from neatgym.networks.interface import Interface
from neatgym.networks.policy_file import Origin
from showcase import CARTPOLE, HOSTILE, train

LEAVES = [
    Box(-2, 3, (3,)),
    Box(-1, 1, (2, 2), np.float64),
    Box(0, 1, (), np.float16),
    Box(np.float32([-np.inf, 1, -np.inf, 0]), np.float32([np.inf, np.inf, 2, 5])),
    Box(-3, 9, (2,), np.int32),
    Box(0, 255, (1, 2, 3), np.uint8),
    Discrete(1),
    Discrete(2),
    Discrete(2, start=5),
    Discrete(4, start=-1),
    MultiDiscrete([2, 5, 3], start=[1, -2, 0]),
    MultiDiscrete([[2, 3], [4, 2]]),
    MultiBinary(3),
    MultiBinary([2, 2]),
]
nested = st.recursive(
    st.sampled_from(LEAVES),
    lambda parts: (
        st.lists(parts, min_size=1, max_size=3).map(Tuple)
        | st.dictionaries(st.sampled_from(["a", "z", HOSTILE]), parts, min_size=1).map(Dict)
    ),
    max_leaves=4,
)
interfaces = st.builds(Interface, nested, nested) | st.builds(
    Interface,
    st.sampled_from([Box(-1, 1, (3, 4)), Box(0, 9, (3, 2, 2))]),
    st.just(Discrete(3, start=2)),
    st.just(True),
)
rules = st.builds(neatgym.Plasticity, *[st.floats(-0.3, 0.3)] * 4, st.floats(0.5, 8))
seeds = st.integers(0, 2**32)


def generated(interface, seed=0, modules=1, recurrent=False, plasticity=None, spread=1.0):
    """A random network, with every activation, disabled links, dead ends and missing modules."""
    rng = np.random.default_rng(seed)
    layout = neatgym.Layout.of(interface.input_shape, interface.outputs, modules)
    by_module = np.arange(layout.inputs + 1, layout.first_hidden).reshape(modules, -1)
    outputs = by_module[[True, *(rng.random(modules - 1) < 0.7)]].ravel()
    neurons = rng.permutation([*outputs, *(layout.first_hidden + np.arange(rng.integers(8)))])
    links = []
    for position, target in enumerate(neurons):
        sources = [*range(layout.inputs + 1), *(neurons if recurrent else neurons[:position])]
        for source in np.unique(rng.choice(sources, rng.integers(6))):
            links.append((len(links), source, target, spread * rng.normal(), rng.random() < 0.9))
    nodes = [(node, 0.5, 0, 0, rng.integers(len(ACTIVATIONS)), 0) for node in sorted(neurons)]
    genome = Genomes(
        np.array([0, len(links)]), np.array(links, LINK), np.array([0, len(nodes)]), np.array(nodes, NODE)
    )
    interface.rescale(rng.normal(size=interface.inputs), rng.uniform(0.5, 3, interface.inputs))
    interface.nearness[1::3] = 2.5
    return neatgym.Policy(genome, layout, interface, plasticity)


def random_mask(space, rng):
    """Nested as Gymnasium nests it. It may forbid everything."""
    if isinstance(space, Dict):
        return {key: random_mask(part, rng) for key, part in space.items()}
    if isinstance(space, Tuple):
        return tuple(random_mask(part, rng) for part in space)
    if isinstance(space, MultiDiscrete):
        return tuple(random_mask(space[index], rng) for index in range(len(space.nvec)))
    if isinstance(space, MultiBinary):
        return rng.integers(3, size=space.shape, dtype=np.int8)
    return rng.integers(2, size=space.n, dtype=np.int8) if isinstance(space, Discrete) else None


def situations(interface, seed, count=12):
    rng = np.random.default_rng(seed)
    interface.observation_space.seed(seed)
    masks = [{"action_mask": random_mask(interface.action_space, rng)} for _ in range(count // 2)]
    return [(interface.observation_space.sample(), info) for info in masks + [None] * len(masks)]


def leaf_values(value):
    if isinstance(value, dict | tuple):
        parts = value.values() if isinstance(value, dict) else value
        return [leaf for part in parts for leaf in leaf_values(part)]
    return [np.asarray(value)]


def plain(value):
    if isinstance(value, dict):
        return {key: plain(part) for key, part in value.items()}
    return tuple(map(plain, value)) if isinstance(value, tuple) else np.asarray(value).tolist()


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    def export(policy, suffix):
        path = tmp_path_factory.getbasetemp() / f"exported{suffix}"
        if suffix == ".onnx":
            return onnx_session(policy, path.parent)
        if suffix == ".py":
            return python_module(policy, path.parent)
        neatgym.export(policy, path)
        return path.read_text("utf-8")

    return export


@settings(max_examples=150)
@given(interfaces, seeds, st.integers(1, 3), st.booleans(), st.none() | rules, st.sampled_from([1, 1000]))
def test_a_module_acts_exactly_as_the_policy_does(
    exported, interface, seed, modules, recurrent, rule, spread
):
    policy = generated(interface, seed, modules, recurrent, rule, spread)
    module = exported(policy, ".py")
    for _ in range(2):
        for observation, info in situations(interface, seed):
            assert module.act(observation, info) == plain(policy.act(observation, info))
        policy.reset()
        module.reset()


@settings(max_examples=100)
@given(interfaces, seeds, st.integers(1, 3))
def test_an_onnx_model_acts_as_the_policy_does(exported, interface, seed, modules):
    policy = generated(interface, seed, modules)
    session, cases = exported(policy, ".onnx"), situations(interface, seed)
    for batch in (cases[:6], cases[6:]):
        columns = zip(*(leaf_values(observation) for observation, _ in batch), strict=True)
        feed = {
            entry.name: np.array(column, np.float32 if entry.type == "tensor(float)" else np.int64)
            for entry, column in zip(session.get_inputs(), columns, strict=True)
        }
        if batch[0][1] and interface.choices:
            feed["action_mask"] = np.empty((len(batch), interface.choices), np.int8)
            for (_, info), row in zip(batch, feed["action_mask"], strict=True):
                interface.read_mask(info, row)
        expected = zip(*(leaf_values(policy.act(*case)) for case in batch), strict=True)
        leaves = spaces.leaves(interface.action_space)
        for found, wanted, leaf in zip(session.run(None, feed), expected, leaves, strict=True):
            assert (found.dtype, found.shape) == (leaf.dtype, (len(batch), *leaf.shape))
            np.testing.assert_allclose(found, np.array(wanted), rtol=1e-6, atol=1e-9)


@given(seeds, st.integers(1, 3))
def test_a_recurrent_onnx_model_takes_and_gives_its_state(tmp_path_factory, seed, modules):
    policy = generated(Interface(Box(-1, 1, (3,)), Box(-2, 3, (2,))), seed, modules, recurrent=True)
    rows = np.random.default_rng(seed).normal(size=(8, 3))
    found = onnx_actions(policy, rows, tmp_path_factory.getbasetemp())
    np.testing.assert_allclose(found, [policy.act(row) for row in rows], atol=1e-6)


@pytest.mark.parametrize(
    ("task", "options"),
    [
        ("Pendulum-v1", {"recurrent": True}),
        ("Taxi-v4", {}),
        ("Blackjack-v1", {}),
        (CARTPOLE, {"weights": "hebb"}),
    ],
)
def test_an_evolved_policy_plays_the_same_episode(exported, task, options):
    structure = {"add_node": 1, "add_link": 2, "activations": list(ACTIVATIONS)}
    policy = train(task, max_steps=30, structure=structure, **options).policy
    module, env = exported(policy, ".py"), gymnasium.make(task)
    observation, info = env.reset(seed=1)
    for _ in range(60):
        action = module.act(observation, info)
        assert action == plain(policy.act(observation, info))
        observation, _, terminated, truncated, info = env.step(action)
        if terminated or truncated:
            observation, info = env.reset()


def test_the_command_writes_a_module_that_needs_only_the_standard_library(tmp_path):
    policy = train(out=tmp_path / "run", max_steps=40).policy
    main(["export", str(tmp_path / "run"), str(tmp_path / "agent.py")])
    rows = np.random.default_rng(0).normal(size=(50, 3)).tolist()
    script = f"import agent; agent.reset(); print([agent.act(row) for row in {rows}])"
    printed = subprocess.check_output([sys.executable, "-S", "-E", "-c", script], cwd=tmp_path)
    assert json.loads(printed) == [policy.act(row) for row in rows]


@pytest.mark.parametrize(
    ("space", "observation", "info", "cause"),
    [
        (Box(-1, 1, (2,)), [0.0], None, "1 numbers"),
        (Box(-1, 1, (2,)), [0.0, 1e39], None, "isn't finite"),
        (Discrete(3), 3, None, "from 0 to 2"),
        (Discrete(3), 0, {"action_mask": [1]}, "1 entries for 3"),
    ],
)
def test_a_module_refuses_bad_input(exported, space, observation, info, cause):
    with pytest.raises(ValueError, match=cause):
        exported(generated(Interface(space, Discrete(3))), ".py").act(observation, info)


@given(interfaces, seeds, st.integers(1, 3), st.booleans())
def test_pictures_hold_every_link_in_use(exported, interface, seed, modules, recurrent):
    policy = generated(interface, seed, modules, recurrent)
    picture = ElementTree.fromstring(exported(policy, ".svg"))
    assert len(picture.findall("{*}path[@class='link']")) == policy.link_count
    assert exported(policy, ".dot").count(" -> ") == policy.link_count


def test_text_from_a_policy_stays_text(exported):
    interface = Interface(Dict({HOSTILE: Box(-1, 1, (1,))}), Dict({HOSTILE: Discrete(2)}))
    policy = dataclasses.replace(generated(interface), formula=HOSTILE, origin=Origin(HOSTILE))
    module = exported(policy, ".py")
    assert module.POLICY["task"] == module.POLICY["formula"] == HOSTILE
    assert list(module.act({HOSTILE: [0.5]})) == [HOSTILE]
    picture = ElementTree.fromstring(exported(policy, ".svg"))
    assert {element.tag.partition("}")[2] for element in picture.iter()} <= {
        "svg",
        "rect",
        "path",
        "circle",
        "text",
        "title",
    }
    line = next(line for line in exported(policy, ".dot").splitlines() if "action" in line)
    label = ast.literal_eval(line.partition("label=")[2].removesuffix("];"))
    assert label.replace("&amp;", "&").startswith(f"action[{HOSTILE!r}]")


def test_what_a_format_cannot_hold_is_refused(tmp_path):
    interface = Interface(Box(-1, 1, (1,)), Discrete(9))
    for policy, name, cause in [
        (generated(interface, plasticity=neatgym.Plasticity(0.1)), "a.onnx", "is plastic"),
        (generated(Interface(Dict({(1, 2): Discrete(2)}), Discrete(2))), "a.py", "Dict key"),
        (generated(interface), "a.png", r"\.py, \.onnx, \.svg, \.dot"),
        (generated(interface), "missing/a.py", "can't write"),
    ]:
        with pytest.raises(neatgym.NeatgymError, match=cause):
            neatgym.export(policy, tmp_path / name)
    assert not list(tmp_path.iterdir())


def test_without_onnx_the_message_names_the_extra(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnx", None)
    for name in ("onnx_model", "onnx_graph"):
        monkeypatch.delitem(sys.modules, f"neatgym.output.exporting.{name}", raising=False)
    with pytest.raises(neatgym.NeatgymError, match="extra 'onnx'"):
        neatgym.export(generated(Interface(Discrete(2), Discrete(2))), tmp_path / "a.onnx")


def test_a_module_of_the_users_is_not_overwritten_but_an_earlier_export_is(tmp_path):
    policy, module = neatgym.train("xor", generations=1, seed=0).policy, tmp_path / "grid.py"
    module.write_text("import gymnasium\n")
    with pytest.raises(neatgym.NeatgymError, match="isn't an export"):
        neatgym.export(policy, module)
    assert module.read_text() == "import gymnasium\n"
    for _ in range(2):
        neatgym.export(policy, tmp_path / "agent.py")
