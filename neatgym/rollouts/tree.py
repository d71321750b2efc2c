"""A deterministic env with snapshots: episodes share their beginnings, and only new ground is emulated.

docs/replay-tree.md has the protocol.
"""

from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Any

import numpy as np

from neatgym.networks.interface import Interface
from neatgym.rollouts import episodes
from neatgym.rollouts.instances import Instances
from neatgym.rollouts.jobs import Jobs, Outcome, as_columns
from neatgym.rollouts.plain import PlainBackend
from neatgym.rollouts.tree_nodes import Tree, synonyms
from neatgym.rollouts.tree_snapshots import Snapshots
from neatgym.rollouts.tree_threads import Batch, Player
from neatgym.rollouts.wrappers import Instance, offers

_SNAPSHOTS_SHARE = 0.75
# Nodes are only forgotten between batches, so a batch starts with room to grow.
_CROWDED = 0.7


class TreeBackend:
    route = "tree"

    def __init__(self, instances: Instances, interface: Interface, threads: int, megabytes: float) -> None:
        self._instances, self._interface, self._threads = instances, interface, threads
        self._independent = instances.independent(interface)
        """Whether the threads can have instances of their own. If not, one plays on the current instance."""
        self._own: list[Instance] = []
        self._lent: Instance | None = None
        self._pool = ThreadPoolExecutor(threads)
        self._tree = Tree(interface, 1e6 * megabytes * (1 - _SNAPSHOTS_SHARE))
        self._snapshots = Snapshots(self._tree, 1e6 * megabytes * _SNAPSHOTS_SHARE)
        self._synonyms: np.ndarray | None = None
        self._results: list[dict[str, float]] = [{}]
        self.steps_played = 0
        self.steps_emulated = 0
        """Calls of the env's `step`, those that lead from a snapshot to new ground included."""

    def run(self, jobs: Jobs) -> Outcome:
        if jobs.fresh or jobs.cutoff:
            return PlainBackend(self._instances, self._interface).run(jobs)
        batch = self._play(jobs)
        self.steps_played += int(sum(result.get("steps", 0) for result in batch.results))
        return Outcome(as_columns(batch.results), batch.recording.records)

    @property
    def progress(self) -> float:
        return sum(map(bool, self._results)) / len(self._results)

    def close(self) -> None:
        self._pool.shutdown()
        self._keep(0)
        for instance in self._own:
            instance.env.close()

    def _play(self, jobs: Jobs) -> Batch:
        tree = self._tree
        while tree.count and tree.fullness() > _CROWDED:
            self._keep(tree.count // 2)
        tree.batch += 1
        instances = self._for_threads(jobs)
        envs: list[Any] = [instance.bare for instance in instances]
        if self._synonyms is None:
            canonical = envs[0].canonical_action if offers(envs[0], "canonical_action") else None
            self._synonyms = synonyms(self._interface, canonical)
        batch = Batch(jobs, tree, self._snapshots, jobs.max_steps or instances[0].limit)
        self._results = batch.results
        players = [Player(env, batch, self._interface, self._synonyms) for env in envs]
        futures: list[Future[None]] = []
        try:
            futures.extend(self._pool.submit(player.work) for player in players[1:])
            players[0].work()
            for future in futures:
                future.result()
        except BaseException:
            batch.stop()
            wait(futures)
            raise
        finally:
            if batch.stopped:
                self._keep(0)  # a later batch would wait for ever at the nodes left pending
        self.steps_emulated += sum(player.emulated for player in players)
        return batch

    def _keep(self, count: int) -> None:
        self._snapshots.renumber(self._tree.keep(count))

    def _for_threads(self, jobs: Jobs) -> list[Instance]:
        """One for each thread that has work."""
        if not self._independent:
            if (instance := self._instances.for_episode(fresh=False)) is not self._lent:
                # Snapshots don't outlive the instance that made them.
                self._keep(0)
                self._lent = instance
            return [instance]
        while len(self._own) < min(len(jobs.start_of), self._threads):
            self._own.append(self._instances.another())
            episodes.reset(self._own[-1].bare, jobs.starts[0])
        return self._own[: len(jobs.start_of)]
