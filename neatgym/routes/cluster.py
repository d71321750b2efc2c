"""Workers on many machines, through a Dask scheduler that the user runs."""

import concurrent.futures
import contextlib
import functools
from collections.abc import Callable, Iterator
from typing import Any

import cloudpickle
import gymnasium

from neatgym.errors import NeatgymError
from neatgym.neural.interface import Interface
from neatgym.routes.environments import peel
from neatgym.routes.fused import FusedRoute
from neatgym.routes.jobs import Jobs, Outcome, Route
from neatgym.routes.plain import PlainRoute
from neatgym.routes.workers import WorkerRoute

try:
    import distributed
except ImportError as error:
    raise NeatgymError(
        "a cluster needs neatgym's extra 'cluster'. In a clone of neatgym, run: pip install \".[cluster]\""
    ) from error

_SECONDS_TO_ANSWER = 3
_SECONDS_FOR_FIRST_WORKER = 3
_SECONDS_FOR_REPLACEMENT = 60
"""How long a run that has lost every worker waits for a new one."""
_SECONDS_BETWEEN_ROLL_CALLS = 1


class ClusterRoute(WorkerRoute):
    """Each worker thread plays its shares on the fused route or on the plain one."""

    name = "cluster"

    def __init__(
        self, make: Callable[[], gymnasium.Env], interface: Interface, address: str, fused: bool
    ) -> None:
        super().__init__(functools.partial(_local_route, make, interface, fused))
        self._address = address
        try:
            self._client = distributed.Client(address, timeout=_SECONDS_TO_ANSWER, set_as_default=False)
        except (OSError, ValueError) as error:
            raise NeatgymError(f"no Dask scheduler answers at {address}: {error}") from None
        self._executor = _SealedExecutor(self._client)
        with contextlib.ExitStack() as on_error:
            on_error.callback(self.close)
            self._await_worker(_SECONDS_FOR_FIRST_WORKER)
            on_error.pop_all()

    def worker_count(self) -> int:
        with self._talking():
            return max(1, sum(self._client.nthreads().values()))

    def run(self, jobs: Jobs) -> Outcome:
        try:
            return super().run(jobs)
        except distributed.KilledWorker as error:
            raise NeatgymError(
                f"the same episodes killed {error.allowed_failures + 1} Dask workers in turn: see their logs"
            ) from error
        except concurrent.futures.CancelledError as error:
            raise self._lost() from error

    def wait(self, futures: list[concurrent.futures.Future[Outcome]]) -> None:
        """Dask plays a lost worker's shares again, but with no worker left it would wait for ever."""
        while True:
            done, waiting = concurrent.futures.wait(
                futures, _SECONDS_BETWEEN_ROLL_CALLS, concurrent.futures.FIRST_EXCEPTION
            )
            super().wait(list(done))
            if not waiting:
                return
            self._await_worker(_SECONDS_FOR_REPLACEMENT)

    def close(self) -> None:
        self._client.close()

    def _await_worker(self, seconds: float) -> None:
        with self._talking():
            try:
                self._client.wait_for_workers(1, timeout=seconds)
            except TimeoutError:
                raise NeatgymError(
                    f"the Dask scheduler at {self._address} has had no workers for {seconds} s: "
                    f"start some with `dask worker {self._address}`"
                ) from None

    @contextlib.contextmanager
    def _talking(self) -> Iterator[None]:
        if self._client.status != "running":
            raise self._lost()
        try:
            yield
        except OSError as error:
            raise self._lost() from error

    def _lost(self) -> NeatgymError:
        return NeatgymError(f"lost the connection to the Dask scheduler at {self._address}")


class _SealedExecutor(concurrent.futures.Executor):
    """Sends each call as bytes. Dask would search its arguments for tasks, and take them apart."""

    def __init__(self, client: distributed.Client) -> None:
        self._executor = client.get_executor(pure=False)

    def submit(
        self, function: Callable[..., Any], /, *arguments: Any, **keywords: Any
    ) -> concurrent.futures.Future[Any]:
        return self._executor.submit(
            _play_share, cloudpickle.dumps(functools.partial(function, *arguments, **keywords))
        )


def _play_share(sealed: bytes) -> Any:
    return cloudpickle.loads(sealed)()


def _local_route(make: Callable[[], gymnasium.Env], interface: Interface, fused: bool) -> Route:
    return FusedRoute(peel(make())[0], interface, 1) if fused else PlainRoute(make, interface)
