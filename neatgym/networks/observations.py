"""Writing an observation as a row of numbers, in the order in which Gymnasium flattens its space."""

from collections.abc import Callable
from typing import Any

import numpy as np
from gymnasium import Space
from gymnasium.spaces import Dict, Discrete, MultiDiscrete, Tuple, flatdim

from neatgym.core.errors import NeatgymError
from neatgym.networks import spaces

Writer = Callable[[Any], None]


def writer(space: Space, row: np.ndarray) -> Writer:
    """A function that writes a member of `space` into `row`. NumPy would broadcast or wrap a wrong one."""
    if isinstance(space, Dict | Tuple):
        return _parts_writer(space, row)
    if isinstance(space, Discrete):
        return _choice_writer(space, row)
    if isinstance(space, MultiDiscrete):
        return _choices_writer(space, row)
    return _numbers_writer(space, row)


def _foreign(observation: Any, fault: str, space: Space) -> NeatgymError:
    return NeatgymError(f"the observation {observation!r:.120} {fault}, but its space is {space!r:.200}")


def _as_array(observation: Any, space: Space) -> np.ndarray:
    try:
        numbers = np.asarray(observation, np.float64)
    except TypeError, ValueError:
        raise _foreign(observation, "isn't an array of numbers", space) from None
    if numbers.shape != space.shape:
        raise _foreign(observation, f"has the shape {numbers.shape}, not {space.shape}", space)
    return numbers


def _numbers_writer(space: Space, row: np.ndarray) -> Writer:
    shape = space.shape or ()
    shaped = row.reshape(shape)

    def write(observation: Any) -> None:
        # The attribute first, since converting takes as long as a small network does.
        fits = getattr(observation, "shape", None) == shape
        shaped[...] = observation if fits else _as_array(observation, space)

    return write


def _choice_writer(space: Discrete, row: np.ndarray) -> Writer:
    first, count = int(space.start), int(space.n)

    def write(observation: Any) -> None:
        value = observation if isinstance(observation, int) else _as_array(observation, space).item()
        if not 0 <= value - first < count or value % 1:
            raise _foreign(observation, f"isn't a whole number from {first} to {first + count - 1}", space)
        row.fill(0)
        row[int(value) - first] = 1

    return write


def _choices_writer(space: MultiDiscrete, row: np.ndarray) -> Writer:
    counts, firsts = spaces.choices(space)
    places = counts.cumsum(dtype=np.int64) - counts.astype(np.int64)

    def write(observation: Any) -> None:
        chosen = _as_array(observation, space).ravel() - firsts
        if not ((chosen >= 0) & (chosen < counts) & (chosen % 1 == 0)).all():
            raise _foreign(observation, "has a value that is out of range", space)
        row.fill(0)
        row[places + chosen.astype(np.int64)] = 1

    return write


def _parts_writer(space: Dict | Tuple, row: np.ndarray) -> Writer:
    writers, first, positional = [], 0, isinstance(space, Tuple)
    for key, part in spaces.parts(space):
        writers.append((key, writer(part, row[first : first + flatdim(part)])))
        first += flatdim(part)

    def write(observation: Any) -> None:
        try:
            for key, write_part in writers:
                write_part(observation[key])
        except LookupError, TypeError:
            raise _foreign(observation, f"has no part {key!r}", space) from None
        if positional and len(observation) != len(writers):
            raise _foreign(observation, f"has {len(observation)} parts", space)

    return write
