"""Choosing each input's offset and scale, so that no network has to evolve around an env's units."""

import gymnasium
import numpy as np

from neatgym import seeds
from neatgym.errors import NeatgymError
from neatgym.neural.acting import decode_rows
from neatgym.neural.interface import Interface
from neatgym.routes.arena import Arena
from neatgym.settings import Settings
from neatgym.tasks import Task

_SAMPLE_STEPS = 1000
_MOST_SAMPLED_NUMBERS = 10_000_000


def interface_for(arena: Arena, settings: Settings, task: Task) -> Interface:
    interface = Interface(arena.observation_space, arena.action_space, settings.per_row)
    suggested = task.defaults.get("input_scale")
    if suggested and settings.input_scale == suggested and len(suggested) != interface.inputs:
        # The user's env keywords have changed the observation for which the task's scale was meant.
        settings.input_scale = None
    if settings.nearness is not None:
        low, high = interface.bounds()
        interface.nearness[(low == 0) & (high > 1)] = settings.nearness
        if not interface.nearness.any():
            raise NeatgymError("nearness needs distances: no input has bounds from 0 to more than 1")
    offset, scale = interface.offset, interface.scale
    if settings.input_scale is None and arena.env is not None:
        offset, scale = measure(arena.env, interface, settings.seed)
    interface.rescale(settings.input_offset or offset, settings.input_scale or scale)
    # Written into the settings, so that a resumed run scales as this one does.
    settings.input_offset, settings.input_scale = interface.offset.tolist(), interface.scale.tolist()
    return interface


def measure(env: gymnasium.Env, interface: Interface, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Offset and scale from the bounds and from a little random play, since bounds are often loose."""
    low, high = interface.bounds()
    natural = (np.isin(low, (-1, 0)) & (high == 1)) | (interface.nearness > 0)
    # Nearness is mostly small, so it gets twice the range.
    natural_scale = np.where(interface.nearness > 0, 0.5, 1.0)
    if natural.all():
        return np.zeros(len(low)), natural_scale
    seen = _random_play(env, interface, seed)
    # Zero stays zero where values swing about it: a symmetric task then needs no bias.
    swings = (low < 0) & (high > 0) & (np.abs(seen.mean(axis=0)) <= 3 * seen.std(axis=0))
    offset = np.where(natural | swings, 0.0, seen.mean(axis=0))
    bound, reach = np.maximum(high - offset, offset - low), np.abs(seen - offset).max(axis=0)
    # A rare spike, such as a crash, must not make the usual values tiny. A rare signal keeps its size.
    spread = 2 * np.sqrt(((seen - offset) ** 2).mean(axis=0))
    reach = np.where((seen != offset).mean(axis=0) > 0.5, np.minimum(reach, spread), reach)
    unmoved = np.where((bound > 0) & (bound < 1e6), bound, np.maximum(1.0, np.abs(offset)))
    return offset, np.where(natural, natural_scale, np.where(reach > 0, reach, unmoved))


def _random_play(env: gymnasium.Env, interface: Interface, seed: int) -> np.ndarray:
    rng = seeds.generator(seed, seeds.SCALING)
    steps = max(2, min(_SAMPLE_STEPS, _MOST_SAMPLED_NUMBERS // (interface.rows * interface.inputs)))
    lanes, ended, seen = interface.lanes(1), True, []
    observe, action = interface.observer(lanes.observations[0]), interface.reader(lanes.actions[0])
    for _ in range(steps):
        if ended:
            observation, info = env.reset(seed=seeds.for_episodes(rng, seeds.SCALING, 1)[0])
        observe(observation)
        interface.read_mask(info, lanes.masks[0])
        rows = lanes.observations.reshape(interface.rows, -1)
        seen.append(rows[lanes.masks[0] != 0] if interface.per_row else rows.copy())
        outputs = rng.uniform(-1, 1, interface.rows * interface.outputs)
        decode_rows(interface.heads, outputs[None], lanes.masks[0], lanes.actions)
        observation, _, terminated, truncated, info = env.step(action())
        ended = terminated or truncated
    return np.nan_to_num(np.concatenate(seen).astype(np.float64), posinf=0, neginf=0)
