"""The episodes played so far, as a tree in flat arrays, and the compiled walk through it."""

import itertools
import math
import sys
from collections.abc import Callable, Hashable
from typing import Any, NamedTuple

import numpy as np

from neatgym.core.jit import kernel, subkernel
from neatgym.networks.acting import Buffers, Codec, act
from neatgym.networks.activation import Phenotypes, network_at
from neatgym.networks.interface import Interface
from neatgym.rollouts.recorders import Steps

NONE = -1
PENDING, OPEN, ENDED = range(3)
"""A node's status. A thread is still emulating the step that leads to a pending one."""
NOT_FINITE = 3

NODE = np.dtype(
    [(name, "i8") for name in ("parent", "child", "sibling", "depth", "status", "used")]
    + [("reward", "f8"), ("earned", "f8")]
)
"""`child` heads a list linked by `sibling`. `used` is the last batch that came by.

`reward` is that of the step that led here, and `earned` the return so far.
"""

_MOST_SYNONYMS = 4096
_MOST_NODES = 50_000_000
_ENTRY_BYTES = 100  # a name and a number, as Python objects


class Nodes(NamedTuple):
    """One row for each node. Its action is the one that led to it."""

    records: np.ndarray
    actions: np.ndarray
    observations: np.ndarray
    masks: np.ndarray


class Tree:
    """Not safe for threads: the back end holds a lock around every use."""

    def __init__(self, interface: Interface, budget: float) -> None:
        row = interface.buffers()
        columns = np.zeros(1, NODE), row.action[None], row.observation[None], row.mask[None]
        # Pruning copies the half that it keeps, so a third of the arrays' share is held back for that.
        capacity = min(_MOST_NODES, int(budget / 2 / sum(column.nbytes for column in columns)))
        self.nodes = Nodes(*(np.zeros((capacity, *column.shape[1:]), column.dtype) for column in columns))
        self.count = self.batch = 0
        self.roots: dict[Hashable, int] = {}
        self.endings: dict[int, dict[str, float]] = {}
        self._ending_bytes, self._ending_budget = 0, budget / 4

    def fullness(self) -> float:
        if len(self.nodes.records) == 0:
            return 1.0
        return max(self.count / len(self.nodes.records), self._ending_bytes / self._ending_budget)

    def add(self, parent: int, action: np.ndarray) -> int:
        """A pending node, or `NONE` if there is no room. A root has the parent `NONE`."""
        if self.fullness() >= 1:
            return NONE
        node, records = self.count, self.nodes.records
        self.count += 1
        depth, sibling = 0, NONE
        if parent != NONE:
            above = records[parent]
            depth, sibling, above["child"] = above["depth"] + 1, above["child"], node
        records[node] = parent, NONE, sibling, depth, PENDING, self.batch, 0.0, 0.0
        self.nodes.actions[node] = action
        return node

    def open(
        self, node: int, reward: float, earned: float, observation: np.ndarray, mask: np.ndarray
    ) -> None:
        self.nodes.observations[node], self.nodes.masks[node] = observation, mask
        record = self.nodes.records[node]
        record["reward"], record["earned"], record["status"] = reward, earned, OPEN

    def end(self, node: int, reward: float, numbers: dict[str, float]) -> None:
        record = self.nodes.records[node]
        record["reward"], record["status"] = reward, ENDED
        self.endings[node] = numbers
        self._ending_bytes += _size(numbers)

    def path(self, node: int, stop: Callable[[int], bool] = lambda node: False) -> list[int]:
        """The nodes down to `node`, from the nearest one above at which `stop` holds, or from the root."""
        parents, path = self.nodes.records["parent"], [node]
        while not stop(node) and (node := int(parents[node])) != NONE:
            path.append(node)
        return path[::-1]

    def steps_to(self, node: int) -> Steps:
        """From the root to `node`."""
        nodes, path = self.nodes, self.path(node)
        return Steps(nodes.observations[path[:-1]], nodes.masks[path[:-1]], nodes.records["reward"][path[1:]])

    def keep(self, count: int) -> np.ndarray:
        """Forget all but the `count` most recently used nodes. Returns each node's new number, or `NONE`."""
        records = self.nodes.records[: self.count]
        # A node was used no earlier than its children, so this order never keeps one without its parent.
        kept = np.lexsort((records["depth"], -records["used"]))[:count]
        numbers = np.full(self.count + 1, NONE)  # the extra entry maps NONE to itself
        numbers[kept] = np.arange(count)
        for column in self.nodes:
            column[:count] = column[kept]
        self.count, records = count, records[:count]
        records["parent"], records["child"] = numbers[records["parent"]], NONE
        _link_children(records)
        self.roots = {key: int(numbers[node]) for key, node in self.roots.items() if numbers[node] != NONE}
        self.endings = renumbered(self.endings, numbers)
        self._ending_bytes = sum(map(_size, self.endings.values()))
        return numbers


