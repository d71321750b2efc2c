"""Tiny environments and helpers for the core's tests. Workers import this module too."""

import multiprocessing
import os
import signal

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Discrete

import neatgym
from reference import unpack

CARTPOLE = "neatgym/CartPole-v0"
SMALL = {
    "population": 12,
    "generations": 3,
    "seed": 0,
    "max_steps": 40,
    "episodes": 1,
    "validation_episodes": 2,
    "test_episodes": 2,
    "stop_when_solved": False,
}


def with_constants(strategy, **constants):
    return type(strategy.__name__, (strategy,), {"__module__": __name__, **constants})


def train(task=CARTPOLE, **settings):
    return neatgym.train(task, **SMALL | settings)


def as_options(settings):
    """For the command line."""
    return [f"--set={key}={value}" for key, value in settings.items()]


def outcome(result):
    """All that two runs must share to count as the same."""
    return result.history, unpack(result.policy.genome), result.test_returns, result.steps


def play(policy, env, seed):
    """The loop that a user writes."""
    policy.reset()
    observation, info = env.reset(seed=seed)
    earned, ended = 0.0, False
    while not ended:
        observation, reward, terminated, truncated, info = env.step(policy.act(observation, info))
        earned, ended = earned + reward, terminated or truncated
    return earned


class Toy(gymnasium.Env):
    """Shows random observations for a few steps, and insists on actions from its space."""

    def __init__(self, observation_space=None, action_space=None, steps=3):
        self.observation_space = Box(-1, 1, (2,)) if observation_space is None else observation_space
        self.action_space = Discrete(3) if action_space is None else action_space
        self.steps = steps

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.seed, self.left = seed, self.steps
        return self.observe()

    def observe(self):
        self.observation_space.seed(int(self.np_random.integers(2**31)))
        self.seen = self.observation_space.sample()
        return self.seen, {}

    def reward(self, action):
        numbers = gymnasium.spaces.flatten(self.action_space, action).astype(float)
        return float(np.sin(numbers @ np.arange(1, len(numbers) + 1)))

    def step(self, action):
        assert self.action_space.contains(action), action
        reward, self.left = self.reward(action), self.left - 1
        observation, info = self.observe()
        return observation, reward, self.left == 0, False, info


class Raises(Toy):
    """Like the next, it fails only in a worker."""

    def step(self, action):
        if multiprocessing.parent_process():
            raise ZeroDivisionError("the user's own")
        return super().step(action)


class Dies(Toy):
    def step(self, action):
        if multiprocessing.parent_process():
            os.kill(os.getpid(), signal.SIGKILL)
        return super().step(action)


class Witness:
    """A fitness that keeps the episodes which it was shown."""

    def __init__(self):
        self.shown = []

    def __call__(self, episodes):
        self.shown.append(dict(episodes))
        return episodes["return"].mean(axis=1)
