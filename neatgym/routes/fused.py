"""An environment with a compiled step: network and physics in one compiled loop, threads over genomes."""

import itertools
import math
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numba
import numpy as np

from neatgym.jit import entry_point, kernel, subkernel
from neatgym.neural.acting import Codec, Lanes, act
from neatgym.neural.activation import Wiring, network_at
from neatgym.neural.interface import Interface
from neatgym.routes.jobs import Jobs, Outcome, Start, not_finite

# Typed, so that the loop is compiled and cached once for all environments.
_STEP = numba.types.FunctionType(
    numba.types.Tuple((numba.float64, numba.boolean))(
        numba.float64[::1], numba.float64[::1], numba.float32[::1], numba.float32[::1], numba.int8[::1]
    )
)
# Less work than this isn't worth waking a thread for.
_STEPS_ALONE = 5_000
# Compiled code can't be interrupted, so it returns to Python this often.
_STEPS_A_CALL = 200_000
_CHUNKS_A_THREAD = 12
_NOT_FINITE = -1


class _Batch(NamedTuple):
    """What all threads share."""

    constants: np.ndarray
    start_states: np.ndarray
    start_lanes: Lanes
    start_of: np.ndarray
    max_steps: int
    info_indices: np.ndarray
    numbers: np.ndarray
    """(jobs, 2 + infos): return, steps, and the numbers of the last info."""
    quiet: np.ndarray


class _Bench(NamedTuple):
    """What one thread works in."""

    codec: Codec
    state: np.ndarray
    observation: np.ndarray
    mask: np.ndarray
    decision: np.ndarray
    action: np.ndarray


class FusedRoute:
    name = "fused"

    def __init__(self, env: Any, interface: Interface, threads: int) -> None:
        self._env, self._interface, self._threads = env, interface, threads
        self._pool = ThreadPoolExecutor(threads)
        self._closed = threading.Event()
        self._benches = threading.local()
        self._loop: Callable[..., int] | None = None

    def run(self, jobs: Jobs) -> Outcome:
        states, lanes = self._reset_all(jobs.starts)
        step, constants, _, info = self._env.compiled()
        count, indices = len(jobs.start_of), np.array([*info.values()], np.int64)
        numbers = np.empty((count, 2 + len(info)))
        quiet = np.full((count, self._interface.inputs * jobs.watching), np.inf, np.float32)
        constants = np.require(constants, np.float64, ["C", "W"])
        batch = _Batch(constants, states, lanes, jobs.start_of, jobs.max_steps, indices, numbers, quiet)
        self._spread(step, jobs.wiring, batch)
        columns = dict(zip(info, numbers.T[2:], strict=True)) | {
            "return": numbers[:, 0],
            "steps": numbers[:, 1],
        }
        return Outcome(columns, quiet, jobs.wiring.synapses)

    def _reset_all(self, starts: list[Start]) -> tuple[np.ndarray, Lanes]:
        lanes, states = self._interface.lanes(len(starts)), []
        for index, start in enumerate(starts):
            observation, info = self._env.reset(seed=start.seed, options=start.options)
            self._interface.observer(lanes.observations[index])(observation)
            self._interface.read_mask(info, lanes.masks[index])
            states.append(np.array(self._env.compiled()[2], np.float64))
        return np.array(states), lanes

    def _spread(self, step: Any, wiring: Wiring, batch: _Batch) -> None:
        count = len(batch.start_of)
        loop = self._loop = self._loop or entry_point(
            _play_jobs, _STEP, wiring, batch, self._bench(batch), 0, 0, 0
        )

        def play(first: int, end: int, steps: int = _STEPS_A_CALL) -> int:
            bench = self._bench(batch)
            if (first := loop(step, wiring, batch, bench, first, end, steps)) == _NOT_FINITE:
                raise not_finite(bench.observation)
            return first

        def finish(span: tuple[int, int]) -> None:
            first, end = span
            while first < end and not self._closed.is_set():
                first = play(first, end)

        if self._threads == 1:
            finish((0, count))
        elif (first := play(0, count, _STEPS_ALONE)) < count:
            size = math.ceil((count - first) / (self._threads * _CHUNKS_A_THREAD))
            list(self._pool.map(finish, itertools.pairwise([*range(first, count, size), count])))

    def _bench(self, batch: _Batch) -> _Bench:
        if not hasattr(self._benches, "bench"):
            lanes = batch.start_lanes
            rows = batch.start_states[0], lanes.observations[0], lanes.masks[0], lanes.actions[0]
            buffers = map(_apart, (*rows, lanes.actions[0].astype(np.float32)))
            self._benches.bench = _Bench(self._interface.codec(), *buffers)
        return self._benches.bench

    def close(self) -> None:
        self._closed.set()
        self._pool.shutdown(cancel_futures=True)


def _apart(row: np.ndarray) -> np.ndarray:
    """A buffer like `row` that shares no cache line with another thread's."""
    return np.zeros(len(row) + 256, row.dtype)[128:-128]


@subkernel
def _copy(source: np.ndarray, target: np.ndarray) -> None:
    for index in range(len(source)):
        target[index] = source[index]


@kernel
def _play_jobs(
    step: Any, wiring: Wiring, batch: _Batch, bench: _Bench, first: int, end: int, budget: int
) -> int:
    """Play jobs from `first` until `end` or until the budget of steps is spent. Returns the next job."""
    while first < end and budget > 0:
        network, start, quiet = network_at(wiring, first), batch.start_of[first], batch.quiet[first]
        _copy(batch.start_states[start], bench.state)
        _copy(batch.start_lanes.observations[start], bench.observation)
        _copy(batch.start_lanes.masks[start], bench.mask)
        earned, steps, ended = 0.0, 0, False
        while not ended and steps < batch.max_steps:
            if not act(network, bench.codec, bench.observation, bench.mask, bench.decision, quiet):
                return _NOT_FINITE
            _copy(bench.decision, bench.action)
            reward, ended = step(batch.constants, bench.state, bench.action, bench.observation, bench.mask)
            earned, steps = earned + reward, steps + 1
        numbers = batch.numbers[first]
        numbers[0], numbers[1] = earned, steps
        for column in range(len(batch.info_indices)):
            numbers[2 + column] = bench.state[batch.info_indices[column]]
        first, budget = first + 1, budget - steps
    return first
