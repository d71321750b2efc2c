"""Workers on many machines, through a Dask scheduler that the user runs."""

import concurrent.futures
import contextlib
import functools
import itertools
import threading
import uuid
from collections.abc import Callable, Iterator
from typing import Any

import cloudpickle

from neatgym.core.errors import NeatgymError
from neatgym.rollouts.jobs import Jobs, Outcome
from neatgym.rollouts.workers import Recipe, Station, cuts, for_sending, share, together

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


class ClusterBackend:
    """Each worker thread plays its shares on the fused route or on the plain one."""

    route, progress = "cluster", 0.0

    def __init__(self, recipe: Recipe, address: str) -> None:
        self._token, self._recipe = uuid.uuid4().hex, recipe.packed()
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
            sent, spans = for_sending(jobs), itertools.pairwise(cuts(len(jobs.start_of), self.worker_count()))
            futures = [
                self._executor.submit(_play, self._token, self._recipe, share(sent, *span)) for span in spans
            ]
            self._wait(futures)
            return together([future.result() for future in futures])
        except distributed.KilledWorker as error:
            raise NeatgymError(
                f"the same episodes killed {error.allowed_failures + 1} Dask workers in turn: see their logs"
            ) from error
        except concurrent.futures.CancelledError as error:
            raise self._lost() from error

    def _wait(self, futures: list[concurrent.futures.Future[Outcome]]) -> None:
        """Dask plays a lost worker's shares again, but with no worker left it would wait for ever."""
        while True:
            done, waiting = concurrent.futures.wait(
                futures, _SECONDS_BETWEEN_ROLL_CALLS, concurrent.futures.FIRST_EXCEPTION
            )
            self.progress = len(done) / len(futures)
            for future in done:
                future.result()
            if not waiting:
                return
            self._await_worker(_SECONDS_FOR_REPLACEMENT)

    def close(self) -> None:
        try:
            with contextlib.suppress(NeatgymError), self._talking():
                self._client.run(_close_stations, self._token, on_error="ignore")
        finally:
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


_stations: dict[str, dict[int | None, Station]] = {}
"""In a worker: by a run's token, and then by thread. One for all threads is under None."""
_opening = threading.Lock()


def _play(token: str, recipe: bytes, jobs: Jobs) -> Outcome:
    with _opening:
        stations, thread = _stations.setdefault(token, {}), threading.get_ident()
        if not (station := stations.get(None) or stations.get(thread)):
            station = Station(recipe)
            stations[
                thread
                if stations or (station.instances and station.instances.independent(station.recipe.interface))
                else None
            ] = station
    return station.run(jobs)


def _close_stations(token: str) -> None:
    for station in _stations.pop(token, {}).values():
        station.close()
