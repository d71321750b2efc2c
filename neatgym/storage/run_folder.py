"""A run on disk. Every file is replaced whole, and the checkpoint alone decides where `resume` goes on."""

import contextlib
import csv
import io
import json
import logging
import time
from collections.abc import Iterator
from pathlib import Path

import filelock
import tomli_w

from neatgym.configuration import UNSET, swapped
from neatgym.errors import NeatgymError
from neatgym.hookspecs import hookimpl
from neatgym.loop.training import Run
from neatgym.policy import Policy
from neatgym.results import Generation, Result
from neatgym.settings import Settings
from neatgym.storage.checkpoint import CHECKPOINT, save_checkpoint
from neatgym.storage.files import write_text
from neatgym.storage.formats import stamp, survives_json
from neatgym.storage.policy_file import ANCESTOR, CHAMPION

CONFIG, HISTORY, RESULT, REPORT = "config.toml", "history.csv", "result.json", "report.html"
_LOCK = ".lock"
_LEAST_SECONDS_BETWEEN_SAVES = 1.0
_MOST_TIME_SPENT_SAVING = 0.01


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
    with locked(folder):
        check_unused(folder)
        yield


def discard(folder: Path) -> None:
    """Remove a run that was refused in its first generation, so that its folder can be used again."""
    for name in (CHECKPOINT, CONFIG, ANCESTOR, _LOCK):
        (folder / name).unlink(missing_ok=True)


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


def config_text(settings: Settings) -> str:
    for name, value in settings.env.items():
        if not survives_json(value):
            raise NeatgymError(
                f"a saved run's settings must be plain data (text, numbers, lists and dicts), but env.{name} "
                f"is {value!r:.80}: pass a function that makes the env as the task"
            )
    try:
        return tomli_w.dumps(stamp("config") | swapped(settings.model_dump(), None, UNSET))
    except TypeError as error:
        raise NeatgymError(f"a saved run's settings must be plain data: {error}") from None


class Recorder:
    """The observer that keeps a run's folder up to date."""

    def __init__(self, folder: Path, ancestor: Policy | None = None) -> None:
        self._folder, self._ancestor = folder, ancestor
        self._due = 0.0

    @hookimpl
    def neatgym_run_start(self, run: Run) -> None:
        save_checkpoint(run, self._folder / CHECKPOINT)
        if self._ancestor is not None:
            self._ancestor.save(self._folder / ANCESTOR)
        write_text(self._folder / CONFIG, config_text(run.settings))
        for outdated in (RESULT, REPORT):
            (self._folder / outdated).unlink(missing_ok=True)

    @hookimpl(tryfirst=True)
    def neatgym_generation_end(self, run: Run) -> None:
        if time.monotonic() >= self._due or run.over:
            began = time.monotonic()
            save_checkpoint(run, self._folder / CHECKPOINT)
            self._write_views(run)
            spent = time.monotonic() - began
            self._due = time.monotonic() + max(_LEAST_SECONDS_BETWEEN_SAVES, spent / _MOST_TIME_SPENT_SAVING)

    @hookimpl(tryfirst=True)
    def neatgym_run_end(self, run: Run, result: Result) -> None:
        self._write_views(run, result)
        summary = result.summary() | {"test_returns": result.test_returns}
        del summary["run"]
        write_text(self._folder / RESULT, json.dumps(summary) + "\n")
        from neatgym.reporting import report

        try:
            report(self._folder, run.task.table or run.task.final_env or run.task.env)
        except NeatgymError as error:
            logging.getLogger("neatgym").warning("The run is saved, but it has no report: %s", error)

    def _write_views(self, run: Run, result: Result | None = None) -> None:
        table = io.StringIO()
        csv.writer(table, lineterminator="\n").writerows([Generation._fields, *run.history])
        write_text(self._folder / HISTORY, table.getvalue())
        (result.policy if result else run.policy()).save(self._folder / CHAMPION)
