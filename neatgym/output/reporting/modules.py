"""When each of a champion's modules acts, over the start of an episode."""

import copy
import itertools
import time

import numpy as np

from neatgym.networks.policy import Policy
from neatgym.output.showing.charts import timeline
from neatgym.output.showing.staging import steps_of
from neatgym.rollouts.runner import Runner

_MOST_STEPS = 1000
_MOST_SECONDS = 0.8


def module_chart(policy: Policy, runner: Runner, seed: int) -> str:
    policy, modules, rewards = copy.copy(policy), [], []
    steps = steps_of(policy, runner, seed)
    next(steps)
    deadline = None
    for reward, _ in itertools.islice(steps, _MOST_STEPS):
        modules.append(policy.module)
        rewards.append(reward)
        # The first step pays for compilation.
        deadline = deadline or time.monotonic() + _MOST_SECONDS
        if time.monotonic() > deadline:
            break
    rows = {}
    for module in range(policy.module_count):
        acts = np.equal(modules, module)
        rows[f"module {module}: {acts.mean():.0%} of the steps, return {np.dot(acts, rewards):,.6g}"] = acts
    return timeline(rows, "step")
