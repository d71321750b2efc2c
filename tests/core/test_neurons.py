"""Activations, aggregations and neuron models, on every route and in every format."""

import dataclasses
import json
import math
import pickle
import subprocess
import sys

import cloudpickle
import numpy as np
import pytest
from gymnasium.spaces import Box, Discrete

import neatgym
from exports import onnx_actions, python_module
from neatgym.cli import main
from neatgym.genomes.models import LIMIT
from neatgym.networks.interface import Interface
from neatgym.testing import check_run

OFFERED = {kind: list(neatgym.Registry().entries[kind]) for kind in ("activation", "aggregation")}
EVERYTHING = {"activations": OFFERED["activation"], "aggregations": ["sum", *OFFERED["aggregation"]]}
GROWING = {"add_node": 0.7, "add_link": 2, "change_activation": 1}
MODELS = ["static", "delayed", "ctrnn", "izhikevich"]
ROWS = np.random.default_rng(0).normal(size=(10, 3)).astype(np.float32)
PLUGIN = """
import math
import neatgym

def swish(x):
    return x / (1 + math.exp(min(-x, 50.0)))

def reach(terms):
    return max(terms) - min(terms)

@neatgym.hookimpl
def neatgym_register(registry):
    registry.activation("swish", swish)
    registry.aggregation("reach", reach)
"""
OWN = {"activations": ["swish"], "aggregations": ["reach", "sum"]}


def offering(function, kind="activation", name="mine", **options):
    @neatgym.hookimpl
    def neatgym_register(registry):
        getattr(registry, kind)(name, function, **options)

    return [neatgym_register]


def grown(seed=0, generations=8, recurrent=True, plugins=(), **structure):
    """Policies that were bred at random."""
    evolution = neatgym.Evolution(
        3, 2, population=8, seed=seed, recurrent=recurrent, structure=GROWING | structure, plugins=plugins
    )
    rng = np.random.default_rng(seed)
    for _ in range(generations):
        evolution.tell(rng.random(len(evolution.ask())))
    return [
        dataclasses.replace(evolution.policy, genome=evolution.genomes.take([index])) for index in range(8)
    ]


def single(weights, plugins=(), **structure):
    """One neuron, whose links weigh what `weights` has for their sources: inputs 0 to 2, the bias,
    parameters.
    """
    evolution = neatgym.Evolution(3, 1, population=2, seed=0, structure=structure, plugins=plugins)
    evolution.tell(np.zeros(len(evolution.ask())))
    policy = evolution.policy
    policy.genome.links["weight"] = [weights.get(source, 0) for source in policy.genome.links["source"]]
    return policy


def test_a_users_functions_compute_and_the_bias_stands_apart():
    plugins = offering(lambda x: 3 * x) + offering(lambda terms: np.std(terms), "aggregation")
    policy = single({0: 1, 1: 2, 2: -1, 3: 5}, plugins, activations=["mine"], aggregations=["mine"])
    assert policy.act([1, 2, 3]).item() == pytest.approx(3 * (5 + np.std([1, 4, -3])))


def test_a_policy_keeps_the_function_that_it_was_made_with():
    policies = [
        single({0: 1}, offering(function), activations=["mine"]) for function in (math.erf, math.atan)
    ]
    assert [policy.act([0.5, 0, 0]).item() for policy in policies] == pytest.approx(
        [math.erf(0.5), math.atan(0.5)]
    )


def helper(x):
    return x


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"function": lambda x: math.sqrt(x)}, "'mine' gives NaN for -0.001"),
        ({"function": lambda x: helper(x)}, "'mine' can't be compiled"),
        ({"function": lambda x, y: x}, "'mine' can't be compiled"),
        ({"function": lambda x: x, "span": (1, 0)}, "span"),
        ({"function": 3}, "needs a name and a function"),
        ({"function": lambda x: x, "name": "tanh"}, "is taken"),
        ({"function": lambda x: x, "name": "other"}, "unknown activation 'mine'"),
        ({"function": lambda terms: 0, "kind": "aggregation", "name": "sum"}, "is taken"),
    ],
)
def test_an_unsound_function_is_refused_by_name(options, cause):
    with pytest.raises(neatgym.NeatgymError, match=cause):
        single({}, offering(**options), activations=["mine"])


def test_aggregations_mutate_and_are_inherited():
    policies = grown(aggregations=["max", "mean"])
    genes = np.concatenate([policy.genome.nodes["aggregation"] for policy in policies])
    assert set(genes) == {neatgym.gene_for(name, "aggregation") for name in ("max", "mean")}


def test_a_ctrnn_neuron_relaxes_with_its_time_constant():
    policy = single(
        {0: 1, -2: math.log(2)}, neuron="ctrnn", activations=["linear"], time_step=0.01, substeps=3
    )
    expected = 0.5 * (1 - np.exp(-0.03 * np.arange(1, 9) / 0.1))
    assert [policy.act([0.5, 0, 0]).item() for _ in range(8)] == pytest.approx(expected)


