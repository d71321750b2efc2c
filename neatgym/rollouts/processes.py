"""Every core of this machine: this process plays, and so do workers beside it."""

import array
import contextlib
import logging
import mmap
import os
import pickle
import signal
import sys
import tempfile
import threading
import time
import traceback
from collections.abc import Iterator
from multiprocessing.connection import Connection, wait
from pathlib import Path
from typing import Any

import cloudpickle

from neatgym.core import clock
from neatgym.core.errors import NeatgymError
from neatgym.rollouts.jobs import Backend, Jobs, Outcome
from neatgym.rollouts.workers import Recipe, Station, cuts, for_sending, share, together

_SECONDS_ALONE = 0.25
"""A run that plays for less than this is over before a worker could start."""
_SECONDS_TO_CLOSE = 5.0
_NEXT_SHARE, _STOP, _BEGUN = range(3)
"""The board: numbers that all processes see. From `_BEGUN` on, each worker marks that it has started."""


class ProcessBackend:
    """Each process takes the next share that nobody has begun.

    The results don't depend on who plays which.
    """

    def __init__(self, own: Backend, recipe: Recipe, count: int, unasked: bool) -> None:
        """`count` includes this process. `unasked` workers start once they would gain, and may fail to."""
        self._own, self._recipe, self._wanted, self._unasked = own, recipe, count - 1, unasked
        self._processes: dict[Connection, Any] = {}
        self._ready: list[Connection] = []
        self._board: Any = [0] * (_BEGUN + self._wanted)
        self._board_file: Path | None = None
        self._marks: dict[Connection, int] = {}
        self._seconds, self._ends, self.route = 0.0, [0, 1], own.route
        if not unasked:
            recipe.packed()

    def run(self, jobs: Jobs) -> Outcome:
        count = len(jobs.start_of)
        ends, outcomes, playing = (
            _shares(count, self._wanted + 1),
            dict[int, Outcome](),
            list[Connection](),
        )
        self._ends = ends
        self._start_if_due(count)
        self._board[_NEXT_SHARE], message = 0, b""
        while (index := _claim(self._board)) < len(ends) - 1:
            for worker in self._free(playing, len(ends) - 1 - self._board[_NEXT_SHARE]):
                message = message or cloudpickle.dumps((for_sending(jobs), ends))
                # Its first share is kept for it.
                with self._talking(worker):
                    worker.send((_claim(self._board), message))
                playing.append(worker)
            began = clock.now()
            outcomes[index] = self._own.run(share(jobs, ends[index], ends[index + 1]))
            self._seconds += clock.now() - began
            self._start_if_due(count)
        while playing:
            for worker in wait(playing):  # type: ignore[assignment]
                playing.remove(worker)
                outcomes |= self._answer(worker)
        return together([outcomes[index] for index in range(len(ends) - 1)])

    @property
    def progress(self) -> float:
        ends = self._ends
        return ends[min(max(0, self._board[_NEXT_SHARE] - 1 - len(self._ready)), len(ends) - 1)] / ends[-1]

    def close(self) -> None:
        """The workers drop their episodes and close their envs. One that hangs is killed."""
        self._board[_STOP], deadline = 1, time.monotonic() + _SECONDS_TO_CLOSE
        try:
            for worker in self._processes:
                with contextlib.suppress(OSError):
                    worker.send(None)
            for worker in self._processes:
                # One that is still importing has made no env, and now never will.
                with contextlib.suppress(OSError, EOFError):
                    while self._board[self._marks[worker]] and worker.poll(
                        max(0, deadline - time.monotonic())
                    ):
                        worker.recv_bytes()
        finally:
            for worker, process in self._processes.items():
                if process.is_alive():
                    # loky's own `terminate` could be caught.
                    os.kill(process.pid, getattr(signal, "SIGKILL", signal.SIGTERM))
                process.join()
                worker.close()
            self._board = [0, 1]
            if self._board_file is not None:
                with contextlib.suppress(OSError):
                    self._board_file.unlink()
            self._own.close()

    def _free(self, playing: list[Connection], most: int) -> list[Connection]:
        for worker in [worker for worker in self._processes if worker not in self._ready]:
            if not self._unasked or worker.poll():
                self._greet(worker)
        return [worker for worker in self._ready if worker not in playing][: max(0, most)]

    def _greet(self, worker: Connection) -> None:
        try:
            self._answer(worker)
            self._ready.append(worker)
        except Exception as error:
            if not self._unasked:
                raise
            self._go_without(error)
            self._processes.pop(worker).join()
            worker.close()

    def _go_without(self, error: Exception) -> None:
        if self._wanted:
            logging.getLogger("neatgym").info("Playing on one core, since no worker can: %s", error)
        self._wanted = 0

    def _start_if_due(self, jobs: int) -> None:
        missing = min(self._wanted, jobs - 1) - len(self._processes)
        if missing <= 0 or (self._unasked and self._seconds < _SECONDS_ALONE):
            return
        # loky's processes, unlike multiprocessing's, don't run the user's script again.
        from loky.backend import get_context

        try:
            context, packed = get_context(), self._recipe.packed()
            if self._board_file is None:
                with tempfile.NamedTemporaryFile(prefix="neatgym-", delete=False) as file:
                    file.write(array.array("q", self._board))
                self._board_file = Path(file.name)
                self._board = _mapped(self._board_file)
            for _ in range(missing):
                (ours, theirs), mark = context.Pipe(), _BEGUN + len(self._marks)
                process = context.Process(
                    target=_work, args=(packed, theirs, self._board_file, mark, os.getpid())
                )
                process.start()
                self._processes[ours], self._marks[ours] = process, mark
                theirs.close()
        except Exception as error:
            if not self._unasked:
                raise
            self._go_without(error)

    def _answer(self, worker: Connection) -> dict[int, Outcome]:
        with self._talking(worker):
            answer = pickle.loads(worker.recv_bytes())
        if isinstance(answer, BaseException):
            raise answer
        return answer

    @contextlib.contextmanager
    def _talking(self, worker: Connection) -> Iterator[None]:
        try:
            yield
        except EOFError, ConnectionError:
            (process := self._processes[worker]).join(_SECONDS_TO_CLOSE)
            raise NeatgymError(f"a worker process died, with the exit code {process.exitcode}") from None


