"""From an id or a function to environments."""

import dataclasses
import functools
import importlib
import inspect
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

import gymnasium
from gymnasium.envs.registration import EnvSpec, load_env_creator

from neatgym.core.errors import NeatgymError, unknown
from neatgym_envs import families

EnvMaker = Callable[..., gymnasium.Env]


def find_spec(env_id: str, other_names: Iterable[str] = ()) -> EnvSpec:
    """The spec of `id` or `module:id`. The module is imported, so pass only what the user asked for."""
    module, _, name = env_id.rpartition(":")
    if env_id.endswith(".py") or module.endswith(".py"):
        raise NeatgymError(
            f"{env_id!r} names a file: give the id that it registers, and pass the file with --plugin"
        )
    try:
        if module:
            importlib.import_module(module)
    except (ImportError, TypeError) as error:
        raise NeatgymError(f"can't import the module of {env_id!r}: {error}") from None
    _register_family(name)
    if name not in gymnasium.registry:
        message = unknown("task", name, [*other_names, *gymnasium.registry]).partition("; choose")[0]
        if module:
            raise NeatgymError(
                f"{message} ({module} was imported, but no gymnasium.register in it gave that id)"
            )
        raise NeatgymError(f"{message} (a task is in `neatgym list`, a Gymnasium id, or from a --plugin)")
    return gymnasium.registry[name]


def _register_family(name: str) -> None:
    try:
        if name not in gymnasium.registry:
            families.register_family(name)
    except ImportError as error:
        raise NeatgymError(str(error)) from None


def stored_id(env_id: str) -> str:
    """An id that came from a file, without the module that it may ask to import."""
    module, _, name = env_id.rpartition(":")
    _register_family(name)
    if name not in gymnasium.registry:
        hint = f"--plugin {module}" if module else "--plugin, naming the module or file that registers it"
        raise NeatgymError(
            f"{name!r} is not registered: pass {hint}. Code that a saved file names is never imported unasked"
        )
    return name


class Maker(NamedTuple):
    """Workers can be sent it: it holds the spec rather than the id."""

    make: Callable[[], gymnasium.Env]
    registered: bool
    """Whether all of the env, wrappers included, comes from an id."""
    makes_anew: bool
    """False for a user's function, which may hand out an instance of their own."""

    @staticmethod
    def of(env: str | EnvMaker, keywords: Mapping[str, Any]) -> Maker:
        if callable(env):
            return Maker(functools.partial(_call, env, **keywords), False, isinstance(env, type))
        spec = families.quickest(find_spec(env))
        by_name = isinstance(spec.entry_point, str | type)
        return Maker(functools.partial(_make, _sendable(spec), **keywords), True, by_name)

    def registering(self, made: gymnasium.Env) -> Maker:
        """For workers that don't know the id which a function used, such as one from a script."""
        spec = made.unwrapped.spec
        if self.registered or spec is None or spec.id not in gymnasium.registry:
            return self
        known = _sendable(gymnasium.registry[spec.id])
        return self._replace(make=functools.partial(_register_and_call, known, self.make))


def _sendable(spec: EnvSpec) -> EnvSpec:
    """With the creator itself in place of a name that another process can't import."""
    if isinstance(spec.entry_point, str) and spec.entry_point.startswith(("__main__:", "neatgym_plugin_")):
        creator: Any = load_env_creator(spec.entry_point)
        return dataclasses.replace(spec, entry_point=creator)
    return spec


def _register_and_call(spec: EnvSpec, make: EnvMaker) -> gymnasium.Env:
    gymnasium.registry.setdefault(spec.id, spec)
    return make()


def _call(function: EnvMaker, /, **keywords: Any) -> gymnasium.Env:
    _check_keywords(function, keywords)
    env = function(**keywords)
    if not isinstance(env, gymnasium.Env):
        raise NeatgymError(f"the task's function must return a gymnasium.Env, not {type(env).__name__}")
    return env


def _make(spec: EnvSpec, /, **keywords: Any) -> gymnasium.Env:
    try:
        creator = (
            load_env_creator(spec.entry_point) if isinstance(spec.entry_point, str) else spec.entry_point
        )
        _check_keywords(creator, keywords.keys() - {"max_episode_steps", "disable_env_checker"})
        return gymnasium.make(spec, **keywords)
    except NeatgymError:
        raise
    except (AssertionError, ImportError, LookupError, TypeError, ValueError, gymnasium.error.Error) as error:
        given = f" with {keywords}" if keywords else ""
        cause = str(error).partition(" was raised from the environment creator")[0]
        raise NeatgymError(f"can't make {spec.id}{given}: {cause}") from error


def takes(creator: Any, keyword: str) -> bool:
    parameters = inspect.signature(creator).parameters.values()
    return any(one.name == keyword or one.kind == one.VAR_KEYWORD for one in parameters)


def _check_keywords(creator: Any, keywords: Iterable[str]) -> None:
    for name in keywords:
        if not takes(creator, name):
            parameters = inspect.signature(creator).parameters
            raise NeatgymError(unknown("setting", f"env.{name}", (f"env.{known}" for known in parameters)))
