"""The mean and the spread of each input, over all the steps that a search has played."""

import functools

import numpy as np
from gymnasium.spaces import Box, Discrete

import neatgym

_LEAST_SPREAD = 0.01
_LEAST_WHOLE_SPREAD = 1.0
"""A byte that rarely changes must not drown the others when it does."""


class InputStatistics:
    def __init__(self, interface: neatgym.Interface) -> None:
        self._interface = interface
        self.sums = np.zeros((3, interface.inputs))
        """The count, and the sums of the values and of their squares, each measured from the run's first
        offset.
        """
        self._least = np.full(interface.inputs, np.nan)
        """The least spread of each input that is rescaled. Choices and nearnesses aren't."""
        for space, inputs in interface.parts():
            if isinstance(space, Box):
                whole = not np.issubdtype(space.low.dtype, np.floating)
                least = (
                    _LEAST_WHOLE_SPREAD if whole else _LEAST_SPREAD * np.minimum(1, interface.scale[inputs])
                )
                self._least[inputs] = np.where(interface.nearness[inputs] > 0, np.nan, least)

    def recorder(self) -> neatgym.Recorder:
        interface = self._interface
        return neatgym.Recorder(functools.partial(_sums, interface.rows, interface.offset), collect=self._add)

    def scaling(self) -> np.ndarray | None:
        """Rows of offsets and scales, once there has been a step."""
        if not self.sums[0, 0]:
            return None
        interface, (mean, square) = self._interface, self.sums[1:] / self.sums[0]
        followed = interface.offset + mean, np.maximum(np.sqrt(np.maximum(square - mean**2, 0)), self._least)
        return np.where(np.isnan(self._least), [interface.offset, interface.scale], followed)

    def ramps(self) -> tuple[np.ndarray, np.ndarray]:
        """For each input of a `Discrete` of over two values: its part, and its value, standardised.

        The other inputs have the part -1. So has a `Discrete` that is the whole observation, since it numbers
        states in no useful order.
        """
        parts, values = np.full(self._interface.inputs, -1), np.zeros(self._interface.inputs)
        for part, (space, inputs) in enumerate(self._interface.parts()):
            if isinstance(space, Discrete) and 2 < space.n < self._interface.inputs:
                # With one visit spread over all values, for the first generation.
                visits = (
                    self.sums[1, inputs] + self.sums[0, inputs] * self._interface.offset[inputs] + 1 / space.n
                )
                centred = np.arange(space.n) - np.average(np.arange(space.n), weights=visits)
                parts[inputs], values[inputs] = (
                    part,
                    centred / max(1, np.sqrt(np.average(centred**2, weights=visits))),
                )
        return parts, values

    def _add(self, records: list[np.ndarray]) -> None:
        self.sums = self.sums + np.sum(records, axis=0)


def _sums(rows: int, offset: np.ndarray, trajectory: neatgym.Trajectory) -> np.ndarray:
    seen = trajectory.observations
    if rows > 1:
        seen = seen.reshape(len(seen), rows, -1)[trajectory.masks != 0]
    seen = seen - offset
    return np.array([np.full(len(offset), len(seen)), seen.sum(axis=0), (seen * seen).sum(axis=0)])
