"""From the options that commands share to what the library takes."""

import contextlib
import itertools
import os
import re
import shlex
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from neatgym.core.errors import NeatgymError, unknown
from neatgym.runs.configuration import merged

Assignments = Sequence[dict[str, Any]]


def settings_from(flags: dict[str, Any], assignments: Assignments) -> dict[str, Any]:
    """Flags and `--set` as one layer, in which no order matters."""
    settings = dict(flags)
    for key, value in (item for assignment in assignments for item in assignment.items()):
        if key in ("task", "out", "config", "plugins", "run"):
            raise NeatgymError(f"{key} is not a setting: it has a place of its own on the command line")
        below = settings.get(key)
        if isinstance(value, dict) and below is not None:
            value = (below if isinstance(below, dict) else {"name": below}) | value
        elif isinstance(below, dict) and isinstance(value, str):
            value = below | {"name": value}
        settings[key] = value
    return settings


def env_keywords(assignments: Assignments) -> dict[str, Any]:
    settings = merged(*assignments)
    for key, value in settings.items():
        if key != "env" or not isinstance(value, dict):
            raise NeatgymError(unknown("setting", key, ["env.KEYWORD"]))
    return settings.get("env", {})


def new_folder(task: str) -> Path:
    stem = re.sub(r"[^\w.-]+", "-", task.rpartition(":")[2])[:80]
    return next(
        path for number in itertools.count(1) if not (path := Path("runs", f"{stem}-{number}")).exists()
    )


@contextlib.contextmanager
def claimed_folder(task: str, out: str | Path | None) -> Iterator[Path]:
    """`out`, or a new one: made at once, so that commands which start together each get their own."""
    if out:
        yield Path(out)
        return
    while True:
        folder = new_folder(task)
        try:
            folder.mkdir(parents=True)
            break
        except OSError as error:
            if not folder.is_dir():
                raise NeatgymError(f"can't write to {folder}: {error.strerror}") from None
    try:
        yield folder
    finally:
        with contextlib.suppress(OSError):
            os.removedirs(folder)


def command_tail(run: Path | None, env_id: str | None, plugins: Sequence[str]) -> str:
    """The arguments with which another command can open a run. A module that a file names isn't imported."""
    module = (env_id or "").rpartition(":")[0]
    needed = [word for plugin in dict.fromkeys([*plugins, module]) if plugin for word in ("--plugin", plugin)]
    return " ".join(map(quoted, [str(run), *needed]))


def quoted(word: str) -> str:
    """For this system's shell. Both of Windows' take double quotes, which none of its paths can hold."""
    if sys.platform != "win32":
        return shlex.quote(word)
    return word if re.fullmatch(r"[\w./\\:-]+", word) else '"{}"'.format(word.replace('"', '""'))
