"""Environments that break the promises that ordinary ones are assumed to keep.

Workers import this module too.
"""

import itertools
import os
from pathlib import Path
from typing import ClassVar

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Discrete


class Guess(gymnasium.Env):
    """Pays 1 at each of five steps for naming the sign of what it shows."""

    observation_space, action_space = Box(-1, 1, (1,)), Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.left = 5
        return self.show(), {}

    def draw(self):
        return self.np_random.uniform(-1, 1)

    def show(self):
        self.number = self.draw()
        return np.float32([self.number])

    def pay(self, action):
        return float(action == (self.number > 0))

    def step(self, action):
        reward, self.left = self.pay(action), self.left - 1
        return self.show(), reward, self.left == 0, False, {}


class Softening(Guess):
    """Pays nothing at first, and everything once it has played more than any check beforehand does."""

    played = 0

    def pay(self, action):
        self.played += 1
        return float(self.played > 400)


class Drifting(Guess):
    """What it shows depends on all that the instance has played."""

    played = 0

    def draw(self):
        self.played += 1
        return np.sin(super().draw() + self.played)


class SharedSimulator(Guess):
    """The number that decides the pay belongs to the class, and closing any instance ends the simulator."""

    simulator: ClassVar = {}

    def __init__(self):
        self.simulator["running"] = True

    def show(self):
        assert self.simulator["running"]
        self.simulator["number"] = self.draw()
        return np.float32([self.simulator["number"]])

    def pay(self, action):
        return float(action == (self.simulator["number"] > 0))

    def snapshot(self):
        return self.left, self.simulator["number"], self.np_random.bit_generator.state

    def restore(self, snapshot):
        self.left, self.simulator["number"], self.np_random.bit_generator.state = snapshot

    def close(self):
        self.simulator["running"] = False


class GlobalChance(Guess):
    def reset(self, *, seed=None, options=None):
        np.random.seed(seed)  # noqa: NPY002
        return super().reset(seed=seed)

    def draw(self):
        return np.random.uniform(-1, 1)  # noqa: NPY002


class Traced(Guess):
    """Leaves a file for as long as it is open."""

    numbers = itertools.count()

    def __init__(self, folder, fails=False):
        self.file, self.fails = Path(folder, f"{os.getpid()}-{next(self.numbers)}.open"), fails
        self.file.touch()

    def pay(self, action):
        if self.fails and self.fails != os.getpid():
            raise ZeroDivisionError
        return super().pay(action)

    def close(self):
        self.file.rename(self.file.with_suffix(".closed"))
