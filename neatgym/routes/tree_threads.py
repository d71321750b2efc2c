"""How threads play a batch of jobs: they walk the replay tree in turn, and emulate side by side."""

import pickle
import threading
from collections import deque
from typing import Any, NamedTuple

import numpy as np

from neatgym.jit import entry_point
from neatgym.neural.interface import Interface
from neatgym.routes.jobs import Jobs, info_numbers, not_finite
from neatgym.routes.tree_nodes import ENDED, NONE, NOT_FINITE, PENDING, Tree, decide, walk
from neatgym.routes.tree_snapshots import Snapshots, size_of

# Few nodes are ever returned to, so stepping to those again is cheaper than a snapshot at each.
_SNAPSHOT_SPACING = 2


class Batch:
    """What the threads share while they play some jobs. `turn` guards it, the tree and the snapshots."""

    def __init__(self, jobs: Jobs, tree: Tree, snapshots: Snapshots, inputs: int) -> None:
        count = len(jobs.start_of)
        self.jobs, self.tree, self.snapshots = jobs, tree, snapshots
        self.root_keys = [pickle.dumps((*start, jobs.max_steps)) for start in jobs.starts]
        self.results: list[dict[str, float]] = [{}] * count
        self.quiet = np.full((count, inputs * jobs.watching), np.inf, np.float32)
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
        lanes = interface.lanes(1)._replace(quiet=batch.quiet)
        self._observation, self._mask, self._action = lanes.observations[0], lanes.masks[0], lanes.actions[0]
        self._observe = interface.observer(self._observation)
        self._arguments = batch.jobs.wiring, interface.codec(), lanes, synonyms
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
                    raise not_finite(tree.nodes.observations[node])
                if status == ENDED:
                    batch.results[job] = tree.endings[node]
                elif status == PENDING:
                    batch.parked.append(job)
                else:
                    return _Departure(job, node, tree.add(node, self._action))

    def _explore(self, job: int, origin: int, node: int) -> None:
        """Emulate the rest of the job's episode, and add it to the tree while there is room."""
        batch, tree = self._batch, self._batch.tree
        if origin == NONE:
            earned, steps = 0.0, 0
            node = self._arrive(job, node, earned, *self._reset(job))
        else:
            earned, steps = self._return_to(job, origin)
        while not batch.stopped:
            observation, reward, terminated, truncated, info = self._step(self._action)
            earned, steps = earned + float(reward), steps + 1
            if terminated or truncated or steps == batch.jobs.max_steps:
                numbers = info_numbers(info) | {"return": earned, "steps": steps}
                with batch.turn:
                    batch.results[job], batch.places[job] = numbers, node
                    if node != NONE:
                        tree.end(node, numbers)
                    batch.unpark()
                return
            node = self._arrive(job, node, earned, observation, info)

    def _arrive(self, job: int, node: int, earned: float, observation: Any, info: dict[str, Any]) -> int:
        """Fill in the pending `node`, decide the next action, and return the pending node after it."""
        self._observe(observation)
        self._interface.read_mask(info, self._mask)
        if not self._decide(*self._arguments, job):
            raise not_finite(self._observation)
        if node == NONE:
            return NONE
        if self._batch.tree.nodes.records[node]["depth"] % _SNAPSHOT_SPACING == 0:
            self._save(node)
        # In one turn, so that a job which follows this one can't get ahead and emulate the same step.
        with self._batch.turn:
            self._batch.tree.open(node, earned, self._observation, self._mask)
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
            if batch.stopped:
                break
            self._step(nodes.actions[passed])
            self._save(passed)
        return float(nodes.records[node]["earned"]), int(nodes.records[node]["depth"])

    def _reset(self, job: int) -> tuple[Any, dict[str, Any]]:
        start = self._batch.jobs.starts[self._batch.jobs.start_of[job]]
        return self._env.reset(seed=start.seed, options=start.options)

    def _step(self, action: np.ndarray) -> tuple[Any, ...]:
        self.emulated += 1
        return self._env.step(self._interface.reader(action)())

    def _save(self, node: int) -> None:
        snapshot = self._env.snapshot()
        size = size_of(snapshot)
        with self._batch.turn:
            self._batch.snapshots.put(node, snapshot, size)
