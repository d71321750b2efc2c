"""numba's disk cache, keyed by all of neatgym's sources and kept where no other user can write.

numba's own looks only at a function's file, though constants and callees from other files are compiled in.
The agent's kernels use this module too: it is here because the environments import no other package.
"""

import contextlib
import functools
import hashlib
import importlib.util
import os
import shutil
import stat
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numba
from numba.core import caching
from numba.misc.appdirs import user_cache_dir

_PACKAGES = "neatgym", "neatgym_envs", "neatgym_plugins"
_PREFIX = "neatgym-code-"
# Windows has none, and its permissions don't show in a folder's mode.
_USER = os.geteuid() if hasattr(os, "geteuid") else None


def cached_njit(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """`numba.njit(cache=True)`, but a function with no file, or no folder to use, is compiled each time."""

    def decorate(function: Callable[..., Any]) -> Any:
        dispatcher = numba.njit(**options)(function)
        source = Path(function.__code__.co_filename)
        with contextlib.suppress(OSError):
            if source.is_file() and (folder := _folder_for(source.absolute().parent)):
                dispatcher._cache = _Cache(_Locator(function, folder))
        return dispatcher

    return decorate


@functools.cache
def sources_key() -> str:
    """A hash of every module in the three packages, none of which it imports."""
    digest = hashlib.sha256()
    for spec in filter(None, map(importlib.util.find_spec, _PACKAGES)):
        for root in spec.submodule_search_locations or ():
            for name, path in _modules(root):
                with open(path, "rb", buffering=0) as file:  # noqa: PTH123 - pathlib would double the time
                    digest.update(os.fsencode(name) + b"\0" + file.read() + b"\0")
    return digest.hexdigest()[:16]


def _modules(folder: str) -> Iterator[tuple[str, str]]:
    for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
        if entry.name.endswith(".py") and entry.is_file():
            yield entry.name, entry.path
        elif entry.name != "__pycache__" and entry.is_dir():
            yield from _modules(entry.path)


@functools.cache
def _folder_for(sources: Path) -> Path | None:
    """Each key has a folder of its own, so that old and new processes never share a file."""
    for place in _places(sources):
        with contextlib.suppress(OSError):
            folder = place.resolve() / (_PREFIX + sources_key())
            is_new = not folder.exists()
            _make_private(folder)
            if is_new:
                for stale in set(folder.parent.glob(_PREFIX + "*")) - {folder}:
                    shutil.rmtree(stale, ignore_errors=True)
            return folder
    return None


def _places(sources: Path) -> Iterator[Path]:
    """numba's own places in its order, and then one for a user with no home."""
    name = f"{sources.name}-{hashlib.sha256(bytes(sources)).hexdigest()[:16]}"
    if numba.config.CACHE_DIR:
        yield Path(numba.config.CACHE_DIR, name)
    if _USER is not None:
        yield sources / "__pycache__"
    # With no home, the path starts with a bare ~.
    if (home := Path(user_cache_dir("neatgym", appauthor=False))).is_absolute():
        yield home / name
    yield Path(tempfile.gettempdir(), f"neatgym-{_USER}", name)


def _make_private(folder: Path) -> None:
    """Make a folder to write in. Raises `OSError` if another user could fill it, or swap it for their own."""
    for path in (*reversed(folder.parents), folder):
        if not path.exists():
            path.mkdir(0o700 if path == folder else 0o755, exist_ok=True)
        status = path.lstat()
        # In a sticky folder such as /tmp, others can add entries but not replace ours.
        guarded = status.st_mode & stat.S_ISVTX and path != folder
        shared = status.st_mode & (stat.S_IWGRP | stat.S_IWOTH) and not guarded
        if _USER is not None and (shared or status.st_uid not in (0, _USER)):
            raise PermissionError(f"other users can write to {path}")
    tempfile.TemporaryFile(dir=folder).close()


class _Locator(caching._SourceFileBackedLocatorMixin, caching._CacheLocator):
    """The mixin also stamps the cache with the function's own file, which may be a plugin's."""

    def __init__(self, function: Callable[..., Any], folder: Path) -> None:
        self.function, self._folder = function, folder
        self._py_file, self._lineno = function.__code__.co_filename, function.__code__.co_firstlineno

    def get_cache_path(self) -> str:
        return str(self._folder)

    def ensure_cache_path(self) -> None:
        _make_private(self._folder)


class _Storage(caching.CompileResultCacheImpl):
    """Takes a locator, where numba's would search a list that is shared with all other code."""

    def __init__(self, locator: _Locator) -> None:
        self._locator, self._lineno = locator, locator._lineno
        name = f"{Path(locator._py_file).stem}.{locator.function.__qualname__}"
        self._filename_base = self.get_filename_base(name, getattr(sys, "abiflags", ""))


class _Cache(caching.FunctionCache):
    """The folder is checked at each use, as a cleaner may have removed it. A failure only costs compiling."""

    def __init__(self, locator: _Locator) -> None:
        self._impl_class = lambda _: _Storage(locator)
        super().__init__(locator.function)

    def load_overload(self, signature: Any, context: Any) -> Any:
        # An entry names its function's module, which a worker may know only by the code that it was sent.
        with contextlib.suppress(OSError, ImportError):
            self._impl.locator.ensure_cache_path()
            return super().load_overload(signature, context)
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        with contextlib.suppress(OSError):
            super().save_overload(signature, result)