def test_a_spiking_neuron_fires_more_with_more_current():
    policy, counts = single({0: 1}, neuron="izhikevich", substeps=400), []
    for current in (0, 0.5, 1, 2):
        policy.reset()
        counts.append(policy.act([current, 0, 0]).item())
    assert counts[0] == 0 and (np.diff(counts) > 0).all()


@pytest.mark.parametrize("neuron", ["ctrnn", "izhikevich"])
def test_every_node_evolves_its_own_parameters(neuron):
    links = np.concatenate([policy.genome.links for policy in grown(neuron=neuron, generations=12)])
    parameters = links[links["source"] < 0]
    assert set(parameters["source"]) == set(range(-5 if neuron == "izhikevich" else -2, -1))
    assert len(set(parameters["weight"][parameters["target"] > 5])) > 5


@pytest.mark.parametrize("neuron", MODELS)
def test_a_batch_a_file_a_pickle_and_both_exports_act_alike(neuron, tmp_path):
    policies = grown(neuron=neuron, substeps=1 + 5 * (neuron == "izhikevich"), **EVERYTHING)
    networks = neatgym.Networks(neatgym.Genomes.join([one.genome for one in policies]), policies[0].layout)
    batch = np.array([networks.step([row] * 8) for row in ROWS])
    assert batch.any() and (networks.activate(ROWS[::-1])[:, -1] == batch[0]).all()
    for policy, expected in zip(policies, batch.swapaxes(0, 1), strict=True):
        policy.save(tmp_path / "policy.json")
        assert policy.act(ROWS[0]).tolist() == expected[0].tolist()
        halfway = pickle.loads(pickle.dumps(policy))
        assert [halfway.act(row).tolist() for row in ROWS[1:]] == expected[1:].tolist()
        for other in (neatgym.load_policy(tmp_path / "policy.json"), python_module(policy, tmp_path)):
            np.testing.assert_allclose([other.act(row) for row in ROWS], expected, rtol=1e-12)
        np.testing.assert_allclose(onnx_actions(policy, ROWS, tmp_path), expected, rtol=1e-5, atol=1e-9)


@pytest.mark.parametrize("name", OFFERED["activation"])
def test_each_activation_exports(name, tmp_path):
    policy, rows = (
        single({0: 1}, activations=[name]),
        np.float32([0, 0.3, -0.3, 2, -2, 1e3, -1e3])[:, None] * ROWS[0],
    )
    expected, module = [policy.act(row) for row in rows], python_module(policy, tmp_path)
    for found in ([module.act(row) for row in rows], onnx_actions(policy, rows, tmp_path)):
        np.testing.assert_allclose(found, expected, rtol=1e-6, atol=1e-12)


@pytest.mark.parametrize(
    "space",
    [Box(-2, 3, (2,)), Box(-np.inf, np.inf, (2,)), Box(0, np.inf, (2,)), Discrete(2), Discrete(3)],
    ids=str,
)
@pytest.mark.parametrize("span", [(-1, 1), (0, 1)])
def test_neurons_that_blow_up_still_give_actions_within_the_space(space, span, tmp_path):
    interface, largest = Interface(Box(-9, 9, (3,)), space, span=span), 0
    structure = {"activations": ["cube", "identity", "inv"], "aggregations": ["sum", "product"]}
    evolution = neatgym.Evolution(
        3, interface.outputs, population=6, seed=0, recurrent=True, structure=structure
    )
    evolution.tell(np.zeros(len(evolution.ask())))
    for index in range(6):
        genome = evolution.genomes.take([index])
        genome.links["weight"] *= 30
        policy = neatgym.Policy(genome, evolution.policy.layout, interface)
        actions, module = [policy.act(row) for row in ROWS], python_module(policy, tmp_path)
        assert all(space.contains(action) and np.isfinite(action).all() for action in actions)
        np.testing.assert_array_equal([module.act(row) for row in ROWS], actions)
        np.testing.assert_allclose(onnx_actions(policy, ROWS, tmp_path), actions, rtol=1e-5)
        raw = dataclasses.replace(evolution.policy, genome=genome)
        largest = max(largest, np.abs([raw.act(row) for row in ROWS]).max())
    assert largest == LIMIT


def test_the_first_activations_span_covers_the_actions():
    policy = neatgym.train(
        "Pendulum-v1", structure={"activations": ["sigmoid"]}, generations=1, max_steps=2, seed=0
    ).policy
    rows = 100 * np.vstack([ROWS, -ROWS])
    assert (min(map(policy.act, rows)), max(map(policy.act, rows))) == (-2, 2)


