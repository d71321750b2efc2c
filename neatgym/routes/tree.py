"""A deterministic env with snapshots: episodes share their beginnings, and only new ground is emulated.

docs/replay-tree.md has the protocol.
"""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Any

import gymnasium
import numpy as np

from neatgym.neural.interface import Interface
from neatgym.routes.environments import offers, peel
from neatgym.routes.jobs import Jobs, Outcome, Start, Trace, as_columns
from neatgym.routes.tree_nodes import NONE, Tree, synonyms
from neatgym.routes.tree_snapshots import Snapshots
from neatgym.routes.tree_threads import Batch, Player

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
        """In `run`. What `trace` walks over again isn't play."""
        self.steps_emulated = 0
        """Calls of the env's `step`, those that lead from a snapshot to new ground included."""

    def run(self, jobs: Jobs) -> Outcome:
        batch = self._play(jobs)
        self.steps_played += int(sum(result["steps"] for result in batch.results))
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

    def _play(self, jobs: Jobs) -> Batch:
        tree = self._tree
        while tree.count and tree.fullness() > _CROWDED:
            self._keep(tree.count // 2)
        tree.batch += 1
        envs = self._bare_envs(len(jobs.start_of), jobs.starts[0])
        if self._synonyms is None:
            canonical = envs[0].canonical_action if offers(envs[0], "canonical_action") else None
            self._synonyms = synonyms(self._interface, canonical)
        batch = Batch(jobs, tree, self._snapshots, self._interface.inputs)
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
            self._keep(0)  # a later batch would wait for ever at the nodes left pending
            raise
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
