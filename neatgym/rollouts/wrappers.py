"""One instance of an env, seen through its wrappers: its time limit, and what its registration promises."""

import contextlib
import itertools
import math
from collections.abc import Callable, Iterator
from typing import Any

import gymnasium
from gymnasium.envs.registration import EnvSpec
from gymnasium.wrappers import (
    NormalizeObservation,
    NormalizeReward,
    OrderEnforcing,
    PassiveEnvChecker,
    TimeLimit,
)

from neatgym.core.errors import NeatgymError
from neatgym.networks.actor import Act
from neatgym.rollouts import episodes
from neatgym.rollouts.jobs import Start

STEPS_WITHOUT_LIMIT = 10_000
"""Where an episode is cut off in an env that declares no time limit."""
REGISTERED_RETURN = "_registered_return"
"""Among an episode's numbers, where wrappers may have changed what the registered env paid."""
_PASSIVE = (TimeLimit, OrderEnforcing, PassiveEnvChecker)
_OWN_LIMITS = ("max_num_frames_per_episode", "max_episode_steps", "_max_episode_steps", "max_steps")
"""How envs that cut their own episodes off, such as ALE's and MiniGrid's, name the limit."""
_INSTEAD = {
    NormalizeObservation: "neatgym scales the inputs itself, and saves that in the policy",
    NormalizeReward: "the search goes by rank, so the scale of the rewards doesn't matter",
}


class Instance:
    def __init__(self, env: gymnasium.Env, registered: bool) -> None:
        """`registered` tells that all of `env`, wrappers included, came from its id."""
        self.env, layers = env, [env]
        while isinstance(layers[-1], gymnasium.Wrapper):
            layers.append(layers[-1].env)
        self._layers, passive = layers, _leading_passive(layers)
        self.bare = layers[passive]
        """Without the outer wrappers that change nothing but the time limit, which we keep ourselves."""
        self._inner_limits = [layer for layer in layers[passive:] if isinstance(layer, TimeLimit)]
        self.limit = min(_limits(layers[:passive]), default=0) or max(STEPS_WITHOUT_LIMIT, *_declared(layers))
        spec = env.unwrapped.spec
        self.spec: EnvSpec | None = spec and gymnasium.registry.get(spec.id, spec)
        """As it was registered."""
        self._payer = None
        if self.spec and self.spec.reward_threshold is not None and not registered:
            depth = _registered_depth(layers, self.spec)
            self._payer = layers[depth] if depth > passive else None
        self.numbers: dict[str, float] = {}
        """What the last episode has to tell beside its info."""

    def check_trainable(self) -> None:
        for layer, (kind, instead) in itertools.product(self._layers, _INSTEAD.items()):
            if isinstance(layer, kind):
                raise NeatgymError(
                    f"{kind.__name__} keeps running statistics that no saved policy would have: "
                    f"take the wrapper off, since {instead}"
                )

    def threshold(self, max_steps: int | None) -> float | None:
        """The registered one, unless episodes are shorter than those for which it was set."""
        shortest = max_steps or min([self.limit, *_limits(self._layers)])
        if self.spec is None or shortest < (self.spec.max_episode_steps or 0):
            return None
        return self.spec.reward_threshold

    def other_limit(self, max_steps: int | None) -> int | None:
        """The registered time limit, if that isn't the one in force."""
        registered = self.spec.max_episode_steps if self.spec else None
        return None if registered == (max_steps or min([self.limit, *_limits(self._layers)])) else registered

    @contextlib.contextmanager
    def episode(self, act: Act, start: Start, max_steps: int | None) -> Iterator[Iterator[episodes.Step]]:
        """Resets, and gives the steps. `max_steps` takes the place of every time limit among the wrappers."""
        with contextlib.ExitStack() as undo:
            if self._payer is not None:
                self._meter(self._payer, undo)
            step = self._limited(max_steps, undo) if max_steps and self._inner_limits else self.bare.step
            yield episodes.steps(step, act, *episodes.reset(self.bare, start), max_steps or self.limit)

    def _limited(self, max_steps: int, undo: contextlib.ExitStack) -> Callable[[Any], Any]:
        """An inner limit counts other steps if a wrapper skips frames, so it is set to strike at our last."""
        counter = itertools.count(1)

        def set_limits(limit: float) -> None:
            for layer in self._inner_limits:
                layer._max_episode_steps = limit  # type: ignore[assignment]

        def step(action: Any) -> Any:
            if next(counter) == max_steps:
                set_limits(0)
            return self.bare.step(action)

        for layer in self._inner_limits:
            undo.callback(setattr, layer, "_max_episode_steps", layer._max_episode_steps)
        set_limits(math.inf)
        return step

    def _meter(self, payer: gymnasium.Env, undo: contextlib.ExitStack) -> None:
        """Add up the registered env's own rewards. An episode that a wrapper ends early earns -inf."""
        assert self.spec is not None
        step, counter, limit, earned = payer.step, itertools.count(1), self.spec.max_episode_steps, 0.0
        self.numbers = numbers = {REGISTERED_RETURN: -math.inf}

        def metered(action: Any) -> Any:
            nonlocal earned
            result = step(action)
            earned += episodes.one_number(result[1])
            if (next(counter) == limit or result[2] or result[3]) and numbers[REGISTERED_RETURN] == -math.inf:
                numbers[REGISTERED_RETURN] = earned
            return result

        if "step" in vars(payer):
            undo.callback(setattr, payer, "step", step)
        else:
            undo.callback(delattr, payer, "step")
        payer.step = metered  # type: ignore[method-assign]


def _leading_passive(layers: list[gymnasium.Env]) -> int:
    return next(depth for depth, layer in enumerate(layers) if type(layer) not in _PASSIVE)


def _limits(layers: list[gymnasium.Env]) -> list[int]:
    return [layer._max_episode_steps for layer in layers if isinstance(layer, TimeLimit)]


def _declared(layers: list[gymnasium.Env]) -> list[int]:
    """Limits that the env or an inner wrapper keeps by itself."""
    core = layers[-1]
    known = (core.spec.kwargs if core.spec else {}) | vars(core)
    return [0, *_limits(layers), *(known[name] for name in _OWN_LIMITS if isinstance(known.get(name), int))]


def _registered_depth(layers: list[gymnasium.Env], spec: EnvSpec) -> int:
    """Where the env that `gymnasium.make` returned begins: its checks mark the place."""
    checks = (
        depth for depth, layer in enumerate(layers) if isinstance(layer, OrderEnforcing | PassiveEnvChecker)
    )
    depth = next(checks, len(layers) - 1)
    depth -= depth > 0 and isinstance(layers[depth - 1], TimeLimit)
    return max(0, depth - len(spec.additional_wrappers))


def offers(env: gymnasium.Env, method: str) -> bool:
    """Whether `env`'s class has `method`, and no subclass has changed `step` since it was written."""
    for cls in type(env).__mro__:
        if method in vars(cls):
            return "step" not in vars(env)
        if "step" in vars(cls):
            break
    return False
