"""Networks that neat-python makes, exports and runs are the reference for their imports."""

import configparser
import json
import random

import gymnasium
import neat
import numpy as np
import pytest
from neat.export import export_network_json

import neatgym
from exports import onnx_actions, python_module
from neatgym.genomes.integrity import leads_forward

pytestmark = pytest.mark.filterwarnings("ignore:datetime.datetime.utcnow")

KINDS = {
    "feedforward": (neat.nn.FeedForwardNetwork, None),
    "recurrent": (neat.nn.RecurrentNetwork, None),
    "ctrnn": (neat.ctrnn.CTRNN, 0.05),
    "iznn": (neat.iznn.IZNN, 0.5),
}
XOR = [((0, 0), 0), ((0, 1), 1), ((1, 0), 1), ((1, 1), 0)]


def attribute(name, mean, spread, low=-30, high=30):
    values = {"init_mean": mean, "init_stdev": spread, "min_value": low, "max_value": high}
    values |= {"init_type": "gaussian", "mutate_power": spread / 2, "mutate_rate": 0.8, "replace_rate": 0.1}
    return {f"{name}_{key}": value for key, value in values.items()}


def population(folder, kind, seed=0, size=20, **changes):
    spiking = kind == "iznn"
    genome = {"num_inputs": 3, "num_outputs": 2, "num_hidden": 2, "feed_forward": kind == "feedforward"}
    genome |= {
        "initial_connection": "partial_direct 0.6",
        "enabled_default": True,
        "enabled_mutate_rate": 0.05,
    }
    genome |= {"enabled_rate_to_true_add": 0, "enabled_rate_to_false_add": 0}
    genome |= {"conn_add_prob": 0.8, "conn_delete_prob": 0.2, "node_add_prob": 0.4, "node_delete_prob": 0.1}
    genome |= {"compatibility_disjoint_coefficient": 1, "compatibility_weight_coefficient": 0.5}
    genome |= {"single_structural_mutation": False, "structural_mutation_surer": "default"}
    for name, offered in {
        "activation": neat.activations.ActivationFunctionSet(),
        "aggregation": neat.aggregations.AggregationFunctionSet(),
    }.items():
        genome |= {f"{name}_default": "random", f"{name}_mutate_rate": 0.1}
        genome[f"{name}_options"] = " ".join(offered.functions)
    genome |= attribute("weight", 0, 15 if spiking else 1) | attribute(
        "bias", 10 * spiking, 5 if spiking else 1
    )
    genome |= attribute("response", 1, 0.5) | attribute("time_constant", 0.2, 0.1, 0.03)
    genome |= (
        attribute("a", 0.05, 0.02)
        | attribute("b", 0.2, 0.03)
        | attribute("c", -60, 5, -80)
        | attribute("d", 5, 2)
    )
    unused = ("activation", "aggregation", "response", "time_") if spiking else ("a_", "b_", "c_", "d_")
    genome = {key: value for key, value in (genome | changes).items() if not key.startswith(unused)}
    kinds = [neat.iznn.IZGenome if spiking else neat.DefaultGenome, neat.DefaultReproduction]
    parser = configparser.ConfigParser()
    parser.read_dict(
        {
            "NEAT": {"pop_size": size, "fitness_criterion": "max", "fitness_threshold": 3.9}
            | {"no_fitness_termination": False, "reset_on_extinction": True},
            kinds[0].__name__: genome,
            "DefaultSpeciesSet": {"compatibility_threshold": 1000 if spiking else 3 + 3 * (not changes)},
            "DefaultStagnation": {"species_fitness_func": "max", "max_stagnation": 20, "species_elitism": 2},
            "DefaultReproduction": {"elitism": 1, "survival_threshold": 0.2, "min_species_size": 1},
        }
    )
    with (folder / "config").open("w") as file:
        parser.write(file)
    config = neat.Config(*kinds, neat.DefaultSpeciesSet, neat.DefaultStagnation, str(folder / "config"))
    return neat.Population(config, seed=seed)


