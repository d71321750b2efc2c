"""XOR, the smallest problem that needs a hidden node."""

import dataclasses

import numpy as np
from gymnasium.spaces import Box

import neatgym

_ROWS = np.array([[0, 0], [0, 1], [1, 0], [1, 1]])
_TARGETS = np.array([0, 1, 1, 0])


def _judge(outputs: np.ndarray) -> dict[str, np.ndarray]:
    errors = np.abs(outputs[:, :, 0] - _TARGETS)
    correct = (errors < 0.5).sum(axis=1)
    # The extra point puts any network that gets all four right ahead of any that doesn't.
    return {
        "return": 4 - (errors**2).sum(axis=1) + (correct == 4),
        "correct": correct,
        "error": errors.sum(axis=1),
    }


XOR = neatgym.Task(
    table=neatgym.Table(_ROWS, Box(0, 1, (1,)), _judge),
    description="Get all four outputs of XOR on the right side of 0.5.",
    # Every hidden node is evolved, so that the results compare with the published ones.
    defaults={"deterministic": True, "structure": {"restart_hidden": 0}},
    solved=lambda trial: bool((trial.episodes["correct"] == 4).all()),
)

XOR_SPIKING = dataclasses.replace(
    XOR,
    description="XOR with Izhikevich neurons: in 40 ms, three spikes or more mean 1, and one or none mean 0.",
    defaults={"deterministic": True, "structure": {"restart_hidden": 0, "neuron": "izhikevich"}},
)