@pytest.fixture
def plugin(tmp_path):
    (tmp_path / "own.py").write_text(PLUGIN)
    return tmp_path / "own.py"


@pytest.mark.parametrize("neuron", ["static", "ctrnn", "izhikevich"])
def test_the_routes_agree_with_a_users_functions(neuron, plugin):
    settings = {
        "structure": OWN | {"neuron": neuron},
        "plugins": [plugin],
        "recurrent": True,
        "test_episodes": 2,
    }
    settings |= {"population": 12, "generations": 3, "max_steps": 40, "seed": 0}
    routes = [{"workers": 1}, {"route": "plain", "workers": 1}, {"route": "plain", "workers": 2}]
    results = [neatgym.train("double-pole", **settings, **route) for route in routes]
    assert [result.route for result in results] == ["fused", "plain", "plain"]
    assert len({tuple((row.best, row.mean) for row in result.history) for result in results}) == 1


def test_networks_bring_their_functions_to_a_process_that_has_no_plugin(plugin, tmp_path):
    policy = grown(plugins=[plugin], **OWN)[-1]
    policy.act(ROWS[0])
    policy.save(tmp_path / "policy.json")
    (tmp_path / "sent").write_bytes(cloudpickle.dumps(policy))
    script = """
import pickle, neatgym
print(pickle.load(open("sent", "rb")).act([1, 2, 3]).tolist())
try:
    neatgym.load_policy("policy.json")
except neatgym.NeatgymError as error:
    print(error)
print(neatgym.load_policy("policy.json", plugins=["own.py"]).act([1, 2, 3]).tolist())
"""
    sent, refusal, loaded = subprocess.check_output(
        [sys.executable, "-c", script], cwd=tmp_path, text=True
    ).splitlines()
    assert json.loads(sent) == policy.act([1, 2, 3]).tolist()
    policy.reset()
    assert "unknown activation 'swish'" in refusal and json.loads(loaded) == policy.act([1, 2, 3]).tolist()


def test_a_users_functions_export(plugin, tmp_path):
    policy = grown(plugins=[plugin], **OWN)[-1]
    expected, module = [policy.act(row) for row in ROWS], python_module(policy, tmp_path)
    for found in ([module.act(row) for row in ROWS], onnx_actions(policy, ROWS, tmp_path)):
        np.testing.assert_allclose(found, expected, rtol=1e-6)
    policy.save(tmp_path / "policy.json")
    main(["export", str(tmp_path / "policy.json"), str(tmp_path / "a.dot"), "--plugin", str(plugin)])
    assert "swish of reach" in (tmp_path / "a.dot").read_text()


def with_numpy(x):
    return np.tanh(x)


def with_erf(x):
    return math.erf(x)


@pytest.mark.parametrize(
    ("function", "suffix"),
    [(with_numpy, ".py"), (with_numpy, ".onnx"), (with_erf, ".onnx"), (lambda x: x, ".py")],
)
def test_an_export_that_cannot_hold_a_function_names_it(function, suffix, tmp_path):
    with pytest.raises(neatgym.NeatgymError, match="can't hold the activation 'mine'"):
        neatgym.export(single({}, offering(function), activations=["mine"]), tmp_path / f"a{suffix}")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "settings",
    [
        *({"weights": name} for name in ("neat", "hebb", "gp", "cppn", "cma", "es", "mend")),
        {"structure": {"prune": True, "prune_patience": 1}},
        {"structure": {"modules": 2, "duplicate_module": 0.5}},
    ],
    ids=str,
)
def test_parameters_evolve_under_every_strategy_and_resume(settings):
    structure = {"neuron": "ctrnn", "aggregations": ["sum", "max"], "add_node": 0.5} | settings.get(
        "structure", {}
    )
    check_run("double-pole", **settings | {"structure": structure}, max_steps=30)


@pytest.mark.parametrize("task", ["xor-spiking", "double-pole-ctrnn"])
def test_the_task_of_each_model_is_solved_and_starts_another_run(task):
    result = neatgym.train(task, seed=0, workers=1, test_episodes=0)
    assert result.solved
    again = neatgym.train(task, start_from=result.policy, seed=1, generations=1, workers=1, test_episodes=0)
    assert again.best_fitness >= result.history[-1].champion


def test_what_does_not_combine_is_refused():
    with pytest.raises(neatgym.NeatgymError, match="did you mean 'ctrnn'"):
        single({}, neuron="ctrn")
    with pytest.raises(neatgym.NeatgymError, match="per_row needs static"):
        neatgym.train("neatgym/MsPacmanSim-v0", per_row=True, structure={"neuron": "ctrnn"}, max_steps=5)
    with pytest.raises(neatgym.NeatgymError, match="outputs span"):
        neatgym.train(
            "xor", start_from=neatgym.train("xor", seed=0).policy, structure={"activations": ["sigmoid"]}
        )
