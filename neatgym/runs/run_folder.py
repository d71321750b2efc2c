"""A run on disk. Every file is replaced whole, and the checkpoint alone decides where `resume` goes on."""

import contextlib
import csv
import io
import json
import logging
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import filelock

from neatgym.core.errors import NeatgymError
from neatgym.core.files import InUseError, write_text
from neatgym.core.hooks import hookimpl
from neatgym.evaluation.history import Generation
from neatgym.evaluation.species import Species
from neatgym.networks.policy import CHAMPION, Policy
from neatgym.runs.checkpoint import CHECKPOINT, Saved, checkpoint_in, read_checkpoint, save_checkpoint
from neatgym.runs.config_file import config_text
from neatgym.runs.loop import Run
from neatgym.runs.results import Result
from neatgym.runs.starting import ANCESTOR

CONFIG, HISTORY, RESULT, REPORT = "config.toml", "history.csv", "result.json", "report.html"
SPECIES = "species.csv"
_log = logging.getLogger("neatgym")
_LOCK = ".lock"
_LEAST_SECONDS_BETWEEN_SAVES = 1.0
_MOST_TIME_SPENT_SAVING = 0.01
_EAGER_SECONDS = 1.0
"""Under ask and tell any generation may be the last, so each is saved until saving has taken this long."""


def check_unused(folder: Path) -> None:
    """What a run leaves when it is killed before its first checkpoint doesn't count."""
    leftovers = {_LOCK, f".{CHECKPOINT}.part"}
    if folder.exists() and (
        not folder.is_dir() or any(path.name not in leftovers for path in folder.iterdir())
    ):
        hint = f", or go on with `neatgym resume {folder}`" if (folder / CHECKPOINT).exists() else ""
        raise NeatgymError(f"{folder} already exists and won't be overwritten: choose another folder{hint}")


@contextlib.contextmanager
def claimed(folder: Path) -> Iterator[None]:
    """Locks a new folder. It is checked first too, so that a stranger's folder gets no lock file."""
    check_unused(folder)
    held = False
    try:
        with locked(folder):
            held = True
            check_unused(folder)
            yield
    finally:
        # Only once it is released: Windows can't remove a file that is held.
        with contextlib.suppress(OSError):
            if held and [path.name for path in folder.iterdir()] == [_LOCK]:
                (folder / _LOCK).unlink()


def keep_in(run: Run, folder: Path, ancestor: Policy | None) -> None:
    """Claim a new folder until the run is closed, and keep it up to date."""

    def free_if_refused(kind: type[BaseException] | None, *_: object) -> None:
        """A run that was refused in its first generation leaves its folder for the next try."""
        if kind and issubclass(kind, NeatgymError) and not run.history and not run.over:
            for name in (CHECKPOINT, CONFIG, ANCESTOR):
                (folder / name).unlink(missing_ok=True)

    # Settings that can't be saved are refused before a folder is made.
    config_text(run.settings)
    run.closing.enter_context(claimed(folder))
    run.closing.push(free_if_refused)
    run.folder = folder
    run.plugins.register(Archivist(folder, ancestor))


@contextlib.contextmanager
def reopened(folder: Path) -> Iterator[tuple[Saved, Callable[[Run], None]]]:
    """The checkpoint, under the folder's lock, and a function that hands both over to the resumed run."""
    path = checkpoint_in(folder)
    with contextlib.ExitStack() as held:

        def adopt(run: Run) -> None:
            run.closing.enter_context(held.pop_all())
            run.folder = folder
            run.plugins.register(Archivist(folder))

        held.enter_context(locked(folder))
        yield Saved(read_checkpoint(path), path), adopt


@contextlib.contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Keeps a second process out. The lock goes with the process, however that ends."""
    lock = filelock.FileLock(folder / _LOCK, blocking=False)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except filelock.Timeout:
        raise NeatgymError(f"another process is running {folder}") from None
    except OSError as error:
        raise NeatgymError(f"can't write to {folder}: {error.strerror}") from None
    try:
        yield
    finally:
        lock.release()


class Archivist:
    """The observer that keeps a run's folder up to date."""

    def __init__(self, folder: Path, ancestor: Policy | None = None) -> None:
        self._folder, self._ancestor = folder, ancestor
        self._due, self._saved = 0.0, 0
        """When to save next, and how many generations the checkpoint holds."""
        self._spent = 0.0

    @hookimpl
    def neatgym_run_start(self, run: Run) -> None:
        self._checkpoint(run)
        if self._ancestor is not None:
            self._ancestor.save(self._folder / ANCESTOR)
        self._config = config_text(run.settings)
        write_text(self._folder / CONFIG, self._config)
        for outdated in (RESULT, REPORT):
            with contextlib.suppress(PermissionError):
                (self._folder / outdated).unlink(missing_ok=True)

    @hookimpl(tryfirst=True)
    def neatgym_generation_end(self, run: Run) -> None:
        if (
            time.monotonic() >= self._due
            or run.over
            or (not run.setup.has_task and self._spent < _EAGER_SECONDS)
        ):
            began = time.monotonic()
            # A file that another program has open is tried again at the next save, and at the end.
            with contextlib.suppress(InUseError):
                self._checkpoint(run)
                run.policy().save(self._folder / CHAMPION)
                self._write_history(run)
            spent = time.monotonic() - began
            self._spent += spent
            self._due = time.monotonic() + max(_LEAST_SECONDS_BETWEEN_SAVES, spent / _MOST_TIME_SPENT_SAVING)

    @hookimpl(tryfirst=True)
    def neatgym_run_end(self, run: Run, result: Result) -> None:
        if self._saved < len(run.history) or not run.history:
            self._checkpoint(run)
        if config_text(run.settings) != self._config:
            # The inputs' scale has come or gone since.
            write_text(self._folder / CONFIG, config_text(run.settings))
        result.policy.save(self._folder / CHAMPION)
        summary = result.summary() | {"test_returns": result.test_returns}
        del summary["run"]
        write_text(self._folder / RESULT, json.dumps(summary) + "\n")
        try:
            self._write_history(run)
            if species := run.species:
                _write_rows(self._folder / SPECIES, [Species._fields, *species])
        except InUseError as error:
            _log.warning("The run is saved, and resuming it brings its history file up to date: %s", error)

    def _checkpoint(self, run: Run) -> None:
        save_checkpoint(run, self._folder / CHECKPOINT)
        self._saved = len(run.history)

    def _write_history(self, run: Run) -> None:
        _write_rows(self._folder / HISTORY, [Generation._fields, *run.history])


def _write_rows(path: Path, rows: list[Any]) -> None:
    table = io.StringIO()
    csv.writer(table, lineterminator="\n").writerows(rows)
    write_text(path, table.getvalue())
