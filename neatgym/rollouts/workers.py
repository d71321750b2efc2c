"""Playing in other processes, behind a `concurrent.futures` executor."""

import concurrent.futures
import itertools
import math
import sys
import threading
import time
import uuid
from collections.abc import Callable
from typing import Any, NamedTuple

import cloudpickle
import numpy as np

from neatgym.core import clock
from neatgym.core.errors import NeatgymError
from neatgym.networks import batch
from neatgym.networks.interface import Interface
from neatgym.rollouts.environments import Maker
from neatgym.rollouts.instances import Instances
from neatgym.rollouts.jobs import Backend, Jobs, Outcome, joined


class Recipe(NamedTuple):
    """How a worker makes the back end that it plays on."""

    choose: Callable[[Instances, Interface, Any], Backend]
    maker: Maker
    remembers: bool
    interface: Interface
    wishes: Any
    threaded: bool = False
    """Whether several threads of a process may be given jobs."""


class WorkerBackend:
    """Shares jobs out. Subclasses give the executor."""

    route = "plain"
    _executor: concurrent.futures.Executor

    def __init__(self, recipe: Recipe) -> None:
        self._token = uuid.uuid4().hex
        try:
            self._recipe = cloudpickle.dumps(recipe)
        except Exception as error:
            raise NeatgymError(f"the environment can't be sent to workers: {error}") from error

    def worker_count(self) -> int:
        raise NotImplementedError

    def run(self, jobs: Jobs) -> Outcome:
        recorders = {name: recorder._replace(collect=None) for name, recorder in jobs.recorders.items()}
        # Only the time of day means the same in another process.
        jobs = jobs._replace(recorders=recorders, deadline=jobs.deadline - clock.now() + time.time())
        futures = [
            self._executor.submit(_play, self._token, self._recipe, _share(jobs, first, end))
            for first, end in itertools.pairwise(cuts(len(jobs.start_of), self.worker_count()))
        ]
        self.wait(futures)
        numbers, records = zip(*(future.result() for future in futures), strict=True)
        return Outcome(joined(list(numbers)), joined(list(records)))

    def wait(self, futures: list[concurrent.futures.Future[Outcome]]) -> None:
        """Until all are done, or one fails."""
        for future in concurrent.futures.as_completed(futures):
            future.result()


def cuts(count: int, workers: int) -> list[int]:
    """Shares that shrink towards the end, so that few messages are sent and no worker is left waiting."""
    ends = [0]
    while ends[-1] < count:
        ends.append(ends[-1] + math.ceil((count - ends[-1]) / (2 * workers)))
    return ends


def _share(jobs: Jobs, first: int, end: int) -> Jobs:
    used, start_of = np.unique(jobs.start_of[first:end], return_inverse=True)
    phenotypes = batch.take(jobs.phenotypes, np.arange(first, end))
    return jobs._replace(
        phenotypes=phenotypes, starts=[jobs.starts[index] for index in used], start_of=start_of
    )


class _Station:
    """A worker's back end, on which one thread plays at a time."""

    def __init__(self, recipe: Recipe) -> None:
        self._turn, self._instances = threading.Lock(), Instances(recipe.maker, recipe.remembers)
        self.for_all_threads = recipe.threaded and not self._instances.independent(recipe.interface)
        self._backend = recipe.choose(self._instances, recipe.interface, recipe.wishes)

    def run(self, jobs: Jobs) -> Outcome:
        with self._turn:
            # Always finite, so that `clock.run_out` reaches a job that is being played.
            deadline = min(jobs.deadline - time.time() + clock.now(), sys.float_info.max)
            return self._backend.run(jobs._replace(deadline=deadline))

    def close(self) -> None:
        self._backend.close()
        self._instances.close()


_stations: dict[str, dict[int, _Station]] = {}
"""By a run's token, and then by thread."""
_opening = threading.Lock()


def _play(token: str, recipe: bytes, jobs: Jobs) -> Outcome:
    with _opening:
        stations, thread = _stations.setdefault(token, {}), threading.get_ident()
        if thread not in stations:
            first = next(iter(stations.values()), None)
            if first is None:
                stations[thread] = _Station(cloudpickle.loads(recipe))
            else:
                shared = first.for_all_threads
                stations[thread] = (
                    first if shared else _Station(cloudpickle.loads(recipe)._replace(threaded=False))
                )
    return stations[thread].run(jobs)


def close_stations(token: str) -> None:
    """Close the envs that this process made for a run."""
    for station in set(_stations.pop(token, {}).values()):
        station.close()