def evolved(folder, kind, size, seed=0):
    """Under a random fitness, so that every function and odd structure survives."""
    peer = population(folder, kind, seed, size)

    def score(genomes, _):
        for _, genome in genomes:
            genome.fitness = random.random()

    peer.run(score, 8)
    return [KINDS[kind][0].create(genome, peer.config) for genome in peer.population.values()]


def their_step(network, inputs, time_step):
    if isinstance(network, neat.iznn.IZNN):
        network.set_inputs(inputs)
        return network.advance(time_step)
    return network.advance(inputs, time_step, time_step) if time_step else network.activate(inputs)


def imported(network, folder, time_step=None, **options):
    export_network_json(network, str(folder / "winner.json"))
    return neatgym.load_policy(folder / "winner.json", time_step=time_step, **options)


def their_outputs(network, rows, time_step):
    """Until neat-python overflows, or passes the value at which our neurons saturate."""
    outputs = []
    for row in rows.tolist():
        try:
            step = their_step(network, row, time_step)
        except OverflowError, ValueError:
            break
        values = getattr(network, "values", {})
        tables = [values] if isinstance(values, dict) else values
        if not all(abs(value) < 1e150 for table in tables for value in table.values()):
            break
        outputs.append(step)
    return np.reshape(outputs, (-1, 2))


@pytest.mark.parametrize("kind", KINDS)
def test_an_import_gives_neat_pythons_outputs(kind, tmp_path):
    rng, time_step, compared = np.random.default_rng(0), KINDS[kind][1], []
    for network in evolved(tmp_path, kind, 200):
        policy, rows = imported(network, tmp_path, time_step), rng.normal(size=(20, 3)).astype(np.float32)
        expected = their_outputs(network, rows, time_step)
        for _ in range(2):
            found = np.array([policy.act(row) for row in rows])
            np.testing.assert_allclose(found[: len(expected)], expected, rtol=1e-5)
            assert np.isfinite(found).all()
            policy.reset()
        compared.append(expected)
    assert sum(map(len, compared)) > 3600 and np.vstack(compared).any(axis=1).mean() > 0.05


@pytest.mark.parametrize("kind", KINDS)
def test_an_import_saves_and_exports(kind, tmp_path):
    rows = np.random.default_rng(1).normal(size=(12, 3)).astype(np.float32)
    for network in evolved(tmp_path, kind, 12):
        imported(network, tmp_path, KINDS[kind][1]).save(tmp_path / "ours.json")
        policy, expected = (
            neatgym.load_policy(tmp_path / "ours.json"),
            their_outputs(network, rows, KINDS[kind][1]),
        )
        module = python_module(policy, tmp_path)
        for found in ([module.act(row) for row in rows], onnx_actions(policy, rows, tmp_path)):
            np.testing.assert_allclose(np.array(found)[: len(expected)], expected, rtol=1e-5, atol=1e-12)


def sigmoids(folder, seed=0, size=20, **changes):
    plain = {"activation_options": "sigmoid", "aggregation_options": "sum", "num_hidden": 0}
    plain |= {"initial_connection": "full", "conn_add_prob": 0.5, "node_add_prob": 0.2}
    return population(folder, "feedforward", seed, size, **plain | changes)


def test_a_winner_of_xor_starts_a_run_that_is_solved_at_once(tmp_path):
    peer = sigmoids(
        tmp_path, 1, 150, num_inputs=2, num_outputs=1, num_hidden=2, initial_connection="full_direct"
    )

    def score(genomes, config):
        for _, genome in genomes:
            network = neat.nn.FeedForwardNetwork.create(genome, config)
            genome.fitness = 4 - sum((network.activate(row)[0] - target) ** 2 for row, target in XOR)

    winner = peer.run(score, 300)
    imported(neat.nn.FeedForwardNetwork.create(winner, peer.config), tmp_path)
    result = neatgym.train("xor", start_from=tmp_path / "winner.json", seed=0, out=tmp_path / "run")
    assert result.solved and result.generations == 1 and result.best_fitness >= winner.fitness + 1 - 1e-6
    assert neatgym.resume(tmp_path / "run", generations=4, stop_when_solved=False).generations == 4


