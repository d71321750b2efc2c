"""Playing in other processes, behind a `concurrent.futures` executor."""

import concurrent.futures
import functools
import itertools
import math
import os
import signal
import threading
import time
import uuid
from collections.abc import Callable

import cloudpickle
import gymnasium
import loky
import numpy as np

from neatgym.errors import NeatgymError
from neatgym.neural import networks
from neatgym.neural.interface import Interface
from neatgym.routes.jobs import Jobs, Outcome, Route, joined
from neatgym.routes.plain import PlainRoute

_worker = threading.local()


class WorkerRoute:
    """Each worker plays on a route of its own, which `build` makes there. Subclasses give the executor."""

    name = "plain"
    _executor: concurrent.futures.Executor

    def __init__(self, build: Callable[[], Route]) -> None:
        self._token = uuid.uuid4().hex
        try:
            self._recipe = cloudpickle.dumps(build)
        except Exception as error:
            raise NeatgymError(f"the environment can't be sent to workers: {error}") from error

    def worker_count(self) -> int:
        raise NotImplementedError

    def run(self, jobs: Jobs) -> Outcome:
        futures = []
        for first, end in itertools.pairwise(_cuts(len(jobs.start_of), self.worker_count())):
            wiring = networks.take(jobs.wiring, np.arange(first, end))
            share = jobs._replace(wiring=wiring, start_of=jobs.start_of[first:end])
            futures.append(self._executor.submit(_run_in_worker, self._token, self._recipe, share))
        self.wait(futures)
        numbers, quiet, synapses = zip(*(future.result() for future in futures), strict=True)
        return Outcome(joined(list(numbers)), np.concatenate(quiet), np.concatenate(synapses))

    def wait(self, futures: list[concurrent.futures.Future[Outcome]]) -> None:
        """Until all are done, or one fails."""
        for future in concurrent.futures.as_completed(futures):
            future.result()


class ProcessRoute(WorkerRoute):
    """Workers on this machine."""

    _executor: loky.ProcessPoolExecutor

    def __init__(self, make: Callable[[], gymnasium.Env], interface: Interface, workers: int) -> None:
        super().__init__(functools.partial(PlainRoute, make, interface))
        self._workers = workers
        self._executor = loky.ProcessPoolExecutor(
            workers, initializer=_follow_parent, initargs=(os.getpid(),)
        )

    def worker_count(self) -> int:
        return self._workers

    def run(self, jobs: Jobs) -> Outcome:
        try:
            return super().run(jobs)
        except loky.BrokenProcessPool as error:
            raise NeatgymError(f"a worker process died: {' '.join(str(error).split())}") from error

    def close(self) -> None:
        self._executor.shutdown(kill_workers=True)


def _cuts(count: int, workers: int) -> list[int]:
    """Shares that shrink towards the end, so that few messages are sent and no worker is left waiting."""
    cuts = [0]
    while cuts[-1] < count:
        cuts.append(cuts[-1] + math.ceil((count - cuts[-1]) / (2 * workers)))
    return cuts


def _follow_parent(parent: int) -> None:
    """Leave Ctrl-C to the parent, and don't outlive it if it is killed."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if os.name == "posix":
        threading.Thread(target=watch, daemon=True).start()


def _run_in_worker(token: str, recipe: bytes, jobs: Jobs) -> Outcome:
    if getattr(_worker, "token", None) != token:
        if hasattr(_worker, "route"):
            _worker.route.close()
        _worker.route, _worker.token = cloudpickle.loads(recipe)(), token
    return _worker.route.run(jobs)
