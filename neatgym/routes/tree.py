"""A deterministic env with snapshots: episodes share their beginnings, and only new ground is emulated.

docs/replay-tree.md has the protocol.
"""

import pickle
import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Any, NamedTuple

import gymnasium
import numpy as np

from neatgym.environments import offers, peel
from neatgym.interface import Interface
from neatgym.jit import entry_point
from neatgym.routes.jobs import Jobs, Outcome, Start, Trace, as_columns, info_numbers, not_finite
from neatgym.routes.tree_nodes import ENDED, NONE, NOT_FINITE, PENDING, Tree, decide, synonyms, walk
from neatgym.routes.tree_snapshots import Snapshots, size_of

_SNAPSHOTS_SHARE = 0.75
# Nodes are only forgotten between batches, so a batch starts with room to grow.
_CROWDED = 0.7


def has_snapshots(env: gymnasium.Env) -> bool:
    return offers(env, "snapshot") and offers(env, "restore")


class TreeRoute:
    name = "tree"

    def __init__(
        self, make: Callable[[], gymnasium.Env], interface: Interface, threads: int, megabytes: float
    ) -> None:
        self._make, self._interface, self._threads = make, interface, threads
        self._envs: list[gymnasium.Env] = []
        self._pool = ThreadPoolExecutor(threads)
        self._tree = Tree(interface, 1e6 * megabytes * (1 - _SNAPSHOTS_SHARE))
        self._snapshots = Snapshots(self._tree, 1e6 * megabytes * _SNAPSHOTS_SHARE)
        self._synonyms: np.ndarray | None = None
        self.steps_played = 0
        self.steps_emulated = 0
        """Calls of the env's `step`, those that lead from a snapshot to new ground included."""

    def run(self, jobs: Jobs) -> Outcome:
        batch = self._play(jobs)
        return Outcome(as_columns(batch.results), batch.quiet, jobs.wiring.synapses)

    def trace(self, jobs: Jobs) -> list[Trace | None]:
        """What each network saw, or None where its episode didn't fit into the tree."""
        ends, nodes = self._play(jobs).places, self._tree.nodes
        paths = (None if end == NONE else self._tree.path(end)[:-1] for end in ends)
        return [
            None if path is None else Trace(nodes.observations[path], nodes.masks[path]) for path in paths
        ]

    def close(self) -> None:
        self._pool.shutdown()
        self._keep(0)
        for env in self._envs:
            env.close()

    def _play(self, jobs: Jobs) -> "_Batch":
        tree = self._tree
        while tree.count and tree.fullness() > _CROWDED:
            self._keep(tree.count // 2)
        tree.batch += 1
        envs = self._bare_envs(len(jobs.start_of), jobs.starts[0])
        if self._synonyms is None:
            canonical = envs[0].canonical_action if offers(envs[0], "canonical_action") else None
            self._synonyms = synonyms(self._interface, canonical)
        batch = _Batch(jobs, tree, self._snapshots, self._interface.inputs)
        players = [_Player(env, batch, self._interface, self._synonyms) for env in envs]
        futures: list[Future[None]] = []
        try:
            futures.extend(self._pool.submit(player.work) for player in players[1:])
            players[0].work()
            for future in futures:
                future.result()
        except BaseException:
            batch.stop()
            wait(futures)
            self._keep(0)  # a later batch would wait for ever at the nodes left pending
            raise
        self.steps_played += int(sum(result["steps"] for result in batch.results))
        self.steps_emulated += sum(player.emulated for player in players)
        return batch

    def _keep(self, count: int) -> None:
        self._snapshots.renumber(self._tree.keep(count))

    def _bare_envs(self, jobs: int, start: Start) -> list[Any]:
        """One for each thread that has work."""
        while len(self._envs) < min(jobs, self._threads):
            env = self._make()
            if self._envs and env.unwrapped is self._envs[0].unwrapped:
                self._threads = len(self._envs)
                break
            self._envs.append(env)
            env.reset(seed=start.seed, options=start.options)
        return [peel(env)[0] for env in self._envs[:jobs]]


class _Batch:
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


class _Player:
    """One thread's work on a batch."""

    def __init__(self, env: Any, batch: _Batch, interface: Interface, synonyms: np.ndarray) -> None:
        self._env, self._batch, self._interface = env, batch, interface
        lanes = interface.lanes(1)._replace(quiet=batch.quiet)
        self._observation, self._mask, self._actions = lanes.observations[0], lanes.masks[0], lanes.actions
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
                    if (root := tree.add(NONE, self._actions[0])) != NONE:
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
                    return _Departure(job, node, tree.add(node, self._actions[0]))

    def _explore(self, job: int, origin: int, node: int) -> None:
        """Emulate the rest of the job's episode, and add it to the tree while there is room."""
        batch, tree = self._batch, self._batch.tree
        if origin == NONE:
            earned, steps = 0.0, 0
            node = self._arrive(job, node, earned, *self._reset(job))
        else:
            earned, steps = self._return_to(job, origin)
        while not batch.stopped:
            observation, reward, terminated, truncated, info = self._step(self._actions)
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
        self._save(node)
        # In one turn, so that a job which follows this one can't get ahead and emulate the same step.
        with self._batch.turn:
            self._batch.tree.open(node, earned, self._observation, self._mask)
            return self._batch.tree.add(node, self._actions[0])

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
            self._step(nodes.actions[passed : passed + 1])
            self._save(passed)
        return float(nodes.records[node]["earned"]), int(nodes.records[node]["depth"])

    def _reset(self, job: int) -> tuple[Any, dict[str, Any]]:
        start = self._batch.jobs.starts[self._batch.jobs.start_of[job]]
        return self._env.reset(seed=start.seed, options=start.options)

    def _step(self, actions: np.ndarray) -> tuple[Any, ...]:
        self.emulated += 1
        return self._env.step(self._interface.actions(actions)[0])

    def _save(self, node: int) -> None:
        snapshot = self._env.snapshot()
        size = size_of(snapshot)
        with self._batch.turn:
            self._batch.snapshots.put(node, snapshot, size)
