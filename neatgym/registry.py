"""Finding plugins, and the names that they register."""

import functools
import importlib
import importlib.metadata
import importlib.util
import logging
import os
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from types import ModuleType
from typing import Any

import cloudpickle
import pluggy

from neatgym import hookspecs
from neatgym.errors import NeatgymError, unknown
from neatgym.strategies import Episodes, Fitness, Selection, Strategy, Weights, fitness_from
from neatgym.tasks import Task

SEAMS: dict[str, type[Strategy]] = {"selection": Selection, "weights": Weights, "fitness": Fitness}
_HOOKS = {name for name in dir(hookspecs) if name.startswith("neatgym_")}
_log = logging.getLogger("neatgym")


class Registry:
    """The installed plugins and the given ones, and what they offer by name."""

    def __init__(self, plugins: Iterable[object] = ()) -> None:
        self.entries: dict[str, dict[str, Any]] = {kind: {} for kind in ("task", *SEAMS)}
        self.broken: list[str] = []
        self.manager = pluggy.PluginManager("neatgym")
        self.manager.add_hookspecs(hookspecs)
        for entry_point in _entry_points():
            try:
                self._adopt(entry_point.load())
            except Exception as error:
                self.broken.append(f"the plugin {entry_point.name!r} ({entry_point.value}) failed: {error!r}")
                _log.warning(self.broken[-1])
        for plugin in [plugins] if isinstance(plugins, str | os.PathLike) else plugins:
            try:
                self._adopt(_imported(plugin) if isinstance(plugin, str | os.PathLike) else plugin)
            except Exception as error:
                raise NeatgymError(f"the plugin {plugin} failed: {type(error).__name__}: {error}") from error

    def selection(self, name: str, strategy: type[Selection]) -> None:
        self._add("selection", name, as_strategy("selection", strategy))

    def weights(self, name: str, strategy: type[Weights]) -> None:
        self._add("weights", name, as_strategy("weights", strategy))

    def fitness(self, name: str, strategy: type[Fitness] | Callable[[Episodes], Any]) -> None:
        self._add("fitness", name, as_strategy("fitness", strategy))

    def task(self, name: str, task: Task) -> None:
        if not isinstance(task, Task):
            raise NeatgymError(f"the task {name!r} must be a neatgym.Task")
        self._add("task", name, task)

    def find(self, kind: str, name: str) -> Any:
        if name not in self.entries[kind]:
            message = f"{unknown(kind, name, self.entries[kind])} (one of your own needs its --plugin)"
            raise NeatgymError("; ".join([message, *self.broken]))
        return self.entries[kind][name]

    def _add(self, kind: str, name: str, entry: object) -> None:
        if name in self.entries[kind]:
            raise NeatgymError(f"the {kind} name {name!r} is taken")
        self.entries[kind][name] = entry

    def _adopt(self, plugin: Any) -> None:
        if self.manager.is_registered(plugin):
            return
        name = str(id(plugin))
        try:
            self.manager.register(plugin, name)
            _check_hooks(plugin, {caller.name for caller in self.manager.get_hookcallers(plugin) or ()})
            for hook in self.manager.hook.neatgym_register.get_hookimpls():
                if hook.plugin is plugin:
                    hook.function(self)
        except Exception:
            self.manager.unregister(name=name)
            raise


def _check_hooks(plugin: object, marked: set[str]) -> None:
    if misnamed := marked - _HOOKS:
        raise NeatgymError(unknown("hook", min(misnamed), _HOOKS))
    if unmarked := _HOOKS.intersection(dir(plugin)) - marked:
        raise NeatgymError(f"the hook {min(unmarked)} lacks the decorator @neatgym.hookimpl")


def as_strategy(seam: str, strategy: Any) -> type[Strategy]:
    if isinstance(strategy, type) and issubclass(strategy, SEAMS[seam]):
        return strategy
    if seam == "fitness" and callable(strategy) and not isinstance(strategy, type):
        return fitness_from(strategy)
    raise NeatgymError(
        f"{seam} must be a name or a subclass of neatgym.{SEAMS[seam].__name__}, not {strategy!r}"
    )


@functools.cache
def _entry_points() -> list[importlib.metadata.EntryPoint]:
    """Ours first, so that a stranger who takes a built-in name is the one who is refused."""
    found = importlib.metadata.entry_points(group="neatgym")
    return sorted(found, key=lambda entry_point: (entry_point.name != "neatgym", entry_point.name))


def _imported(plugin: str | os.PathLike[str]) -> ModuleType:
    path = Path(plugin)
    if path.suffix != ".py":
        return importlib.import_module(str(plugin))
    # A prefix, so that a file called random.py shadows nothing.
    spec = importlib.util.spec_from_file_location(f"neatgym_plugin_{path.stem}", path.resolve(strict=True))
    assert spec is not None and spec.loader is not None
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    # Workers can't import it by that name, so they are sent its code.
    cloudpickle.register_pickle_by_value(module)
    return module
