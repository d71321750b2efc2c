"""Choosing each input's offset and scale, so that no network has to evolve around an env's units."""

import contextlib
import itertools
import operator

import numpy as np

from neatgym.core import clock, seeds
from neatgym.core.errors import NeatgymError
from neatgym.core.settings import Settings
from neatgym.evaluation.tasks import Task
from neatgym.genomes.founding import found
from neatgym.genomes.layout import Layout
from neatgym.networks.batch import Networks
from neatgym.networks.interface import Interface
from neatgym.rollouts.backends import Wishes
from neatgym.rollouts.episodes import RandomActor
from neatgym.rollouts.jobs import Start
from neatgym.rollouts.recorders import Recorder
from neatgym.rollouts.runner import OutOfTime, Runner

_SAMPLE_STEPS = 1000
_SAMPLE_NETWORKS = 10
_MOST_SAMPLED_NUMBERS = 10_000_000


def scale_inputs(interface: Interface, runner: Runner, settings: Settings, task: Task) -> bool:
    """Set the interface's scaling, and write it into the settings for a resumed run.

    Returns False if the runner's deadline cut the measuring short.
    """
    suggested = task.defaults.get("input_scale")
    if suggested and settings.input_scale == suggested and len(suggested) != interface.inputs:
        # The user's env keywords have changed the observation for which the task's scale was meant.
        settings.input_scale = None
    if settings.nearness is not None:
        low, high = interface.bounds()
        interface.nearness[(low == 0) & (high > 1)] = settings.nearness
        if not interface.nearness.any():
            raise NeatgymError("nearness needs distances: no input has bounds from 0 to more than 1")
    offset, scale, whole = interface.offset, interface.scale, True
    if settings.input_scale is None:
        if task.table is not None:
            offset, scale = scaling_of(task.table.rows)
        elif task.function is not None:
            offset, scale = scaling_of(_shown_to_random_networks(runner, interface, settings), sampled=True)
        else:
            offset, scale = _measure(runner, interface, settings.seed)
        whole = clock.now() < runner.deadline
    interface.rescale(settings.input_offset or offset, settings.input_scale or scale)
    settings.input_offset, settings.input_scale = interface.offset.tolist(), interface.scale.tolist()
    return whole


def scaling_of(rows: np.ndarray, sampled: bool = False) -> np.ndarray:
    """Rows of offsets and scales. Inputs that already fill about -1 or 0 to 1 stay as they are.

    `sampled` rows come from unskilled play, which may never see an input move as far as it will.
    """
    mean, spread, reach = rows.mean(axis=0), rows.std(axis=0), np.abs(rows).max(axis=0)
    natural = (reach <= 1) & ((spread >= 0.25) | (reach == 0) | (sampled & (reach >= 0.25)))
    # Zero stays zero where values swing about it: a symmetric task then needs no bias.
    offset = np.where(sampled & (np.abs(mean) <= spread), 0, mean)
    scale = np.maximum(2 * spread, 0.25 * np.abs(mean) * sampled)
    scale = np.where(scale > 1e-6 * reach, scale, np.maximum(reach, 1e-30))
    return np.where(natural, [[0.0], [1.0]], [offset, scale])


def _shown_to_random_networks(runner: Runner, interface: Interface, settings: Settings) -> np.ndarray:
    """The rows that a score function passes. Each network plays another game."""
    rng, seen = seeds.generator(settings.seed, seeds.SCALING), [np.empty((0, interface.inputs))]
    layout = Layout.for_run(interface.input_shape, interface.outputs, settings.structure)
    recorder = Recorder(operator.attrgetter("observations"), collect=seen.extend)
    runner.connect(interface, Wishes(1))
    with contextlib.suppress(OutOfTime):
        for seed in seeds.for_episodes(rng, seeds.SCALING, _SAMPLE_NETWORKS):
            genome = found(layout, settings.structure, 1, rng)
            genome.links["weight"] = rng.standard_normal(len(genome.links))
            runner.play(Networks(genome, layout), [Start(seed)], recorders={"rows": recorder})
            if sum(map(np.size, seen)) > _MOST_SAMPLED_NUMBERS:
                break
    runner.steps, rows = 0, np.concatenate(seen)
    return rows if len(rows) else np.zeros((1, interface.inputs))


def _measure(runner: Runner, interface: Interface, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Offset and scale from the bounds and from a little random play, since bounds are often loose."""
    low, high = interface.bounds()
    natural = (np.isin(low, (-1, 0)) & (high == 1)) | (interface.nearness > 0)
    # Nearness is mostly small, so it gets twice the range.
    natural_scale = np.where(interface.nearness > 0, 0.5, 1.0)
    if natural.all():
        return np.zeros(len(low)), natural_scale
    seen = _random_play(runner, interface, seed)
    # Zero stays zero where values swing about it: a symmetric task then needs no bias.
    swings = (low < 0) & (high > 0) & (np.abs(seen.mean(axis=0)) <= 3 * seen.std(axis=0))
    offset = np.where(natural | swings, 0.0, seen.mean(axis=0))
    bound, reach = np.maximum(high - offset, offset - low), np.abs(seen - offset).max(axis=0)
    # A rare spike, such as a crash, must not make the usual values tiny. A rare signal keeps its size.
    spread = 2 * np.sqrt(((seen - offset) ** 2).mean(axis=0))
    reach = np.where((seen != offset).mean(axis=0) > 0.5, np.minimum(reach, spread), reach)
    unmoved = np.where((bound > 0) & (bound < 1e6), bound, np.maximum(1.0, np.abs(offset)))
    return offset, np.where(natural, natural_scale, np.where(reach > 0, reach, unmoved))


def _random_play(runner: Runner, interface: Interface, seed: int) -> np.ndarray:
    assert runner.instances is not None
    rng = seeds.generator(seed, seeds.SCALING)
    count = max(2, min(_SAMPLE_STEPS, _MOST_SAMPLED_NUMBERS // (interface.rows * interface.inputs)))
    actor, seen = RandomActor(interface, rng), list[np.ndarray]()
    rows = actor.buffers.observation.reshape(interface.rows, -1)
    while len(seen) < count:
        start = Start(seeds.for_episodes(rng, seeds.SCALING, 1)[0])
        with runner.instances.for_episode(fresh=False).episode(actor.act, start, None) as steps:
            for _ in itertools.islice(steps, count - len(seen)):
                seen.append(rows[actor.buffers.mask != 0] if interface.per_row else rows.copy())
                if len(seen) > 1 and clock.now() >= runner.deadline:
                    count = 0
                    break
    return np.nan_to_num(np.concatenate(seen).astype(np.float64), posinf=0, neginf=0)
