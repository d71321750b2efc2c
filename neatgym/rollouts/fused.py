"""An environment with a compiled step: network and physics in one compiled loop, threads over genomes."""

import functools
import itertools
import math
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numba
import numpy as np

from neatgym.core import clock
from neatgym.core.jit import entry_point, kernel, subkernel
from neatgym.networks.acting import Buffers, Codec, act
from neatgym.networks.activation import Phenotypes, network_at
from neatgym.networks.actor import bad_observation
from neatgym.networks.interface import Interface
from neatgym.rollouts import episodes
from neatgym.rollouts.instances import Instances
from neatgym.rollouts.jobs import CUT, Jobs, Outcome
from neatgym.rollouts.recorders import Recording, Steps

# Typed, so that the loop is compiled and cached once for all environments.
_STEP = numba.types.FunctionType(
    numba.types.Tuple((numba.float64, numba.boolean))(
        numba.float64[::1], numba.float64[::1], numba.float32[::1], numba.float32[::1], numba.int8[::1]
    )
)
# Less work than this isn't worth waking a thread for.
_STEPS_ALONE = 5_000
# Compiled code can't be interrupted, so it returns to Python about this often.
_SECONDS_A_CALL = 0.02
_NUMBERS_A_TAPE = 250_000
_CHUNKS_A_THREAD = 12
_NOT_FINITE = -1


class _Batch(NamedTuple):
    """What all threads share."""

    constants: np.ndarray
    start_states: np.ndarray
    start_observations: np.ndarray
    start_masks: np.ndarray
    start_of: np.ndarray
    max_steps: int
    patience: int
    """Of the cutoff, or 0."""
    codec: Codec
    """For its scaling."""
    info_indices: np.ndarray
    numbers: np.ndarray
    """(jobs, 3 + infos): return, steps, whether the env ended it, and the numbers of the last info."""


class _Workspace(NamedTuple):
    """One thread's own."""

    codec: Codec
    state: np.ndarray
    buffers: Buffers
    action: np.ndarray
    progress: np.ndarray
    """Of an unfinished episode: its return, its steps, its peak return and the step of that peak."""


class FusedBackend:
    route = "fused"

    def __init__(self, instances: Instances, interface: Interface, threads: int) -> None:
        self._instances, self._interface, self._threads = instances, interface, threads
        self._pool = ThreadPoolExecutor(threads)
        self._closed = threading.Event()
        self._workspaces = threading.local()
        self._loop: Callable[..., int] | None = None
        self._steps_a_call, self._numbers = 1000, np.full((1, 2), np.nan)
        self._no_tape = Steps.room(0, interface.buffers())

    def run(self, jobs: Jobs) -> Outcome:
        resets = self._reset_all(jobs)
        instance: Any = self._instances.current
        step, constants, _, info = instance.bare.compiled()
        count, indices = len(jobs.start_of), np.array([*info.values()], np.int64)
        numbers, constants = (
            np.full((count, 3 + len(info)), np.nan),
            np.require(constants, np.float64, ["C", "W"]),
        )
        limit, (most, patience) = jobs.max_steps or instance.limit, jobs.cutoff or (None, None)
        rules = min(limit, most or limit), patience or 0, self._interface.codec(jobs.scaling)
        batch = _Batch(constants, *resets, jobs.start_of, *rules, indices, numbers)
        self._numbers = numbers
        recording = Recording(jobs.recorders, jobs.phenotypes)
        self._spread(_typed(step), jobs, batch, recording)
        if jobs.recorders and not recording.needs_steps:
            for job in range(count):
                recording.add(job, self._no_tape)
        columns = dict(zip(info, numbers.T[3:], strict=True))
        if jobs.cutoff:
            columns[CUT] = (1 - numbers[:, 2]) * (numbers[:, 1] < limit)
        return Outcome(columns | {"return": numbers[:, 0], "steps": numbers[:, 1]}, recording.records)

    @property
    def progress(self) -> float:
        return float(np.isfinite(self._numbers[:, 1]).mean())

    def _reset_all(self, jobs: Jobs) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The state, the observation and the mask of each start."""
        buffers, states = self._interface.buffers(), []
        observe, firsts = self._interface.observer(buffers.observation), Steps.room(len(jobs.starts), buffers)
        for index, start in enumerate(jobs.starts):
            env: Any = self._instances.for_episode(jobs.fresh).bare
            observation, info = episodes.reset(env, start)
            observe(observation)
            firsts.observations[index] = buffers.observation
            self._interface.read_mask(info, firsts.masks[index])
            states.append(np.array(env.compiled()[2], np.float64))
        return np.array(states), firsts.observations, firsts.masks

    def _spread(self, step: Any, jobs: Jobs, batch: _Batch, recording: Recording) -> None:
        count, arguments = len(batch.start_of), (jobs.phenotypes, batch)
        loop = self._loop = self._loop or entry_point(
            _play_jobs, _STEP, *arguments, self._workspace(batch), self._no_tape, 0, 0, 0
        )

        def play(first: int, end: int, steps: int, tape: Steps = self._no_tape) -> int:
            workspace = self._workspace(batch)
            if (first := loop(step, *arguments, workspace, tape, first, end, steps)) == _NOT_FINITE:
                raise bad_observation(workspace.buffers.observation)
            return first

        def in_time() -> bool:
            return not self._closed.is_set() and clock.now() < jobs.deadline

        def finish(span: tuple[int, int], steps: float = math.inf) -> int:
            """Whole episodes, until so many steps are played. Returns the next job."""
            (first, end), progress = span, self._workspace(batch).progress
            progress[:] = 0
            while first < end and (steps > 0 or progress[1]) and in_time():
                began, allowed = clock.now(), int(min(self._steps_a_call, steps if steps > 0 else math.inf))
                first = play(first, end if steps > 0 else first + 1, allowed)
                if first < end and steps > allowed and clock.now() - began < _SECONDS_A_CALL:
                    self._steps_a_call = 2 * allowed
                steps -= allowed
            return first

        def record(span: tuple[int, int]) -> None:
            _, _, buffers, _, progress = self._workspace(batch)
            tape = Steps.room(1 + _NUMBERS_A_TAPE // len(buffers.observation), buffers)
            for job in range(*span):
                parts, done, progress[:] = [], 0, 0
                while np.isnan(batch.numbers[job, 1]):
                    if not in_time():
                        return
                    ended = play(job, job + 1, len(tape.rewards), tape) > job
                    played = int(batch.numbers[job, 1] if ended else progress[1]) - done
                    parts.append(Steps(*(column[:played].copy() for column in tape)))
                    done += played
                recording.add(job, Steps.join(parts))

        work = record if recording.needs_steps else finish
        if self._threads == 1:
            work((0, count))
        elif (first := 0 if recording.needs_steps else finish((0, count), _STEPS_ALONE)) < count:
            size = math.ceil((count - first) / (self._threads * _CHUNKS_A_THREAD))
            list(self._pool.map(work, itertools.pairwise([*range(first, count, size), count])))

    def _workspace(self, batch: _Batch) -> _Workspace:
        if not hasattr(self._workspaces, "own"):
            buffers = self._interface.buffers()
            rows = batch.start_states[0], buffers.action.astype(np.float32), np.zeros(4)
            state, action, progress = map(_apart, rows)
            self._workspaces.own = _Workspace(
                self._interface.codec(np.ones((2, self._interface.inputs))),
                state,
                Buffers(*map(_apart, buffers)),
                action,
                progress,
            )
        own = self._workspaces.own
        own.codec.offset[:], own.codec.scale[:] = batch.codec.offset, batch.codec.scale
        return own

    def close(self) -> None:
        self._closed.set()
        self._pool.shutdown(cancel_futures=True)


@functools.lru_cache(maxsize=64)
def _typed(step: Any) -> Any:
    """`step`, or if it returns other types, such as a whole reward, a function that converts them."""
    wanted, context = _STEP.signature, _play_jobs.typingctx
    if context.resolve_function_type(numba.typeof(step), wanted.args, {}).return_type == wanted.return_type:
        return step

    @numba.njit(nogil=True)
    def converted(constants: Any, state: Any, action: Any, observation: Any, mask: Any) -> tuple[float, bool]:
        reward, ended = step(constants, state, action, observation, mask)
        return np.float64(reward), bool(ended)

    return converted


def _apart(row: np.ndarray) -> np.ndarray:
    """A buffer like `row` that shares no cache line with another thread's."""
    return np.zeros(len(row) + 256, row.dtype)[128:-128]


