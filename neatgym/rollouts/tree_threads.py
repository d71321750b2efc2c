"""How threads play a batch of jobs: they walk the replay tree in turn, and emulate side by side."""

import pickle
import threading
from collections import deque
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from neatgym.core import clock
from neatgym.core.jit import entry_point
from neatgym.networks.actor import bad_observation
from neatgym.networks.interface import Interface
from neatgym.rollouts import episodes
from neatgym.rollouts.jobs import Jobs, info_numbers
from neatgym.rollouts.recorders import Recording, Steps, Tape
from neatgym.rollouts.tree_nodes import ENDED, NONE, NOT_FINITE, PENDING, Tree, decide, walk
from neatgym.rollouts.tree_snapshots import Snapshots, size_of

# Few nodes are ever returned to, so stepping to those again is cheaper than a snapshot at each.
_SNAPSHOT_SPACING = 2


class Batch:
    """What the threads share while they play some jobs. `turn` guards it, the tree and the snapshots."""

    def __init__(self, jobs: Jobs, tree: Tree, snapshots: Snapshots, max_steps: int) -> None:
        count = len(jobs.start_of)
        self.jobs, self.tree, self.snapshots = jobs, tree, snapshots
        self.max_steps = max_steps
        self.root_keys = [pickle.dumps((*start, max_steps)) for start in jobs.starts]
        self.results: list[dict[str, float]] = [{}] * count
        self.recording = Recording(jobs.recorders, jobs.phenotypes)
        self.places = [NONE] * count
        """The node at which each job stands."""
        self.ready = deque(range(count))
        self.parked: list[int] = []
        """Jobs that have caught up with an episode which a thread is still emulating."""
        self.turn = threading.Condition()
        self.stopped = False

    def next_job(self) -> int | None:
        self.turn.wait_for(lambda: self.ready or not self.parked or self.stopped)
        return self.ready.popleft() if self.ready and not self.stopped else None

    def unpark(self) -> None:
        self.ready.extend(self.parked)
        self.parked.clear()
        self.turn.notify_all()

    def stop(self) -> None:
        with self.turn:
            self.stopped = True
            self.turn.notify_all()


class _Departure(NamedTuple):
    """Where a job leaves the known ground."""

    job: int
    origin: int
    """The last known node, or `NONE` if even the start is new."""
    node: int
    """The pending node that comes next, or `NONE` if the tree is full."""


