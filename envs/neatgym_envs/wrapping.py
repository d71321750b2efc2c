"""A check for wrappers that play an emulator themselves."""

from typing import Any

import gymnasium
from gymnasium import wrappers

_ADDED_BY_MAKE = (
    wrappers.PassiveEnvChecker,
    wrappers.OrderEnforcing,
    wrappers.TimeLimit,
    wrappers.HumanRendering,
    wrappers.RenderCollection,
)


def refuse_bypassed_wrappers(outer: gymnasium.Wrapper[Any, Any, Any, Any]) -> None:
    """`outer` never calls `step` beneath it, so a wrapper there with a `step` of its own would do nothing."""
    harmless = [kind.step for kind in (gymnasium.Wrapper, *_ADDED_BY_MAKE)]
    env, bypassed = outer.env, []
    while isinstance(env, gymnasium.Wrapper):
        if type(env).step not in harmless:
            bypassed.append(type(env).__name__)
        env = env.env
    if bypassed:
        ours, theirs = type(outer).__name__, " and ".join(bypassed)
        raise ValueError(
            f"{ours} plays the emulator itself, and would skip the step of {theirs} beneath it: "
            f"put {theirs} outside {ours}"
        )
