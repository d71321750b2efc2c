"""How a network meets an environment's spaces."""

import copy
import functools
import math
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np
from gymnasium import Space
from gymnasium.spaces import (
    Box,
    Dict,
    Discrete,
    MultiBinary,
    MultiDiscrete,
    Tuple,
    flatdim,
    flatten_space,
)

from neatgym.core.errors import NeatgymError
from neatgym.core.settings import MAX_INPUTS
from neatgym.networks import observations, spaces
from neatgym.networks.acting import BEST, HEAD, RAW, REAL, SIGN, WHOLE, Buffers, Codec

OPEN_BOUND = 1e30
"""Environments write "no bound" as the largest float as often as they write infinity."""
_OPEN_WHOLE_BOUND = 2**31 - 1


class Interface:
    """How a network meets an environment's spaces.

    Input i is `(observation[i] - offset[i]) / scale[i]`, with discrete observations one-hot. Where
    `nearness[i]` is some k other than 0, a distance d is first turned into k / (k + |d|).

    With `per_row`, one network scores each row of the observation, and the best allowed row is the action.
    `span` has the outputs that stand for the lowest and the highest action. With None, they are the action.
    """

    def __init__(
        self,
        observation_space: Space,
        action_space: Space,
        per_row: bool = False,
        span: tuple[float, float] | None = (-1.0, 1.0),
    ) -> None:
        self.observation_space, self.action_space, self.per_row = observation_space, action_space, per_row
        for role, space in {"observation": observation_space, "action": action_space}.items():
            size = sum(flatdim(leaf) for leaf in spaces.leaves(space))
            if not 1 <= size <= MAX_INPUTS:
                raise NeatgymError(f"the {role} space has {size:,} numbers; 1 to {MAX_INPUTS:,} are served")
        grid = observation_space.shape if isinstance(observation_space, Box) else ()
        self.input_shape = grid or (flatdim(observation_space),)
        self.rows = 1
        if per_row:
            if not (isinstance(action_space, Discrete) and len(grid) > 1 and grid[0] == action_space.n > 1):
                raise NeatgymError(
                    "per_row needs Discrete actions and a Box observation with a row for each, "
                    f"not {action_space} and the shape {observation_space.shape}"
                )
            self.rows, self.input_shape = grid[0], grid[1:]
        self.inputs = math.prod(self.input_shape)
        """The number of a network's inputs."""
        self.span, self.heads = span, _heads(action_space, per_row, span)
        self.choices = int(self.heads["count"].sum())
        self._scores = int(np.where(self.heads["kind"] == BEST, self.heads["count"], 1).sum())
        self.outputs = self._scores // self.rows
        """The number of its outputs."""
        self.offset, self.scale = np.zeros(self.inputs), np.ones(self.inputs)
        self.nearness = np.zeros(self.inputs)
        self.input_names: list[str] | None = None
        self.output_names: list[str] | None = None

    def name(self, inputs: list[str] | None, outputs: list[str] | None) -> None:
        """For the pictures. The two classes that one output decides between may both be named."""
        if outputs and len(outputs) == 2 and self.outputs == 1 == len(self.switches):
            outputs = [f"{outputs[1]}, or else {outputs[0]}"]
        for role, names, count in (("inputs", inputs, self.inputs), ("outputs", outputs, self.outputs)):
            if names is not None and len(names) != count:
                raise NeatgymError(f"there are {len(names)} names for {count} {role}")
        self.input_names, self.output_names = inputs, outputs

    @staticmethod
    def raw(inputs: int, outputs: int) -> Interface:
        """For a network that has no environment: numbers in, and its outputs out."""
        return Interface(
            Box(-np.inf, np.inf, (inputs,)), Box(-np.inf, np.inf, (outputs,), np.float64), span=None
        )

    @property
    def switches(self) -> np.ndarray:
        """The outputs whose sign makes a two-way choice."""
        return self.heads["output"][self.heads["kind"] == SIGN].astype(np.int64)

    def parts(self) -> Iterator[tuple[Space, slice]]:
        """Each simple space of the observation, and its inputs."""
        first = 0
        for leaf in spaces.leaves(self.observation_space):
            yield leaf, slice(first, first := first + flatdim(leaf) // self.rows)

    def bounds(self) -> tuple[np.ndarray, np.ndarray]:
        """The lowest and the highest value of each input, as observed."""
        flat = flatten_space(self.observation_space)
        assert isinstance(flat, Box)
        low, high = (bound.reshape(self.rows, -1).astype(np.float64) for bound in (flat.low, flat.high))
        return low.min(axis=0), high.max(axis=0)

    def rescale(self, offset: Any, scale: Any) -> None:
        for name, values in {"input_offset": offset, "input_scale": scale}.items():
            if np.shape(values) != (self.inputs,):
                raise NeatgymError(f"{name} needs {self.inputs} numbers, one an input, not {np.size(values)}")
        self.offset, self.scale = np.array(offset, np.float64), np.array(scale, np.float64)

    def check_fit(self, observation_space: Space, action_space: Space) -> None:
        """Refuse an environment whose spaces a network with this interface can't play."""
        observation_space = spaces.ordered_like(observation_space, self.observation_space)
        other = Interface(
            observation_space,
            spaces.ordered_like(action_space, self.action_space),
            self.per_row,
            self.span or (-1, 1),
        )
        same_inputs = (self.rows, self.input_shape) == (other.rows, other.input_shape)
        if not (same_inputs and self.heads.tolist() == other.heads.tolist()):
            raise NeatgymError(
                f"the policy takes observations shaped {self.input_shape} and acts in {self.action_space}, "
                f"but this environment has {other.input_shape} and {action_space}"
            )

    def scaled(self, scaling: np.ndarray | None) -> Interface:
        """A copy with these rows of offsets and scales, if there are any."""
        if scaling is None:
            return self
        other = copy.copy(self)
        other.rescale(*scaling)
        return other

    def codec(self, scaling: np.ndarray | None = None) -> Codec:
        """The same interface as kernels take it. Each thread needs its own."""
        offset, scale = (self.offset, self.scale) if scaling is None else scaling
        # Padded, so that two threads never write to one cache line.
        space = np.zeros(self.inputs + self._scores + self.rows + 32)[16:-16]
        buffers = space[: self.inputs], space[self.inputs : -self.rows], space[-self.rows :]
        return Codec(self.nearness, offset, 1 / scale, self.heads, self.rows, *buffers)

    def buffers(self) -> Buffers:
        observation = np.zeros(self.rows * self.inputs, np.float32)
        return Buffers(observation, np.ones(self.choices, np.int8), np.zeros(len(self.heads)))

    def observer(self, row: np.ndarray) -> Callable[[Any], None]:
        """A function that writes an observation into `row`, or refuses one that isn't of the space."""
        return observations.writer(self.observation_space, row)

    def read_mask(self, info: Mapping[str, Any] | None, row: np.ndarray) -> bool:
        """Write `info["action_mask"]` into `row`, or allow every action. Returns whether there was a mask."""
        given = info.get("action_mask") if info and self.choices else None
        if given is None:
            row[:] = 1
            return False
        flat = given if isinstance(self.action_space, Discrete) else self._flattened(given)
        if len(flat) != self.choices:
            raise NeatgymError(
                f"info['action_mask'] has {len(flat)} entries for {self.choices} choices of action"
            )
        row[:] = flat
        return True

    def reader(self, row: np.ndarray) -> Callable[[], Any]:
        """A function that gives the action that `Buffers.action` holds."""
        space, number = self.action_space, row.item
        if isinstance(space, Discrete):
            return lambda: int(number(0))
        if space.shape:
            return functools.partial(row.reshape(space.shape).astype, space.dtype)
        return functools.partial(spaces.assemble, space, row)

    def _flattened(self, mask: Any) -> np.ndarray:
        """Gymnasium nests a mask as the action space is nested."""
        return np.concatenate([np.ravel(part) for part in _mask_parts(self.action_space, mask)])


def _mask_parts(space: Space, mask: Any) -> Iterator[Any]:
    if isinstance(space, Dict | Tuple):
        for key in space.keys() if isinstance(space, Dict) else range(len(space)):
            yield from _mask_parts(space[key], mask[key])  # type: ignore[index]
    elif isinstance(space, MultiBinary) and mask is not None:
        # Gymnasium's 0 and 1 force that value, and 2 leaves the choice open.
        yield np.column_stack([np.ravel(mask) != 1, np.ravel(mask) != 0])
    elif isinstance(space, MultiDiscrete) and space.nvec.ndim > 1 and isinstance(mask, tuple):
        for index, part in enumerate(mask):
            yield from _mask_parts(space[index], part)  # type: ignore[call-overload]
    elif not isinstance(space, Box):
        yield from [np.ones(spaces.choices(space)[0].sum())] if mask is None else mask


def _heads(action_space: Space, per_row: bool, span: tuple[float, float] | None) -> np.ndarray:
    parts = []
    for leaf in spaces.leaves(action_space):
        part = np.zeros(math.prod(leaf.shape or ()), HEAD)
        if isinstance(leaf, Box):
            low, high = leaf.low.ravel().astype(np.float64), leaf.high.ravel().astype(np.float64)
            real = np.issubdtype(leaf.low.dtype, np.floating)
            part["kind"], far = (REAL, OPEN_BOUND) if real else (WHOLE, _OPEN_WHOLE_BOUND)
            part["low"] = np.where(low > -far, low, -np.inf)
            part["high"] = np.where(high < far, high, np.inf)
        else:
            part["count"], part["low"] = spaces.choices(leaf)
            part["kind"] = np.where((part["count"] == 2) & (not per_row), SIGN, BEST)
        parts.append(part)
    heads = np.concatenate(parts, dtype=HEAD)
    if span is None:
        heads["kind"], heads["gain"] = RAW, 1
    else:
        heads["centre"], heads["gain"] = (span[0] + span[1]) / 2, 2 / (span[1] - span[0])
    widths = np.where(heads["kind"] == BEST, heads["count"], 1)
    heads["output"], heads["choice"] = widths.cumsum() - widths, heads["count"].cumsum() - heads["count"]
    return heads
