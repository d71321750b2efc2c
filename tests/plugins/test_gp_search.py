import ast
import math

import gymnasium
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import neatgym
from exports import onnx_actions, python_module
from neatgym import testing
from neatgym_plugins.search.gp_language import CONSTANT, INPUT
from neatgym_plugins.weights.gp_trees import ADD, KIND_BITS

FUNCTIONS = {"sine": math.sin, "unbounded_abs": abs, "maxabs": lambda *pair: max(pair, key=abs)}
RICH = {"activations": ["identity", "sine", "unbounded-abs"], "aggregations": ["sum", "product", "maxabs"]}
BRIEF = {"search": "gp", "seed": 0, "population": 20, "workers": 1, "test_episodes": 0}


def programs(evolution):
    candidates = evolution._coming()[0]
    return [candidates.formula(index) for index in range(candidates.genomes.size)]


def size(program):
    """A minus sign is part of its constant."""
    nodes = ast.BinOp, ast.Call, ast.Constant, ast.Name
    tree = list(ast.walk(ast.parse(program)))
    # A call's name and a subscript's index aren't nodes of their own.
    extra = sum(isinstance(node, ast.Call | ast.Subscript) for node in tree)
    return sum(isinstance(node, nodes) for node in tree) - extra


@settings(max_examples=15)
@given(st.integers(0, 1000), st.sampled_from([1, 3, 300]), st.integers(1, 3), st.sampled_from([{}, RICH]))
def test_each_network_computes_its_printed_program_to_the_bit(seed, inputs, outputs, structure):
    evolution = neatgym.Evolution(inputs, outputs, population=12, seed=seed, search="gp", structure=structure)
    rng = np.random.default_rng(seed)
    for _ in range(5):
        networks, x = evolution.ask(), rng.standard_normal(inputs).astype(np.float32).tolist()
        for network, program in zip(networks, programs(evolution), strict=True):
            assert list(network.activate(x)) == np.ravel(eval(program, FUNCTIONS | {"x": x})).tolist()
        evolution.tell(rng.random(12))


def test_it_finds_a_formula_and_prints_it_in_the_inputs_names():
    rows = np.random.default_rng(0).integers(-9, 9, (20, 2)).tolist()

    def score(network):
        return -sum(abs(network.activate([a, b])[0] - max(a * b, a - b)) for a, b in rows)

    exact = {"generations": 40, "target": 0, "input_scale": [1, 1], "input_offset": [0, 0]}
    result = neatgym.evolve(score, inputs=["a", "b"], outputs=1, **BRIEF | {"population": 200}, **exact)
    assert [eval(result.policy.formula, {"a": a, "b": b}) for a, b in rows] == [
        max(a * b, a - b) for a, b in rows
    ]


def test_programs_that_are_bred_to_grow_stop_at_the_limit_and_need_a_bias_for_constants():
    search = {"name": "gp", "max_size": 21, "names": ["a", "b"]}
    evolution = neatgym.Evolution(2, 1, population=30, seed=0, search=search, structure={"bias": False})
    for _ in range(15):
        evolution.ask()
        evolution.tell([*map(size, programs(evolution))])
    assert max(map(size, programs(evolution))) == 21
    assert not any(character.isdigit() for character in "".join(programs(evolution)))


@pytest.mark.parametrize("settings", [{}, {"selection": "species"}, {"task": "cartpole", "max_steps": 50}])
def test_it_conforms(settings):
    testing.check_search("gp", **settings)


def test_it_balances_the_pole_and_its_exports_act_alike(tmp_path):
    result = neatgym.train(
        "CartPole-v1", search="gp", seed=0, workers=1, generations=30, out=tmp_path / "run"
    )
    assert result.solved
    policy, observations = neatgym.load_policy(result.run), np.random.default_rng(0).normal(0, 0.1, (50, 4))
    actions = [policy.act(row) for row in observations.astype(np.float32)]
    exported = python_module(policy, tmp_path)
    assert set(actions) == {0, 1} and policy.formula == result.policy.formula
    assert [exported.act(row) for row in observations.astype(np.float32).tolist()] == actions
    assert onnx_actions(policy, observations, tmp_path).tolist() == actions


def test_neat_carries_on_from_a_program():
    ancestor = neatgym.train("xor", generations=5, **BRIEF).policy
    testing.check_search("genetic", "xor", start_from=ancestor, structure={"add_node": 2})


@pytest.mark.parametrize("population", [7, 45])
def test_resume_changes_the_population(population, tmp_path):
    neatgym.train("xor", generations=2, out=tmp_path, stop_when_solved=False, **BRIEF)
    result = neatgym.resume(tmp_path, generations=4, population=population)
    assert [row.population for row in result.history] == [20, 20, population, population]


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"structure": {"hidden": [4]}}, "structure.hidden"),
        ({"structure": {"modules": 2}}, "structure.modules"),
        ({"structure": {"neuron": "ctrnn"}}, "no memory"),
        ({"recurrent": True}, "no memory"),
        ({"structure": {"activations": ["tanh"]}}, "begin with 'identity'"),
        ({"weights": "neat"}, "takes no weights"),
        ({"population": 1_000_000}, "search.max_size"),
        ({"search": {"name": "gp", "names": ["a b"]}}, "search.names"),
    ],
)
def test_what_a_program_cannot_be_is_refused(settings, cause):
    with pytest.raises(neatgym.NeatgymError, match=cause):
        neatgym.Evolution(2, 1, **{"search": "gp"} | settings)


def test_it_cannot_start_from_a_network():
    ancestor = neatgym.train("xor", generations=1, **BRIEF).policy
    with pytest.raises(neatgym.NeatgymError, match="resume its run"):
        neatgym.train("xor", generations=1, start_from=ancestor, **BRIEF)


@pytest.mark.parametrize(
    "node", [ADD, 2 << KIND_BITS | INPUT, -1 << KIND_BITS | INPUT, CONSTANT + 1], ids=str
)
def test_damaged_programs_in_a_checkpoint_are_refused(node, tmp_path):
    neatgym.train("xor", generations=1, out=tmp_path, **BRIEF)
    with np.load(tmp_path / "checkpoint.npz") as saved:
        arrays = dict(saved)
    (trees,) = (array for array in arrays.values() if array.ndim == 3)
    trees[-1] = node
    np.savez(tmp_path / "checkpoint.npz", **arrays)
    with pytest.raises(neatgym.NeatgymError, match="damaged"):
        neatgym.resume(tmp_path, generations=3, stop_when_solved=False)


def test_the_printed_program_of_mspacman_gp_picks_the_policys_direction():
    recipe = neatgym.Registry().find("task", "mspacman-gp").defaults
    model = neatgym.Task("neatgym/MsPacmanSim-v0", defaults=recipe)
    result = neatgym.train(model, generations=8, validation_episodes=4, **BRIEF | {"population": 100})
    env, policy = gymnasium.make(model.env, features="wide"), result.policy
    distances, names = env.observation_space.low[0] == 0, recipe["search"]["names"]
    (observation, info), ended = env.reset(seed=0), False
    while not ended:
        rows = np.where(distances, 6 / (3 + np.abs(observation.astype(float))), observation).tolist()
        ratings = [eval(policy.formula, dict(zip(names, row, strict=True))) for row in rows]
        action = np.where(info["action_mask"], ratings, -np.inf).argmax()
        assert policy.act(observation, info) == action
        observation, _, ended, _, info = env.step(action)
    assert result.route == "fused" and size(policy.formula) <= 60 and info["score"] > 2500
