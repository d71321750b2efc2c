"""The pole-balancing tasks."""

import dataclasses
import itertools
import math

import numpy as np

import neatgym

_THOUSAND_SECONDS = 50_000
_HALF_HOUR = 100_000
# So that the results compare with the published ones.
_NEVER_GIVEN_NODES = {"restart_hidden": 0}


def _balances_from_fresh_starts(trial: neatgym.Trial) -> bool:
    """At least 98 of 100 fresh starts last 1,000 s."""
    if (trial.episodes["steps"] < _THOUSAND_SECONDS).mean() > 0.05:
        return False
    falls = 0
    for episodes in (10, 30, 60):
        falls += int((trial.play(episodes)["steps"] < _THOUSAND_SECONDS).sum())
        if falls > 2:
            return False
    return True


def _lasts_half_an_hour(trial: neatgym.Trial) -> bool:
    return bool((trial.episodes["steps"] >= _HALF_HOUR).all())


def _generalises(trial: neatgym.Trial) -> bool:
    """Gruau's test: 100,000 steps from the usual start, then 1,000 from at least 200 of 625 others."""
    if trial.play(max_steps=_HALF_HOUR)["steps"][0] < _HALF_HOUR:
        return False
    reaches = np.array([2.16, 1.35, math.radians(3.6), math.radians(8.6)])
    grid = itertools.product((0.05, 0.25, 0.5, 0.75, 0.95), repeat=4)
    starts = [{"state": [*(2 * np.array(fractions) - 1) * reaches, 0, 0]} for fractions in grid]
    return bool((trial.play(starts, max_steps=1000)["steps"] >= 1000).sum() >= 200)


CARTPOLE = neatgym.Task(
    env="neatgym/CartPole-v0",
    description="Balance a pole for 1,000 s without seeing where the cart is.",
    # Left and right are alike, so a bias could only make the cart drift. And in SI units the controllers
    # that don't drift have weights of about one size.
    defaults={
        "structure": {"bias": False, **_NEVER_GIVEN_NODES},
        "input_scale": [1, 1, 1],
        "population": 24,
        "validation_episodes": 4,
        "weights": {"name": "neat", "focus": 1},
    },
    solved=_balances_from_fresh_starts,
)

CARTPOLE_PAPER = neatgym.Task(
    env="neatgym/CartPole-v0",
    description="Cart-pole by genetic programming, as published: one formula weights a fixed 3-6-1 network.",
    defaults={
        "population": 100,
        "generations": 25,
        "stop_when_solved": False,
        "weights": {"name": "gp", "aligned": 0.7},
        "selection": {"name": "tournament", "crossover": 1.0},
        "fitness": {"name": "reward", "scale": 0.02},
        "structure": {"hidden": [6], "bias": False, "fixed": True, "activations": ["tanh"]},
        "input_scale": [1, 1, 1],
    },
    solved=lambda trial: bool((trial.episodes["steps"] >= _THOUSAND_SECONDS).any()),
)

DOUBLE_POLE = neatgym.Task(
    env="neatgym/DoublePole-v0",
    description="Balance two poles for 100,000 steps.",
    defaults={
        "deterministic": True,
        "structure": _NEVER_GIVEN_NODES,
        "input_scale": [4.8, 2, 0.52, 2, 0.52, 2],
    },
    solved=_lasts_half_an_hour,
)

DOUBLE_POLE_NO_VELOCITY = neatgym.Task(
    env="neatgym/DoublePole-v0",
    description="Balance two poles from their positions alone, and then from other starts.",
    defaults={
        "deterministic": True,
        "recurrent": True,
        "structure": _NEVER_GIVEN_NODES,
        "generations": 5000,
        "max_steps": 1000,
        "env": {"velocities": False},
        "fitness": "gruau",
        "input_scale": [4.8, 0.52, 0.52],
    },
    solved=_generalises,
)

DOUBLE_POLE_CTRNN = dataclasses.replace(
    DOUBLE_POLE_NO_VELOCITY,
    description="The double pole without velocities, with continuous-time neurons.",
    defaults={**DOUBLE_POLE_NO_VELOCITY.defaults, "structure": {**_NEVER_GIVEN_NODES, "neuron": "ctrnn"}},
)
