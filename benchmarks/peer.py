"""neat-python 2.0, with the settings of the examples that it ships."""

import configparser
import tempfile
from pathlib import Path
from typing import Any

import gymnasium
import neat
import numpy as np


def _gene(name: str, mean: float, spread: float, power: float, rate: float, replace: float) -> dict[str, Any]:
    values = {
        "init_mean": mean,
        "init_stdev": spread,
        "init_type": "gaussian",
        "min_value": -30,
        "max_value": 30,
    }
    values |= {"mutate_power": power, "mutate_rate": rate, "replace_rate": replace}
    return {f"{name}_{key}": value for key, value in values.items()}


def _growth(add_link: float, cut_link: float, add_node: float, cut_node: float) -> dict[str, Any]:
    names = "conn_add_prob", "conn_delete_prob", "node_add_prob", "node_delete_prob"
    return dict(zip(names, (add_link, cut_link, add_node, cut_node), strict=True))


_XOR: dict[str, dict[str, Any]] = {
    "NEAT": {"pop_size": 150, "fitness_criterion": "max", "fitness_threshold": 0}
    | {"no_fitness_termination": True, "reset_on_extinction": True},
    "DefaultGenome": {"num_hidden": 0, "feed_forward": True, "initial_connection": "full"}
    | {"activation_default": "sigmoid", "activation_options": "sigmoid", "activation_mutate_rate": 0}
    | {"aggregation_default": "sum", "aggregation_options": "sum", "aggregation_mutate_rate": 0}
    | {"compatibility_disjoint_coefficient": 1, "compatibility_weight_coefficient": 0.5}
    | {"enabled_default": True, "enabled_mutate_rate": 0.01}
    | {"enabled_rate_to_true_add": 0, "enabled_rate_to_false_add": 0}
    | {"single_structural_mutation": False, "structural_mutation_surer": "default"}
    | _growth(0.5, 0.5, 0.2, 0.2)
    | _gene("bias", 0, 1, 0.5, 0.7, 0.1)
    | _gene("response", 1, 0, 0, 0, 0)
    | _gene("weight", 0, 1, 0.5, 0.8, 0.1),
    "DefaultSpeciesSet": {"compatibility_threshold": 3},
    "DefaultStagnation": {"species_fitness_func": "max", "max_stagnation": 20, "species_elitism": 2},
    "DefaultReproduction": {"elitism": 2, "survival_threshold": 0.2, "min_species_size": 2},
}
# How each example differs from the XOR one.
EXAMPLES: dict[str, dict[str, dict[str, Any]]] = {
    "xor": {},
    "lunar-lander": {
        "DefaultGenome": {"initial_connection": "partial_direct 0.5", "compatibility_weight_coefficient": 1}
        | {"activation_default": "clamped", "activation_options": "clamped"}
        | _growth(0.15, 0.1, 0.15, 0.1)
        | _gene("bias", 0, 1, 0.4, 0.8, 0.02)
        | _gene("response", 1, 0, 0.01, 0.1, 0)
        | _gene("weight", 0, 1, 0.4, 0.8, 0.02),
        "DefaultStagnation": {"species_fitness_func": "mean", "max_stagnation": 15, "species_elitism": 4},
    },
    "bipedal-walker": {
        "DefaultGenome": {"initial_connection": "partial_direct 0.5", "compatibility_weight_coefficient": 0.7}
        | {
            "activation_default": "tanh",
            "activation_options": "tanh relu sigmoid",
            "activation_mutate_rate": 0.1,
        }
        | _growth(0.3, 0.2, 0.3, 0.2)
        | _gene("bias", 0, 1, 0.5, 0.7, 0.05)
        | _gene("response", 1, 0.1, 0.1, 0.2, 0.05),
        "DefaultStagnation": {"max_stagnation": 50, "species_elitism": 3},
        "DefaultReproduction": {"elitism": 3},
    },
}


def population(
    inputs: int, outputs: int, seed: int, example: str = "xor", size: int = 150, **genome: Any
) -> Any:
    parser = configparser.ConfigParser()
    sizes = {
        "NEAT": {"pop_size": size},
        "DefaultGenome": {"num_inputs": inputs, "num_outputs": outputs, **genome},
    }
    for layer in (_XOR, EXAMPLES[example], sizes):
        parser.read_dict(layer)
    with tempfile.TemporaryDirectory() as folder:
        with Path(folder, "config").open("w") as file:
            parser.write(file)
        kinds = neat.DefaultGenome, neat.DefaultReproduction, neat.DefaultSpeciesSet, neat.DefaultStagnation
        return neat.Population(neat.Config(*kinds, str(Path(folder, "config"))), seed=seed)


def generation(peer: Any, score: Any) -> Any:
    """Run one generation, with `score(network)` as the fitness. Returns the best network."""
    best: list[Any] = [-np.inf, None]

    def evaluate(genomes: list[tuple[int, Any]], config: Any) -> None:
        for _, genome in genomes:
            network = neat.nn.FeedForwardNetwork.create(genome, config)
            genome.fitness = score(network)
            if genome.fitness > best[0]:
                best[:] = genome.fitness, network

    peer.run(evaluate, 1)
    return best[1]


def outputs_for(env: gymnasium.Env) -> int:
    space = env.action_space
    return int(space.n) if isinstance(space, gymnasium.spaces.Discrete) else int(np.prod(space.shape or ()))


def episode(env: gymnasium.Env, network: Any, seed: int | None = None) -> tuple[float, int]:
    """The return and the steps of one episode."""
    discrete = isinstance(env.action_space, gymnasium.spaces.Discrete)
    observation, _ = env.reset(seed=seed)
    earned, steps, ended = 0.0, 0, False
    while not ended:
        outputs = network.activate(observation.tolist())
        action = outputs.index(max(outputs)) if discrete else np.clip(outputs, -1, 1)
        observation, reward, terminated, truncated, _ = env.step(action)
        earned, steps, ended = earned + float(reward), steps + 1, terminated or truncated
    return earned, steps
