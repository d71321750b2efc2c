"""Finding plugins, and the names that they register."""

import functools
import importlib
import importlib.metadata
import importlib.util
import inspect
import logging
import os
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from types import ModuleType, SimpleNamespace
from typing import Any

import cloudpickle
import pluggy

from neatgym.core.errors import NeatgymError, unknown
from neatgym.core.hooks import hookspec
from neatgym.evaluation.fitness import Episodes, Fitness, fitness_from
from neatgym.evaluation.strategy import Strategy
from neatgym.evaluation.tasks import Task
from neatgym.genomes import functions
from neatgym.runs import observers
from neatgym.runs.presets import Preset
from neatgym.search.mutation import Mutation
from neatgym.search.search import Search
from neatgym.search.selection import Selection
from neatgym.search.weights import Weights

SEAMS = ("search", "selection", "weights", "fitness")
"""The settings that each name one strategy."""
_KINDS: dict[str, tuple[type[Strategy], ...]] = {
    "search": (Search,),
    "selection": (Selection,),
    "weights": (Weights, Search),
    "mutation": (Mutation,),
    "fitness": (Fitness,),
}


@hookspec
def neatgym_register(registry: Registry) -> None:
    """The plugin is being loaded. Add strategies and tasks by name, with the methods of `Registry`."""


_SPECS = SimpleNamespace(
    neatgym_register=neatgym_register,
    **{name: spec for name, spec in vars(observers).items() if name.startswith("neatgym_")},
)
_HOOKS = set(vars(_SPECS))
_log = logging.getLogger("neatgym")


class Registry:
    """The installed plugins and the given ones, and what they offer by name."""

    def __init__(self, plugins: Iterable[object] = ()) -> None:
        self.entries: dict[str, dict[str, Any]] = {
            kind: {} for kind in ("task", *_KINDS, "activation", "aggregation", "preset")
        }
        """All that is registered: by its kind, such as "task" or "weights", and then by its name."""
        self.broken: list[str] = []
        self.manager = pluggy.PluginManager("neatgym")
        self.manager.add_hookspecs(_SPECS)  # type: ignore[arg-type]
        for entry_point in _entry_points():
            try:
                self._adopt(entry_point.load())
            except Exception as error:
                self.broken.append(f"the plugin {entry_point.name!r} ({entry_point.value}) failed: {error!r}")
                _log.warning(self.broken[-1])
        for plugin in [plugins] if isinstance(plugins, str) or not isinstance(plugins, Iterable) else plugins:
            try:
                self._adopt(_as_plugin(plugin))
            except Exception as error:
                raise NeatgymError(f"the plugin {plugin} failed: {type(error).__name__}: {error}") from error

    def observer(self, plugin: object) -> None:
        """Add a module or an object with further hooks."""
        self._adopt(plugin)

    def search(self, name: str, strategy: type[Search]) -> None:
        """Offer a `Search` under `--search`."""
        self._add("search", name, as_strategy("search", strategy))

    def mutation(self, name: str, strategy: type[Mutation]) -> None:
        """Offer a `Mutation` under `--mutations`.

        Those that a key of `structure` switches on act in the order in which they were registered.
        """
        self._add("mutation", name, as_strategy("mutation", strategy))

    def selection(self, name: str, strategy: type[Selection]) -> None:
        """Offer a `Selection` under `--selection`."""
        self._add("selection", name, as_strategy("selection", strategy))

    def weights(self, name: str, strategy: type[Weights | Search]) -> None:
        """Offer `Weights` under `--weights`. A `Search` may go here too, and then replaces the search."""
        self._add("weights", name, as_strategy("weights", strategy))

    def fitness(self, name: str, strategy: type[Fitness] | Callable[[Episodes], Any]) -> None:
        """Offer a `Fitness`, or a function of `Episodes`, under `--fitness`."""
        self._add("fitness", name, as_strategy("fitness", strategy))

    def task(self, name: str, task: Task) -> None:
        """Offer a `Task` to `train`."""
        if not isinstance(task, Task):
            raise NeatgymError(f"the task {name!r} must be a neatgym.Task")
        self._add("task", name, task)

    def activation(
        self, name: str, function: Callable[[float], float], span: tuple[float, float] = (-1.0, 1.0)
    ) -> None:
        """Offer a function of one float, which numba compiles, under `structure.activations`.

        `span` has the outputs that stand for the lowest and the highest action.
        """
        self._offer(functions.Activation(function, name, span))

    def aggregation(self, name: str, function: Callable[[Any], float], empty: float = 0.0) -> None:
        """Offer a function of a neuron's weighted inputs, as an array, under `structure.aggregations`.

        `empty` is its value for a neuron with no inputs.
        """
        self._offer(functions.Aggregation(function, name, float(empty)))

    def preset(self, name: str, preset: Preset) -> None:
        """Offer a `Preset` under `--preset`."""
        if not isinstance(preset, Preset):
            raise NeatgymError(f"the preset {name!r} must be a neatgym.Preset")
        self._add("preset", name, preset)

    def _offer(self, function: functions.Function) -> None:
        self._add(function.kind, function.name, function)
        functions.offer(function)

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


def registry_for(plugins: Iterable[object]) -> Registry:
    """For a caller that registers nothing more. Making one takes as long as a small run does."""
    return Registry(plugins) if plugins else _installed_only(tuple(_entry_points()))


@functools.cache
def _installed_only(_: tuple[importlib.metadata.EntryPoint, ...]) -> Registry:
    return Registry()


def _check_hooks(plugin: object, marked: set[str]) -> None:
    if misnamed := marked - _HOOKS:
        raise NeatgymError(unknown("hook", min(misnamed), _HOOKS))
    if unmarked := _HOOKS.intersection(dir(plugin)) - marked:
        raise NeatgymError(f"the hook {min(unmarked)} lacks the decorator @neatgym.hookimpl")


def as_strategy(seam: str, strategy: Any) -> type[Strategy]:
    if isinstance(strategy, type) and issubclass(strategy, _KINDS[seam]):
        return strategy
    if seam == "fitness" and callable(strategy) and not isinstance(strategy, type):
        return fitness_from(strategy)
    raise NeatgymError(
        f"{seam} must be a name or a subclass of neatgym.{_KINDS[seam][0].__name__}, not {strategy!r}"
    )


@functools.cache
def _entry_points() -> list[importlib.metadata.EntryPoint]:
    """Ours first, so that a stranger who takes a built-in name is the one who is refused."""
    found = importlib.metadata.entry_points(group="neatgym")
    return sorted(found, key=lambda entry_point: (entry_point.name != "neatgym", entry_point.name))


def _as_plugin(given: Any) -> object:
    """pluggy looks for hooks among an object's attributes, so a lone function needs a holder."""
    if isinstance(given, str | os.PathLike):
        return _imported(given)
    if not inspect.isroutine(given):
        return given
    if given.__name__ not in _HOOKS and not hasattr(given, "neatgym_impl"):
        raise NeatgymError("a function must be a hook, marked with @neatgym.hookimpl")
    holder = ModuleType(given.__name__)
    setattr(holder, given.__name__, given)
    return holder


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