def renumbered(by_node: dict[int, Any], numbers: np.ndarray) -> dict[int, Any]:
    return {int(numbers[node]): value for node, value in by_node.items() if numbers[node] != NONE}


def _size(numbers: dict[str, float]) -> int:
    return sys.getsizeof(numbers) + _ENTRY_BYTES * (len(numbers) + 1)


def synonyms(interface: Interface, canonical: Callable[[Any], Hashable] | None) -> np.ndarray:
    """For each action in counting order, the first with the same effect. No rows if they can't be listed."""
    heads = interface.heads
    if canonical is None or not 0 < math.prod(heads["count"].tolist()) <= _MOST_SYNONYMS:
        return np.empty((0, len(heads)))
    rows = heads["low"] + np.array(list(itertools.product(*map(range, heads["count"]))))
    firsts: dict[Hashable, int] = {}
    actions = enumerate(interface.reader(row)() for row in rows)
    return rows[[firsts.setdefault(canonical(action), index) for index, action in actions]]


@kernel
def _link_children(records: np.ndarray) -> None:
    for node in range(len(records)):
        if records[node].parent != NONE:
            parent = records[records[node].parent]
            records[node].sibling, parent.child = parent.child, node


@subkernel
def _use_synonym(action: np.ndarray, heads: np.ndarray, table: np.ndarray) -> None:
    if len(table):
        row = 0
        for index in range(len(action)):
            row = row * np.int64(heads[index].count) + int(action[index] - heads[index].low)  # type: ignore[assignment]
        for index in range(len(action)):
            action[index] = table[row, index]


@subkernel
def _same_action(one: np.ndarray, other: np.ndarray) -> bool:
    same = True
    for index in range(len(one)):
        same &= one[index] == other[index]
    return same


@kernel
def decide(phenotypes: Phenotypes, codec: Codec, buffers: Buffers, table: np.ndarray, job: int) -> bool:
    """Act on the job's own observation. Returns whether that was finite."""
    network, action = network_at(phenotypes, job), buffers.action
    if not act(network, codec, buffers.observation, buffers.mask, action):
        return False
    _use_synonym(action, codec.heads, table)
    return True


@kernel
def walk(
    phenotypes: Phenotypes,
    codec: Codec,
    buffers: Buffers,
    table: np.ndarray,
    job: int,
    nodes: Nodes,
    node: int,
    batch: int,
) -> tuple[int, int]:
    """Play on from `node` over known ground. Returns the last node, and its status or `NOT_FINITE`.

    At an open node, the action in `buffers` is one that nobody has taken there.
    """
    network, action, records = network_at(phenotypes, job), buffers.action, nodes.records
    while True:
        records[node].used = batch
        if records[node].status != OPEN:
            return node, records[node].status
        if not act(network, codec, nodes.observations[node], nodes.masks[node], action):
            return node, NOT_FINITE
        _use_synonym(action, codec.heads, table)
        child = records[node].child
        while child != NONE and not _same_action(action, nodes.actions[child]):
            child = records[child].sibling
        if child == NONE:
            return node, OPEN
        node = child
