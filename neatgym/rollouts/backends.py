"""The back ends, fastest first. Each is a function that makes one, or gives None where it doesn't serve."""

import functools
import os
from collections.abc import Callable
from typing import NamedTuple

from neatgym.core.errors import NeatgymError
from neatgym.networks.interface import Interface
from neatgym.rollouts.function import FunctionBackend, ScoreFunction
from neatgym.rollouts.fused import FusedBackend
from neatgym.rollouts.instances import Instances
from neatgym.rollouts.jobs import Backend
from neatgym.rollouts.plain import PlainBackend
from neatgym.rollouts.processes import ProcessBackend
from neatgym.rollouts.table import Table, TableBackend
from neatgym.rollouts.tree import TreeBackend
from neatgym.rollouts.workers import Recipe
from neatgym.rollouts.wrappers import offers

Source = Instances | Table | ScoreFunction


class Wishes(NamedTuple):
    """How the user wants episodes played."""

    workers: int | None = None
    """By default every core: threads at once, and processes as soon as they would gain."""
    plain: bool = False
    cluster: str | None = None
    tree_megabytes: float | None = None
    """Only for a deterministic task: it allows the replay tree."""


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _table(source: Source, interface: Interface, wishes: Wishes) -> Backend | None:
    if not isinstance(source, Table):
        return None
    if wishes.cluster is not None:
        raise NeatgymError("this task is a table, so it has no episodes for a cluster to play")
    return TableBackend(source, interface)


def _cluster(source: Source, interface: Interface, wishes: Wishes) -> Backend | None:
    if wishes.cluster is None:
        return None
    from neatgym.rollouts.cluster import ClusterBackend

    return ClusterBackend(_recipe(source, interface, Wishes(1, wishes.plain)), wishes.cluster)


def _fused(source: Source, interface: Interface, wishes: Wishes) -> Backend | None:
    if not isinstance(source, Instances) or wishes.plain or not offers(source.current.bare, "compiled"):
        return None
    return FusedBackend(source, interface, wishes.workers or cores())


def allows_tree(source: Instances, wishes: Wishes) -> bool:
    wanted = wishes.tree_megabytes is not None and not wishes.plain
    return wanted and offers(source.current.bare, "snapshot") and offers(source.current.bare, "restore")


def _tree(source: Source, interface: Interface, wishes: Wishes) -> Backend | None:
    if not isinstance(source, Instances) or not allows_tree(source, wishes) or source.traits.remembers:
        return None
    assert wishes.tree_megabytes is not None
    return TreeBackend(source, interface, wishes.workers or cores(), wishes.tree_megabytes)


def _processes(source: Source, interface: Interface, wishes: Wishes) -> Backend | None:
    """A score function gets no workers unasked: it often draws, or keeps counts, in the user's process."""
    unasked, alone = wishes.workers is None, Wishes(1, plain=True)
    if (count := wishes.workers or cores()) == 1 or (
        unasked and not (isinstance(source, Instances) and source.may_be_copied)
    ):
        return None
    return ProcessBackend(choose(source, interface, alone), _recipe(source, interface, alone), count, unasked)


def _function(source: Source, interface: Interface, wishes: Wishes) -> Backend | None:
    return FunctionBackend(source, interface) if isinstance(source, ScoreFunction) else None


def _recipe(source: Source, interface: Interface, wishes: Wishes) -> Recipe:
    if isinstance(source, Instances):
        return Recipe(choose, functools.partial(Instances, source.maker, source.traits), interface, wishes)
    return Recipe(choose, lambda: source, interface, wishes)


def _plain(source: Source, interface: Interface, wishes: Wishes) -> Backend | None:
    return PlainBackend(source, interface) if isinstance(source, Instances) else None


BACK_ENDS: list[Callable[[Source, Interface, Wishes], Backend | None]] = [
    _table,
    _cluster,
    _fused,
    _tree,
    _processes,
    _function,
    _plain,
]


def choose(source: Source, interface: Interface, wishes: Wishes) -> Backend:
    return next(backend for make in BACK_ENDS if (backend := make(source, interface, wishes)) is not None)
