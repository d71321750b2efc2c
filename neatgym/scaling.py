"""Choosing each input's offset and scale, so that no network has to evolve around an env's units."""

import gymnasium
import numpy as np
from gymnasium.spaces import Box, flatten_space

from neatgym import seeds
from neatgym.acting import decode_rows
from neatgym.interface import Interface

_SAMPLE_STEPS = 1000
_MOST_SAMPLED_NUMBERS = 10_000_000


def measure(env: gymnasium.Env, interface: Interface, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Offset and scale from the bounds and from a little random play, since bounds are often loose."""
    flat = flatten_space(interface.observation_space)
    assert isinstance(flat, Box)
    low = flat.low.reshape(interface.rows, -1).min(axis=0).astype(np.float64)
    high = flat.high.reshape(interface.rows, -1).max(axis=0).astype(np.float64)
    natural = np.isin(low, (-1, 0)) & (high == 1)
    if natural.all():
        return np.zeros(len(low)), np.ones(len(low))
    seen = _random_play(env, interface, seed)
    # Zero stays zero where values swing about it: a symmetric task then needs no bias.
    swings = (low < 0) & (high > 0) & (np.abs(seen.mean(axis=0)) <= 2 * seen.std(axis=0))
    offset = np.where(natural | swings, 0.0, seen.mean(axis=0))
    bound, reach = np.maximum(high - offset, offset - low), np.abs(seen - offset).max(axis=0)
    unmoved = np.where((bound > 0) & (bound < 1e6), bound, np.maximum(1.0, np.abs(offset)))
    return offset, np.where(natural, 1.0, np.where(reach > 0, reach, unmoved))


def _random_play(env: gymnasium.Env, interface: Interface, seed: int) -> np.ndarray:
    rng = seeds.generator(seed, seeds.SCALING)
    steps = max(2, min(_SAMPLE_STEPS, _MOST_SAMPLED_NUMBERS // (interface.rows * interface.inputs)))
    lanes, ended, seen = interface.lanes(1), True, []
    observe = interface.observer(lanes.observations[0])
    for _ in range(steps):
        if ended:
            observation, info = env.reset(seed=seeds.for_episodes(rng, seeds.SCALING, 1)[0])
        observe(observation)
        interface.read_mask(info, lanes.masks[0])
        rows = lanes.observations.reshape(interface.rows, -1)
        seen.append(rows[lanes.masks[0] != 0] if interface.per_row else rows.copy())
        outputs = rng.uniform(-1, 1, interface.rows * interface.outputs)
        decode_rows(interface.heads, outputs[None], lanes.masks[0], lanes.actions)
        observation, _, terminated, truncated, info = env.step(interface.actions(lanes.actions)[0])
        ended = terminated or truncated
    return np.nan_to_num(np.concatenate(seen).astype(np.float64), posinf=0, neginf=0)
