"""One episode, played from reset to keep all that the network is shown."""

import gymnasium
import numpy as np

from neatgym.neural.acting import IDLE, decider
from neatgym.neural.interface import Interface
from neatgym.routes.environments import peel
from neatgym.routes.jobs import Jobs, Trace, not_finite


def trace_plainly(env: gymnasium.Env, interface: Interface, jobs: Jobs, job: int) -> Trace:
    env, lanes = peel(env)[0], interface.lanes(1)
    decide = decider(jobs.wiring, interface.codec(), lanes)
    lanes.networks[0], start = job, jobs.starts[jobs.start_of[job]]
    observe, observations, masks = interface.observer(lanes.observations[0]), [], []
    action = interface.reader(lanes.actions[0])
    observation, info = env.reset(seed=start.seed, options=start.options)
    for _ in range(jobs.max_steps):
        observe(observation)
        interface.read_mask(info, lanes.masks[0])
        observations.append(lanes.observations.copy())
        masks.append(lanes.masks.copy())
        if decide() != IDLE:
            raise not_finite(lanes.observations[0])
        observation, _, terminated, truncated, info = env.step(action())
        if terminated or truncated:
            break
    return Trace(np.concatenate(observations), np.concatenate(masks))
