"""Two poles of different lengths on one cart: the benchmark of the NEAT paper."""

import math
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from gymnasium import spaces

from neatgym_envs import poles
from neatgym_envs.compiled import CompiledEnv, kernel
from neatgym_envs.poles import GRAVITY, SECONDS_PER_STEP, TRACK_LIMIT, UNBOUNDED, sin_cos

CART_MASS, CART_FRICTION, HINGE_FRICTION = 1.0, 5e-4, 2e-6
LONG_MASS, LONG_HALF_LENGTH = 0.1, 0.5
SHORT_MASS, SHORT_HALF_LENGTH = 0.01, 0.05
MAX_FORCE = 10.0
ANGLE_LIMIT = math.radians(36)
START_ANGLE = 0.07
WOBBLE_STEPS = 100

# The state is the six physical numbers, then the bookkeeping of `info["wobble"]`.
_WOBBLE, _CURSOR, _RING = 6, 7, 8

Motion = tuple[float, float, float, float, float, float]


@kernel
def _pole_terms(angle: float, spin: float, mass: float, length: float) -> tuple[float, float, float, float]:
    """A pole's force on the cart, its effective mass, cos θ, and its pull from gravity and friction."""
    sin, cos = sin_cos(angle)
    pull = spin * (HINGE_FRICTION / (mass * length)) - GRAVITY * sin
    force = mass * length * spin * spin * sin + 0.75 * mass * cos * pull
    return force, mass * (1 - 0.75 * cos * cos), cos, pull


@kernel
def _rates(motion: Motion, push: float) -> Motion:
    _, speed, long_angle, long_spin, short_angle, short_spin = motion
    force1, mass1, cos1, pull1 = _pole_terms(long_angle, long_spin, LONG_MASS, LONG_HALF_LENGTH)
    force2, mass2, cos2, pull2 = _pole_terms(short_angle, short_spin, SHORT_MASS, SHORT_HALF_LENGTH)
    acceleration = (push - CART_FRICTION * np.sign(speed) + force1 + force2) / (CART_MASS + mass1 + mass2)
    long_rate = (acceleration * cos1 + pull1) * (-0.75 / LONG_HALF_LENGTH)
    short_rate = (acceleration * cos2 + pull2) * (-0.75 / SHORT_HALF_LENGTH)
    return speed, acceleration, long_spin, long_rate, short_spin, short_rate


@kernel
def _moved(start: Motion, rates: Motion, seconds: float) -> Motion:
    return (
        start[0] + seconds * rates[0],
        start[1] + seconds * rates[1],
        start[2] + seconds * rates[2],
        start[3] + seconds * rates[3],
        start[4] + seconds * rates[4],
        start[5] + seconds * rates[5],
    )


@kernel
def _runge_kutta(motion: Motion, push: float, seconds: float) -> Motion:
    probe = result = motion
    for share, reach in ((1 / 6, 0.5), (1 / 3, 0.5), (1 / 3, 1.0), (1 / 6, 0.0)):
        rates = _rates(probe, push)
        result = _moved(result, rates, share * seconds)
        probe = _moved(motion, rates, reach * seconds)
    return result


@kernel
def _track_wobble(state: np.ndarray) -> None:
    slot = _RING + int(state[_CURSOR])
    latest = abs(state[0]) + abs(state[1]) + abs(state[2]) + abs(state[3])
    state[_WOBBLE] = max(0.0, state[_WOBBLE] + latest - state[slot])
    state[slot] = latest
    state[_CURSOR] += 1
    if state[_CURSOR] == WOBBLE_STEPS:
        # A fresh sum on each lap, or the rounding of early swings would swamp a calm finish.
        state[_CURSOR] = state[_WOBBLE] = 0.0
        for index in range(_RING, _RING + WOBBLE_STEPS):
            state[_WOBBLE] += state[index]


@kernel
def _observe(state: np.ndarray, observation: np.ndarray) -> None:
    stride = 1 if len(observation) == 6 else 2
    for index in range(len(observation)):
        observation[index] = state[stride * index]


@kernel
def step(
    constants: np.ndarray, state: np.ndarray, action: np.ndarray, observation: np.ndarray, mask: np.ndarray
) -> tuple[float, bool]:
    push = MAX_FORCE * min(1.0, max(-1.0, action[0]))
    motion = (state[0], state[1], state[2], state[3], state[4], state[5])
    for _ in range(2):
        motion = _runge_kutta(motion, push, SECONDS_PER_STEP / 2)
    state[0], state[1], state[2], state[3], state[4], state[5] = motion
    _track_wobble(state)
    _observe(state, observation)
    return 1.0, abs(state[0]) > TRACK_LIMIT or max(abs(state[2]), abs(state[4])) > ANGLE_LIMIT


class DoublePole(CompiledEnv):
    """Keep a 1 m and a 0.1 m pole upright on one cart.

    - Observation: (x, ẋ, θ1, ω1, θ2, ω2) in SI units; without `velocities`, (x, θ1, θ2).
    - Action: one number within ±1, which pushes with ten times as many newtons.
    - Reward: 1 for each step of 0.02 s.
    - Start: at rest with θ1 = 0.07, or `options["state"]`.
    - End: either pole passes 36°, or the cart 2.4 m.
    - Info: `x`, and `wobble`, the sum of |x| + |ẋ| + |θ1| + |ω1| over the last 100 steps.
    """

    metadata = poles.METADATA
    info_indices: ClassVar[Mapping[str, int]] = {"x": 0, "wobble": _WOBBLE}

    def __init__(
        self, velocities: bool = True, render_mode: str | None = None, start_angle: float = START_ANGLE
    ) -> None:
        if not (isinstance(start_angle, int | float) and abs(start_angle) < ANGLE_LIMIT):
            raise ValueError(f"start_angle must be within ±{ANGLE_LIMIT:.3f} radians, not {start_angle!r}")
        self._start_angle = start_angle
        bounds = np.array([2 * TRACK_LIMIT, UNBOUNDED, *(2 * ANGLE_LIMIT, UNBOUNDED) * 2], np.float32)
        bounds = bounds if poles.switch("velocities", velocities) else bounds[::2]
        self.observation_space = spaces.Box(-bounds, bounds)
        self.action_space = spaces.Box(-1, 1, (1,))
        super().__init__(step, np.empty(0), _RING + WOBBLE_STEPS, render_mode)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        super().reset(seed=seed)
        start = poles.requested_state(options, 6)
        self.state[:] = 0
        self.state[:6] = (0, 0, self._start_angle, 0, 0, 0) if start is None else start
        _observe(self.state, self._observation)
        return self._observation.copy(), self._info()

    def render(self) -> Any:
        if self.render_mode is None:
            return None
        return poles.draw(
            self.state[0], [(self.state[2], LONG_HALF_LENGTH), (self.state[4], SHORT_HALF_LENGTH)]
        )