@pytest.mark.parametrize("outputs", [1, 2])
def test_an_import_plays_a_two_way_choice_as_neat_pythons_users_do(outputs, tmp_path):
    peer = sigmoids(
        tmp_path, num_inputs=4, num_outputs=outputs, num_hidden=2, initial_connection="full_direct"
    )
    env, networks = gymnasium.make("CartPole-v1"), [*peer.population.values()][:8]
    for network in (neat.nn.FeedForwardNetwork.create(genome, peer.config) for genome in networks):
        (observation, _), steps, ended = env.reset(seed=0), 0, False
        while not ended:
            scores = [0.5, *network.activate(observation.tolist())][-2:]
            observation, _, fell, lasted, _ = env.step(int(scores[1] > scores[0]))
            steps, ended = steps + 1, fell or lasted
        policy = imported(network, tmp_path)
        assert neatgym.evaluate(policy, task="CartPole-v1", episodes=1, workers=1) == [steps]
    result = neatgym.train("CartPole-v1", start_from=policy, seed=0, generations=6, workers=1, max_steps=50)
    assert leads_forward(result.search.genomes) and result.best_fitness >= min(steps, 50)
    assert neatgym.play(policy, tmp_path / "a.gif", task="CartPole-v1", seconds=0.1).steps > 0
    with pytest.raises(neatgym.NeatgymError, match="4 inputs"):
        neatgym.train("xor", start_from=policy)


def tanh_activation(z):
    return z / (1 + abs(z))


def test_a_users_own_function_is_asked_for_by_name_even_under_a_built_in_one(tmp_path):
    @neatgym.hookimpl
    def neatgym_register(registry):
        registry.activation("custom-tanh", tanh_activation)

    peer = sigmoids(tmp_path)
    peer.config.genome_config.add_activation("sigmoid", tanh_activation)
    network = neat.nn.FeedForwardNetwork.create(peer.population[1], peer.config)
    with pytest.raises(neatgym.NeatgymError, match="unknown activation 'custom-tanh'"):
        imported(network, tmp_path)
    policy = imported(network, tmp_path, plugins=[neatgym_register])
    assert policy.act([1, 2, 3]).tolist() == pytest.approx(network.activate([1, 2, 3]))


@pytest.mark.parametrize(
    ("kind", "time_step"), [("ctrnn", None), ("iznn", 0), ("iznn", "1"), ("recurrent", 1)]
)
def test_a_time_step_is_needed_exactly_where_it_means_something(kind, time_step, tmp_path):
    with pytest.raises(neatgym.NeatgymError, match="time_step"):
        imported(evolved(tmp_path, kind, 8)[0], tmp_path, time_step)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda saved: saved.update(format_version="2.0"), "format_version"),
        (lambda saved: saved["nodes"][0].pop("bias"), "bias"),
        (lambda saved: saved["nodes"][0]["activation"].update(name="os.system"), "unknown activation"),
        (lambda saved: saved["connections"][0].update(weight=float("nan")), "weight"),
        (lambda saved: saved["connections"][0].update(to=99), "doesn't exist"),
        (lambda saved: saved["connections"].append(saved["connections"][0]), "repeats"),
        (lambda saved: saved["connections"].append({"from": 0, "to": 0, "weight": 1}), "cycle"),
        (lambda saved: saved["topology"].update(output_keys=[]), "0 numbers"),
    ],
)
def test_a_damaged_export_is_refused(damage, cause, tmp_path):
    peer = sigmoids(tmp_path)
    saved = json.loads(
        export_network_json(neat.nn.FeedForwardNetwork.create(peer.population[1], peer.config))
    )
    damage(saved)
    (tmp_path / "bad.json").write_text(json.dumps(saved))
    with pytest.raises(neatgym.NeatgymError, match=cause):
        neatgym.load_policy(tmp_path / "bad.json")
