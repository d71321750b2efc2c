"""NEAT as Stanley and Miikkulainen published it in 2002: the preset, and its mutation and XOR fitness."""

import math

import numpy as np

import neatgym


class Mutation2002(neatgym.NeatMutation):
    """The NEAT paper's structural mutation: as `neat`, from a start with no hidden node and no loop."""

    def start(self, topology: neatgym.Topology) -> neatgym.Topology:
        return topology._replace(restart_hidden=0, loops=False)


def xor_fitness(episodes: neatgym.Episodes) -> np.ndarray:
    """The NEAT paper's fitness for `xor`: (4 − the summed error)², plus 16 if all four are right."""
    # A network that gets all four right ends the run, so it has to be the one that is tested.
    return np.where(episodes["correct"] == 4, 16, 0).mean(axis=1) + (4 - episodes["error"].mean(axis=1)) ** 2


_PAPERS_START = {"env": {"start_angle": math.radians(1)}}

NEAT_2002 = neatgym.Preset(
    description="NEAT with the operators and parameters of the 2002 paper, and none of ours.",
    settings={
        "population": 150,
        "racing": False,
        "search": "genetic",
        "selection": "species-2002",
        "weights": "neat-2002",
        "mutations": ["neat-2002"],
        "structure": {
            "activations": ["sigmoid-2002"],
            "bias": True,
            "add_node": 0.03,
            "add_link": 0.05,
            "new_weight": 2.5,
            "remove_link": 0.0,
            "remove_node": 0.0,
            "toggle_link": 0.0,
        },
    },
    tasks={
        "xor": {"fitness": "xor-2002"},
        "double-pole": _PAPERS_START,
        "double-pole-no-velocity": {
            "population": 1000,
            "selection": {"weight": 3.0, "threshold": 4.0},
            "structure": {"add_link": 0.3},
        },
    },
)
