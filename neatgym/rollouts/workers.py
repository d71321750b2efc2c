"""What worker processes and a cluster share: their jobs, and the back end that each plays them on."""

import math
import sys
import threading
import time
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import cloudpickle
import numpy as np

from neatgym.core import clock
from neatgym.core.errors import NeatgymError
from neatgym.networks import batch
from neatgym.networks.interface import Interface
from neatgym.rollouts.instances import Instances
from neatgym.rollouts.jobs import Backend, Jobs, Outcome, joined


class Recipe(NamedTuple):
    """How a worker makes the back end that it plays on."""

    choose: Callable[[Any, Interface, Any], Backend]
    source: Callable[[], Any]
    """Gives the `Instances` or the `ScoreFunction`."""
    interface: Interface
    wishes: Any

    def packed(self) -> bytes:
        try:
            return cloudpickle.dumps(self)
        except Exception as error:
            raise NeatgymError(f"the environment or the score can't be sent to workers: {error}") from error


class Station:
    """A worker's back end, on which one thread plays at a time."""

    def __init__(self, packed_recipe: bytes) -> None:
        self.recipe: Recipe = cloudpickle.loads(packed_recipe)
        source = self.recipe.source()
        self.instances = source if isinstance(source, Instances) else None
        self._turn = threading.Lock()
        self._backend = self.recipe.choose(source, self.recipe.interface, self.recipe.wishes)

    def run(self, jobs: Jobs) -> Outcome:
        """Jobs as `for_sending` gave them."""
        with self._turn:
            # Always finite, so that `clock.run_out` reaches a job that is being played.
            deadline = min(jobs.deadline - time.time() + clock.now(), sys.float_info.max)
            return self._backend.run(jobs._replace(deadline=deadline))

    def close(self) -> None:
        self._backend.close()
        if self.instances is not None:
            self.instances.close()


def for_sending(jobs: Jobs) -> Jobs:
    """Records are collected here, and only the time of day means the same in another process."""
    recorders = {name: recorder._replace(collect=None) for name, recorder in jobs.recorders.items()}
    return jobs._replace(recorders=recorders, deadline=jobs.deadline - clock.now() + time.time())


def cuts(count: int, workers: int) -> list[int]:
    """Shares that shrink towards the end, so that there are few and no worker is left waiting."""
    ends = [0]
    while ends[-1] < count:
        ends.append(ends[-1] + math.ceil((count - ends[-1]) / (2 * workers)))
    return ends


def share(jobs: Jobs, first: int, end: int) -> Jobs:
    used, start_of = np.unique(jobs.start_of[first:end], return_inverse=True)
    phenotypes = batch.take(jobs.phenotypes, np.arange(first, end))
    lineage = jobs.lineage and jobs.lineage._replace(indices=jobs.lineage.indices[first:end])
    return jobs._replace(
        lineage=lineage,
        phenotypes=phenotypes,
        starts=[jobs.starts[index] for index in used],
        start_of=start_of,
    )


def together(outcomes: Sequence[Outcome]) -> Outcome:
    return Outcome(*(joined(list(parts)) for parts in zip(*outcomes, strict=True)))