def _shares(count: int, processes: int) -> list[int]:
    """Finer than for a cluster, since a share costs no message, and a late worker should find some left."""
    return cuts(count, 2 * processes)


def _mapped(path: Path) -> Any:
    with path.open("r+b") as file:
        return memoryview(mmap.mmap(file.fileno(), 0)).cast("q")


def _claim(board: Any) -> int:
    """There is no lock, which a dying worker could keep. At worst two processes play the same share."""
    index = board[_NEXT_SHARE]
    board[_NEXT_SHARE] = index + 1
    return index


def _work(recipe: bytes, parent: Connection, board_file: Path, mark: int, parent_id: int) -> None:
    """A worker's life. Ctrl-C is left to the parent."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    board = _mapped(board_file)
    threading.Thread(target=_watch, args=(board, board_file, parent_id), daemon=True).start()
    board[mark] = 1
    try:
        if not board[_STOP]:
            with contextlib.closing(Station(recipe)) as station:
                if station.instances is not None:
                    station.instances.check_same()
                _serve(station, parent, board)
    except BaseException as error:
        # The parent may be gone.
        with contextlib.suppress(OSError):
            parent.send_bytes(_sendable(error))
    finally:
        if os.getppid() != parent_id:
            board_file.unlink(missing_ok=True)
        sys.stdout.flush()
        os._exit(0)


def _serve(station: Station, parent: Connection, board: Any) -> None:
    outcomes: dict[int, Outcome] = {}
    while True:
        parent.send_bytes(cloudpickle.dumps(outcomes))
        if (order := parent.recv()) is None:
            return
        (jobs, ends), index, outcomes = pickle.loads(order[1]), order[0], {}
        while index < len(ends) - 1:
            try:
                outcomes[index] = station.run(share(jobs, ends[index], ends[index + 1]))
            except BaseException:
                # The others needn't go on.
                board[_NEXT_SHARE] = len(ends)
                raise
            index = _claim(board)


def _watch(board: Any, board_file: Path, parent_id: int) -> None:
    """Stop playing when the parent says so, and don't outlive it if it is killed."""
    while os.name != "posix" or os.getppid() == parent_id:
        time.sleep(0.1)
        if board[_STOP]:
            clock.run_out()
    board_file.unlink(missing_ok=True)
    os._exit(1)


def _sendable(error: BaseException) -> bytes:
    """The user's own exception, with its traceback, if it survives the journey."""
    told = "".join(traceback.format_exception(error))
    if not isinstance(error, NeatgymError):
        error.add_note(f"In a worker process:\n{told}")
    try:
        pickle.loads(packed := cloudpickle.dumps(error))
    except Exception:
        return pickle.dumps(RuntimeError(told))
    return packed
