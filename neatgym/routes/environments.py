"""Making a task's environments, and seeing what they offer."""

import dataclasses
import functools
import importlib
import inspect
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import gymnasium
from gymnasium.envs.registration import EnvSpec, load_env_creator
from gymnasium.wrappers import NormalizeReward, OrderEnforcing, PassiveEnvChecker, TimeLimit

from neatgym.errors import NeatgymError, unknown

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
    if name not in gymnasium.registry and name.startswith("ALE/") and not module:
        raise NeatgymError(f"the module ale_py registers Atari's ids: ask for ale_py:{name}")
    if name not in gymnasium.registry:
        message = unknown("task", name, [*other_names, *gymnasium.registry]).partition("; choose")[0]
        if module:
            raise NeatgymError(
                f"{message} ({module} was imported, but no gymnasium.register in it gave that id)"
            )
        raise NeatgymError(f"{message} (a task is in `neatgym list`, a Gymnasium id, or from a --plugin)")
    return gymnasium.registry[name]


def stored_id(env_id: str) -> str:
    """An id that came from a file, without the module that it may ask to import."""
    module, _, name = env_id.rpartition(":")
    if name not in gymnasium.registry:
        hint = f"--plugin {module}" if module else "--plugin, naming the module or file that registers it"
        raise NeatgymError(
            f"{name!r} is not registered: pass {hint}. Code that a saved file names is never imported unasked"
        )
    return name


def env_maker(env: str | EnvMaker, keywords: Mapping[str, Any]) -> EnvMaker:
    """A function that makes the env. Workers can be sent it: it holds the spec rather than the id."""
    if callable(env):
        return functools.partial(_call, env, **keywords)
    return functools.partial(_make, _sendable(find_spec(env)), **keywords)


def with_registration(make: EnvMaker, env: gymnasium.Env) -> EnvMaker:
    """`make`, for workers that don't know the id from which it made `env`, such as one from a script."""
    spec = env.unwrapped.spec
    if spec is None or spec.id not in gymnasium.registry:
        return make
    return functools.partial(_register_and_call, _sendable(gymnasium.registry[spec.id]), make)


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


def _check_keywords(creator: Any, keywords: Iterable[str]) -> None:
    for name in keywords:
        parameters = inspect.signature(creator).parameters
        if name not in parameters and all(other.kind != other.VAR_KEYWORD for other in parameters.values()):
            raise NeatgymError(unknown("setting", f"env.{name}", (f"env.{known}" for known in parameters)))


def peel(env: gymnasium.Env) -> tuple[gymnasium.Env, int | None]:
    """`env` without the outer wrappers that change nothing but its time limit, and that limit."""
    limits = []
    while type(env) in (TimeLimit, OrderEnforcing, PassiveEnvChecker):
        if isinstance(env, TimeLimit):
            limits.append(env._max_episode_steps)
        env = env.env  # type: ignore[attr-defined]
    return env, min(limits, default=None)


def inner_limit(env: gymnasium.Env) -> int:
    """The first time limit under any wrappers at all, or 0."""
    bare, limit = peel(env)
    return limit or (inner_limit(bare.env) if isinstance(bare, gymnasium.Wrapper) else 0)


def reward_threshold(env: gymnasium.Env, max_steps: int) -> float | None:
    """The spec's, unless episodes are shorter or pay otherwise than those for which it was set."""
    while isinstance(env, gymnasium.Wrapper):
        if isinstance(env, gymnasium.RewardWrapper | NormalizeReward):
            return None
        if isinstance(env, TimeLimit) and env._max_episode_steps < (_registered_limit(env) or 0):
            return None
        env = env.env
    if env.spec is None or max_steps < (_registered_limit(env) or 0):
        return None
    return env.spec.reward_threshold


def _registered_limit(env: gymnasium.Env) -> int | None:
    spec = env.unwrapped.spec
    return gymnasium.registry.get(spec.id, spec).max_episode_steps if spec else None


def offers(env: gymnasium.Env, method: str) -> bool:
    """Whether `env`'s class has `method`, and no subclass has changed `step` since it was written."""
    for cls in type(env).__mro__:
        if method in vars(cls):
            return "step" not in vars(env)
        if "step" in vars(cls):
            break
    return False
