"""The base of every environment whose whole step is one compiled function."""

from collections.abc import Callable, Mapping
from typing import Any, ClassVar, NamedTuple

import gymnasium
import numba
import numpy as np

from neatgym_envs.caching import cached_njit

# These functions allocate nothing, and reference counting would cost more than their arithmetic.
_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False}
Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]
kernel: Decorator = cached_njit(**_OPTIONS)
inlined: Decorator = numba.njit(forceinline=True, no_cpython_wrapper=True, no_cfunc_wrapper=True, **_OPTIONS)
"""For a function that only kernels call, where the call would cost as much as its work."""

type Record = Any
"""One element of a structured array. Kernels read its fields as attributes, and Python by name."""
SEEDS = 1 << 48


@kernel
def following(random: int) -> int:
    """The next state of drand48's generator, which is a number below `SEEDS`."""
    return (random * 0x5DEECE66D + 11) & (SEEDS - 1)


class Compiled(NamedTuple):
    """What an environment offers to a trainer that plays it without Python.

    `step(constants, state, action, observation, mask) -> (reward, ended)` takes flat arrays of float64,
    float64, float32, float32 and int8. It advances `state`, and fills `observation` and, if the
    environment has an action mask, `mask`. Any chance must come from a generator kept in `state`.
    """

    step: Callable[..., tuple[float, bool]]
    constants: np.ndarray
    """The same in every episode: whatever `reset` varies belongs in `state`."""
    state: np.ndarray
    """The whole state, as the last `reset` or `step` left it."""
    info: Mapping[str, int]
    """Each number in `info`, as its index in `state`."""


class CompiledEnv(gymnasium.Env[np.ndarray, Any]):
    """Runs a compiled step behind Gymnasium's interface. Subclasses fill `self.state` in `reset`."""

    info_indices: ClassVar[Mapping[str, int]] = {}

    def __init__(
        self,
        step: Callable[..., tuple[float, bool]],
        constants: np.ndarray,
        state_size: int,
        render_mode: str | None,
        mask_size: int = 0,
    ) -> None:
        """Call this once both spaces are set."""
        if render_mode not in (None, *self.metadata["render_modes"]):
            raise ValueError(f"render_mode must be None or 'rgb_array', not {render_mode!r}")
        self.render_mode = render_mode
        self.constants = constants
        self.state = np.zeros(state_size)
        self._step = step
        self._action = np.zeros(int(np.prod(self.action_space.shape or ())), np.float32)
        self._observation = np.zeros(self.observation_space.shape or (), np.float32)
        self._mask = np.ones(mask_size, np.int8)

    def compiled(self) -> Compiled:
        return Compiled(self._step, self.constants, self.state, self.info_indices)

    def step(self, action: Any) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        self._action[:] = action
        reward, ended = self._step(
            self.constants, self.state, self._action, self._observation.ravel(), self._mask
        )
        truncated = ended and self._out_of_time()
        return self._observation.copy(), reward, ended and not truncated, truncated, self._info()

    def _out_of_time(self) -> bool:
        """Whether the episode that just ended was cut off by a limit of the environment's own."""
        return False

    def _info(self) -> dict[str, Any]:
        info: dict[str, Any] = {name: self.state.item(index) for name, index in self.info_indices.items()}
        if self._mask.size:
            info["action_mask"] = self._mask.copy()
        return info
