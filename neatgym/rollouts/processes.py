"""Workers on this machine."""

import contextlib
import os
import signal
import threading
import time
from typing import Any

import loky

from neatgym.core import clock
from neatgym.core.errors import NeatgymError
from neatgym.rollouts.jobs import Jobs, Outcome
from neatgym.rollouts.workers import Recipe, WorkerBackend, close_stations

_SECONDS_TO_CLOSE = 5.0
_closed: Any = None
"""In a worker: the semaphore by which it tells that its envs are closed."""


class ProcessBackend(WorkerBackend):
    _executor: loky.ProcessPoolExecutor

    def __init__(self, recipe: Recipe, workers: int) -> None:
        super().__init__(recipe)
        context = loky.backend.get_context()
        self._workers, self._used = workers, False
        self._stop, self._closed = context.Semaphore(0), context.Semaphore(0)
        self._executor = loky.ProcessPoolExecutor(
            workers, initializer=_follow_parent, initargs=(os.getpid(), self._stop, self._closed)
        )

    def worker_count(self) -> int:
        return self._workers

    def run(self, jobs: Jobs) -> Outcome:
        self._used = True
        try:
            return super().run(jobs)
        except loky.BrokenProcessPool as error:
            raise NeatgymError(f"a worker process died: {' '.join(str(error).split())}") from error

    def close(self) -> None:
        """The workers drop their episodes and close their envs. Then they are killed, also if they hang."""
        try:
            with contextlib.suppress(loky.BrokenProcessPool):
                for _ in range(self._workers * self._used):
                    self._stop.release()
                    self._executor.submit(_retire, self._token)
                deadline = time.monotonic() + _SECONDS_TO_CLOSE
                for _ in range(self._workers * self._used):
                    self._closed.acquire(timeout=max(0, deadline - time.monotonic()))
        finally:
            self._executor.shutdown(kill_workers=True)


def _follow_parent(parent: int, stop: Any, closed: Any) -> None:
    """Leave Ctrl-C to the parent, stop playing when it says so, and don't outlive it if it is killed."""
    global _closed
    _closed = closed

    def watch() -> None:
        while not stop.acquire(timeout=0.2) and (os.name != "posix" or os.getppid() == parent):
            pass
        clock.run_out()
        time.sleep(_SECONDS_TO_CLOSE * (os.getppid() == parent))
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()


def _retire(token: str) -> None:
    """It doesn't return, so that each worker takes exactly one of these calls."""
    try:
        close_stations(token)
    finally:
        _closed.release()
        threading.Event().wait()
