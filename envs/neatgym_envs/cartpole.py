"""One pole on a cart, with the massless cart of the GP paper by default."""

import math
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from neatgym_envs import poles
from neatgym_envs.compiled import CompiledEnv, inlined, kernel
from neatgym_envs.poles import GRAVITY, SECONDS_PER_STEP, TRACK_LIMIT, UNBOUNDED, sin_cos

ANGLE_LIMIT = math.radians(12)
START_SPREAD = 0.05
_POLE_SHARE, _LENGTH, _PUSH = range(3)
Motion = tuple[float, float, float, float]
"""(x, ẋ, θ, θ̇)"""


@inlined
def _observe(state: np.ndarray, observation: np.ndarray) -> None:
    hidden = len(state) - len(observation)
    for index in range(len(observation)):
        observation[index] = state[hidden + index]


@inlined
def _advance(constants: np.ndarray, motion: Motion, action: float) -> tuple[Motion, bool]:
    """One explicit Euler step, and whether it ends the episode."""
    share, length = constants[_POLE_SHARE], constants[_LENGTH]
    x, speed, angle, spin = motion
    sin, cos = sin_cos(angle)
    drive = constants[_PUSH] * (2.0 * action - 1.0) + share * length * spin * spin * sin
    spin_rate = (GRAVITY * sin - cos * drive) * (1.0 / (length * (4.0 / 3.0 - share * cos * cos)))
    x += SECONDS_PER_STEP * speed
    speed += SECONDS_PER_STEP * (drive - share * length * spin_rate * cos)
    angle += SECONDS_PER_STEP * spin
    spin += SECONDS_PER_STEP * spin_rate
    return (x, speed, angle, spin), (abs(x) > TRACK_LIMIT) | (abs(angle) > ANGLE_LIMIT)


@kernel
def step(
    constants: np.ndarray, state: np.ndarray, action: np.ndarray, observation: np.ndarray, mask: np.ndarray
) -> tuple[float, bool]:
    motion, fallen = _advance(constants, (state[0], state[1], state[2], state[3]), action[0])
    state[0], state[1], state[2], state[3] = motion
    _observe(state, observation)
    return 1.0, fallen


class CartPole(CompiledEnv):
    """Keep a pole upright by pushing its cart left or right.

    - Observation: (ẋ, θ, θ̇) in SI units; with `observe_position`, (x, ẋ, θ, θ̇).
    - Action: 0 pushes with -`force`, 1 with +`force`.
    - Reward: 1 for each step of 0.02 s.
    - Start: each of (x, ẋ, θ, θ̇) uniform within ±0.05, or `options["state"]`.
    - End: the pole passes 12°, or the cart 2.4 m.

    `length` is half the pole's. `cart_mass=1, pole_mass=0.1, length=0.5` gives Gymnasium's CartPole-v1.
    """

    metadata = poles.METADATA

    def __init__(
        self,
        cart_mass: float = 0.0,
        pole_mass: float = 1.0,
        length: float = 1.0,
        force: float = 10.0,
        observe_position: bool = False,
        render_mode: str | None = None,
    ) -> None:
        for name, value in {"pole_mass": pole_mass, "length": length, "force": force}.items():
            if not 0 < value < math.inf:
                raise ValueError(f"{name} must be a positive number, not {value!r}")
        if not 0 <= cart_mass < math.inf:
            raise ValueError(f"cart_mass must be zero or a positive number, not {cart_mass!r}")
        bounds = np.array([2 * TRACK_LIMIT, UNBOUNDED, 2 * ANGLE_LIMIT, UNBOUNDED], np.float32)
        bounds = bounds if poles.switch("observe_position", observe_position) else bounds[1:]
        self.observation_space = spaces.Box(-bounds, bounds)
        self.action_space = spaces.Discrete(2)
        mass = cart_mass + pole_mass
        super().__init__(step, np.array([pole_mass / mass, length, force / mass]), 4, render_mode)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        super().reset(seed=seed)
        self.state[:] = _start_states(self.np_random, options, 1)[0]
        return self.state[-self._observation.size :].astype(np.float32), {}

    def step(self, action: Any) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        if action != 0 and action != 1:
            raise ValueError(f"the action must be 0 or 1, not {action!r}")
        return CompiledEnv.step(self, action)

    # The check above changes nothing for valid actions, so the compiled step still stands for `step`.
    compiled = CompiledEnv.compiled

    def render(self) -> Any:
        return _draw(self.constants, self.state) if self.render_mode else None


def _start_states(rng: np.random.Generator, options: dict[str, Any] | None, count: int) -> np.ndarray:
    state = poles.requested_state(options, 4)
    if state is None:
        return rng.uniform(-START_SPREAD, START_SPREAD, (count, 4))
    return np.broadcast_to(state, (count, 4))


def _draw(constants: np.ndarray, state: np.ndarray) -> np.ndarray:
    return poles.draw(state[0], [(state[2], constants[_LENGTH])])


@kernel
def _step_all(
    constants: np.ndarray, states: np.ndarray, actions: np.ndarray, restarted: np.ndarray, fallen: np.ndarray
) -> None:
    for cart in range(len(states)):
        if not restarted[cart]:
            motion = states[cart, 0], states[cart, 1], states[cart, 2], states[cart, 3]
            motion, fallen[cart] = _advance(constants, motion, actions[cart])
            states[cart, 0], states[cart, 1], states[cart, 2], states[cart, 3] = motion


class CartPoleVector(VectorEnv):
    """Many `CartPole`s, stepped in one compiled call. A cart restarts on the step after its end."""

    metadata = poles.METADATA | {"autoreset_mode": AutoresetMode.NEXT_STEP}

    def __init__(self, num_envs: int = 1, max_episode_steps: int = 50_000, **keywords: Any) -> None:
        single = CartPole(**keywords)
        self.num_envs = num_envs
        self.max_episode_steps = max_episode_steps
        self.render_mode = single.render_mode
        self.constants = single.constants
        self.single_observation_space = single.observation_space
        self.single_action_space = single.action_space
        self.observation_space = batch_space(single.observation_space, num_envs)
        self.action_space = batch_space(single.action_space, num_envs)
        self.states = np.zeros((num_envs, 4))
        self._observed = single._observation.size
        self._steps = np.zeros(num_envs, np.int64)
        self._ended = np.zeros(num_envs, bool)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        super().reset(seed=seed)
        self.states[:] = _start_states(self.np_random, options, self.num_envs)
        self._steps[:] = 0
        self._ended[:] = False
        return self._observations(), {}

    def step(self, actions: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, dict[str, Any]]:
        count = self.num_envs
        pushes = np.ascontiguousarray(actions, np.float32)
        if pushes.shape != (count,) or np.count_nonzero(pushes != (pushes > 0)):
            raise ValueError(f"the actions must be {count} numbers, each 0 or 1, not {actions!r}")
        self._steps += 1
        if len(ended := self._ended.nonzero()[0]):
            self.states[ended] = _start_states(self.np_random, None, len(ended))
            self._steps[ended] = 0
        fallen, truncated = np.zeros(count, bool), self._steps >= self.max_episode_steps
        _step_all(self.constants, self.states, pushes, self._ended, fallen)
        rewards, self._ended = (~self._ended).astype(np.float64), fallen | truncated
        return self._observations(), rewards, fallen, truncated, {}

    def _observations(self) -> np.ndarray:
        return self.states[:, -self._observed :].astype(np.float32)

    def render(self) -> Any:
        return tuple(_draw(self.constants, state) for state in self.states) if self.render_mode else None
