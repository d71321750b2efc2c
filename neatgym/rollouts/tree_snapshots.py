"""The snapshots at the replay tree's nodes, within a budget of bytes."""

import pickle
from typing import Any

import numpy as np

from neatgym.core.errors import NeatgymError
from neatgym.rollouts.tree_nodes import Tree, renumbered

_ENTRY_BYTES = 300  # the Python objects around a snapshot
_WIDEST_SPACING = 16
_LEFT_BY_EVICTION = 0.8


def size_of(snapshot: Any) -> int:
    if hasattr(snapshot, "nbytes"):
        return _ENTRY_BYTES + int(snapshot.nbytes)
    try:
        return _ENTRY_BYTES + len(pickle.dumps(snapshot))
    except Exception as error:
        raise NeatgymError(
            f"the replay tree can't tell the size of a {type(snapshot).__name__} from snapshot(): "
            "give it an attribute nbytes, or set route=plain"
        ) from error


class Snapshots:
    """Not safe for threads: the back end holds a lock around every use."""

    def __init__(self, tree: Tree, budget: float) -> None:
        self._tree, self._budget = tree, budget
        self._held: dict[int, tuple[Any, int]] = {}
        self.nbytes = 0

    def __contains__(self, node: int) -> bool:
        return node in self._held

    def __getitem__(self, node: int) -> Any:
        return self._held[node][0]

    def put(self, node: int, snapshot: Any, size: int) -> None:
        if node not in self._held:
            self._held[node] = snapshot, size
            self.nbytes += size
            if self.nbytes > self._budget:
                self._evict()

    def renumber(self, numbers: np.ndarray) -> None:
        self._held = renumbered(self._held, numbers)
        self.nbytes = sum(size for _, size in self._held.values())

    def _evict(self) -> None:
        """Paths thin out as they age: every second snapshot goes first, and every sixteenth last."""
        nodes = np.fromiter(self._held, np.int64)
        records = self._tree.nodes.records[nodes]
        depths = records["depth"] | _WIDEST_SPACING
        worth = (depths & -depths) / (self._tree.batch - records["used"] + 1)
        for node in nodes[worth.argsort(kind="stable")].tolist():
            if self.nbytes <= _LEFT_BY_EVICTION * self._budget:
                break
            self.nbytes -= self._held.pop(node)[1]