class Player:
    """One thread's work on a batch."""

    def __init__(self, env: Any, batch: Batch, interface: Interface, synonyms: np.ndarray) -> None:
        self._env, self._batch, self._interface = env, batch, interface
        self._buffers = interface.buffers()
        self._observation, self._mask, self._action = self._buffers
        self._observe = interface.observer(self._observation)
        self._arguments = batch.jobs.phenotypes, interface.codec(batch.jobs.scaling), self._buffers, synonyms
        self._decide = entry_point(decide, *self._arguments, 0)
        self._walk = entry_point(walk, *self._arguments, 0, batch.tree.nodes, 0, 0)
        self.emulated = 0

    def work(self) -> None:
        try:
            while departure := self._next_departure():
                self._explore(*departure)
        except BaseException:
            self._batch.stop()
            raise

    def _next_departure(self) -> _Departure | None:
        """Walk jobs through the tree until one leaves it, or none is left."""
        batch, tree = self._batch, self._batch.tree
        while True:
            with batch.turn:
                if (job := batch.next_job()) is None:
                    return None
                key = batch.root_keys[batch.jobs.start_of[job]]
                if key not in tree.roots:
                    if (root := tree.add(NONE, self._action)) != NONE:
                        tree.roots[key] = root
                    return _Departure(job, NONE, root)
                node = tree.roots[key] if batch.places[job] == NONE else batch.places[job]
                node, status = self._walk(*self._arguments, job, tree.nodes, node, tree.batch)
                batch.places[job] = node
                if status == NOT_FINITE:
                    raise bad_observation(tree.nodes.observations[node])
                if status == ENDED:
                    batch.results[job] = tree.endings[node]
                    if batch.jobs.recorders:
                        batch.recording.add(job, self._steps_to(node))
                elif status == PENDING:
                    batch.parked.append(job)
                else:
                    return _Departure(job, node, tree.add(node, self._action))

    def _explore(self, job: int, origin: int, node: int) -> None:
        """Emulate the rest of the job's episode, and add it to the tree while there is room."""
        batch, tape, reward = self._batch, Tape(self._buffers), 0.0
        if origin == NONE:
            earned, count = 0.0, 0
            node = self._arrive(job, node, reward, earned, *self._reset(job))
        else:
            earned, count = self._return_to(job, origin)
        decided = True

        def act(observation: Any, info: Mapping[str, Any] | None) -> Any:
            nonlocal node, decided
            if not decided:
                node = self._arrive(job, node, reward, earned, observation, info)
            decided = False
            return self._interface.reader(self._action)()

        if batch.stopped:
            return
        for reward, ended, info in episodes.steps(self._step, act, None, {}, batch.max_steps - count):  # noqa: B007
            earned, count = earned + reward, count + 1
            if batch.recording.needs_steps:
                tape.add(reward)
            if not ended and self._must_stop():
                return
        numbers = info_numbers(info) | {"return": earned, "steps": count}
        with batch.turn:
            batch.results[job] = numbers
            if node != NONE:
                batch.tree.end(node, reward, numbers)
            if batch.jobs.recorders:
                batch.recording.add(job, Steps.join([self._steps_to(origin), tape.steps()]))
            batch.unpark()

    def _must_stop(self) -> bool:
        if clock.now() >= self._batch.jobs.deadline:
            self._batch.stop()
        return self._batch.stopped

    def _steps_to(self, node: int) -> Steps:
        wanted = node != NONE and self._batch.recording.needs_steps
        return self._batch.tree.steps_to(node) if wanted else Steps.room(0, self._buffers)

    def _arrive(
        self,
        job: int,
        node: int,
        reward: float,
        earned: float,
        observation: Any,
        info: Mapping[str, Any] | None,
    ) -> int:
        """Fill in the pending `node`, decide the next action, and return the pending node after it."""
        self._observe(observation)
        self._interface.read_mask(info, self._mask)
        if not self._decide(*self._arguments, job):
            raise bad_observation(self._observation)
        if node == NONE:
            return NONE
        if self._batch.tree.nodes.records[node]["depth"] % _SNAPSHOT_SPACING == 0:
            self._save(node)
        # In one turn, so that a job which follows this one can't get ahead and emulate the same step.
        with self._batch.turn:
            self._batch.tree.open(node, reward, earned, self._observation, self._mask)
            return self._batch.tree.add(node, self._action)

    def _return_to(self, job: int, node: int) -> tuple[float, int]:
        """Bring the env to `node` from the nearest snapshot or from reset. Gives its return and steps."""
        batch, nodes = self._batch, self._batch.tree.nodes
        with batch.turn:
            first, *rest = batch.tree.path(node, batch.snapshots.__contains__)
            saved = [batch.snapshots[first]] if first in batch.snapshots else []
        if saved:
            self._env.restore(*saved)
        else:
            self._reset(job)
        for passed in rest:
            if self._must_stop():
                break
            self._step(self._interface.reader(nodes.actions[passed])())
            self._save(passed)
        self._observation[:], self._mask[:] = nodes.observations[node], nodes.masks[node]
        return float(nodes.records[node]["earned"]), int(nodes.records[node]["depth"])

    def _reset(self, job: int) -> tuple[Any, Mapping[str, Any]]:
        return episodes.reset(self._env, self._batch.jobs.starts[self._batch.jobs.start_of[job]])

    def _step(self, action: Any) -> Any:
        self.emulated += 1
        return self._env.step(action)

    def _save(self, node: int) -> None:
        snapshot = self._env.snapshot()
        size = size_of(snapshot)
        with self._batch.turn:
            self._batch.snapshots.put(node, snapshot, size)
