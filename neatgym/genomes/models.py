"""The kinds of neuron: their parameters, and one step of each.

A parameter is a gene like any weight: a link into the neuron from a negative source. So every weights
strategy evolves it, and a neuron that lacks the link has the usual value.

The steps are plain functions, from which the kernel and the exports are all made. Each takes the activation's
result, the neuron's state, its four constants and the time step, and returns the new state: the signal that
its links carry, the output that it shows, and two numbers of its own. An episode starts with all four at 0.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

RESPONSE = -1
"""The source of a link whose weight, plus 1, multiplies a neuron's aggregated input."""
PARAMETERS = 5
"""The response, and then the model's own, whose sources count down from -2."""
LIMIT = 1e150
"""No neuron's value passes it, so that a weighted sum of them stays finite."""
CURRENT = 16.0
"""A spiking neuron's current for an input of 1, so that weights of about 1 make it fire."""
TIME_CONSTANT = 0.05
"""Seconds, for a gene of 0. A gene multiplies it by e to the power of its weight."""
SPIKING_USUAL, SPIKING_SCALE = np.array([0.02, 0.2, -65.0, 8.0]), np.array([2**-8, 2**-6, 2.0, 1.0])
"""Izhikevich's a, b, c and d for regular spiking, and what a gene of 1 adds."""

Four = tuple[float, float, float, float]


def instant(drive: float, state: Four, constants: Four, step: float) -> Four:
    return drive, drive, 0.0, 0.0


def leaky(drive: float, state: Four, constants: Four, step: float) -> Four:
    value = state[0] + constants[0] * (drive - state[0])
    return value, value, 0.0, 0.0


def leaky_in_two_buffers(drive: float, state: Four, constants: Four, step: float) -> Four:
    """neat-python 2.0 moves on from the value of two steps ago, and shows that of the last step."""
    return state[2] + constants[0] * (drive - state[2]), state[0], state[0], 0.0


def spiking(drive: float, state: Four, constants: Four, step: float) -> Four:
    """Izhikevich's 2003 model, with the potential in two half steps. It shows its count of spikes."""
    a, b, c, d = constants
    start, recovery, current = state[2] + c, state[3] + b * c, CURRENT * drive
    half = start + 0.5 * step * (0.04 * (start * start) + 5.0 * start + 140.0 - recovery + current)
    potential = half + 0.5 * step * (0.04 * (half * half) + 5.0 * half + 140.0 - recovery + current)
    recovery += step * a * (b * potential - recovery)
    if max(abs(start), abs(half)) > LIMIT:
        return 0.0, state[1], 0.0, 0.0
    if potential > 30.0:
        return 1.0, state[1] + 1.0, 0.0, recovery + d - b * c
    return 0.0, state[1], potential - c, recovery - b * c


def saturated(value: float) -> float:
    """Within ±LIMIT, and 0 in place of NaN."""
    if abs(value) <= LIMIT:
        return value
    return LIMIT if value > 0.0 else -LIMIT if value < 0.0 else 0.0


def _steps_a_time_constant(genes: np.ndarray, step: float) -> np.ndarray:
    return step / TIME_CONSTANT * np.exp(-genes.clip(-300, 300))


def _exact_leak(genes: np.ndarray, step: float) -> np.ndarray:
    """Unlike Euler's rule it never overshoots, however short the time constant."""
    return -np.expm1(-_steps_a_time_constant(genes, step))


class Model(NamedTuple):
    step: Callable[[float, Four, Four, float], Four]
    synchronous: bool = False
    """Whether every link between neurons is delayed, and not only those that close a loop."""
    parameters: int = 0
    constants: Callable[[np.ndarray, float], np.ndarray] = lambda genes, step: genes
    """From the parameters' genes, shaped (neurons, 4), and the time step."""
    time_step: float = 0.02
    substeps: int = 1

    @property
    def spikes(self) -> bool:
        """Then its input is a current, which passes through no activation."""
        return self.step is spiking


STATIC = "static"
MODELS = {
    STATIC: Model(instant),
    "delayed": Model(instant, True),
    "ctrnn": Model(leaky, False, 1, _exact_leak),
    "neat-python-ctrnn": Model(leaky_in_two_buffers, True, 1, _steps_a_time_constant),
    "izhikevich": Model(spiking, True, 4, lambda genes, step: SPIKING_USUAL + SPIKING_SCALE * genes, 0.5, 80),
}