@subkernel
def _copy(source: np.ndarray, target: np.ndarray) -> None:
    for index in range(len(source)):
        target[index] = source[index]


@kernel
def _play_jobs(
    step: Any,
    phenotypes: Phenotypes,
    batch: _Batch,
    own: _Workspace,
    tape: Steps,
    first: int,
    end: int,
    budget: int,
) -> int:
    """Play jobs from `first` until `end`, or until the budget of steps is spent. Returns the next job.

    A tape that has any room gets each step of one job, and must have room for the budget.
    """
    (observation, mask, decision), taping = own.buffers, len(tape.rewards) > 0
    while first < end and budget > 0:
        network, start = network_at(phenotypes, first), batch.start_of[first]
        earned, before, peak, peak_at = (
            own.progress[0],
            int(own.progress[1]),
            own.progress[2],
            int(own.progress[3]),
        )
        if before == 0:
            earned, peak = 0.0, -math.inf
            _copy(batch.start_states[start], own.state)
            _copy(batch.start_observations[start], observation)
            _copy(batch.start_masks[start], mask)
        steps, most, ended = 0, min(batch.max_steps - before, budget), False
        last = batch.max_steps
        while not ended and steps < most:
            if not act(network, own.codec, observation, mask, decision):
                return _NOT_FINITE
            if taping:
                _copy(observation, tape.observations[steps])
                _copy(mask, tape.masks[steps])
            _copy(decision, own.action)
            reward, ended = step(batch.constants, own.state, own.action, observation, mask)
            if taping:
                tape.rewards[steps] = reward
            earned, steps = earned + reward, steps + 1
            if batch.patience:
                if earned > peak:
                    peak, peak_at = earned, before + steps
                if before + steps - peak_at == batch.patience:
                    last = before + steps
                    break
        if not ended and before + steps < last:
            own.progress[0], own.progress[1], own.progress[2], own.progress[3] = (
                earned,
                before + steps,
                peak,
                peak_at,
            )
            return first
        numbers = batch.numbers[first]
        numbers[0], numbers[1], numbers[2], own.progress[1] = earned, before + steps, ended, 0
        for column in range(len(batch.info_indices)):
            numbers[3 + column] = own.state[batch.info_indices[column]]
        first, budget = first + 1, budget - steps
    return first
