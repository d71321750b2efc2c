"""One network, for a game loop that calls it row by row."""

import functools
import os
import struct
from collections.abc import Callable
from typing import Any

import numpy as np
from gymnasium.spaces import Box, Discrete
from numpy.typing import ArrayLike

from neatgym.core.display import Displayable
from neatgym.core.errors import NeatgymError
from neatgym.networks import batch, spaces
from neatgym.networks.acting import Buffers, act_rows, decider
from neatgym.networks.activation import Phenotypes
from neatgym.networks.interface import Interface


class Network(Displayable):
    """One network, as a score function is given it. Print it to see its genes. It can be pickled."""

    def __init__(
        self,
        phenotypes: Phenotypes,
        index: int,
        interface: Interface,
        policy: Callable[[], Any],
        seen: list[Any] | None = None,
    ) -> None:
        """It changes the state of `phenotypes[index]`, and adds each input row to `seen`, if given."""
        self._phenotypes, self._index, self._interface = phenotypes, index, interface
        self._policy, self._seen = policy, seen

    @functools.cached_property
    def activate(self) -> Callable[[ArrayLike], Any]:
        """`activate(row)` gives a list of outputs, or a member of the output space. Memory carries on.

        `activate(rows)` gives an array with a row for each, and starts each with no memory.
        """
        interface, seen = self._interface, self._seen
        space, shape = interface.action_space, (interface.rows * interface.inputs,)
        row, action = np.zeros(shape), np.zeros(len(interface.heads))
        buffers = Buffers(row, np.ones(interface.choices, np.int8), action)
        decide = decider(self._phenotypes, np.array([self._index]), interface.codec(), buffers)
        # NumPy takes several times as long to read a list, and a view hands out its buffer faster.
        pack, array = functools.partial(_packer(len(row)).pack_into, row.data, 0), np.ndarray
        is_list = isinstance(space, Box) and len(space.shape) == 1
        answer = action.data.tolist if is_list else interface.reader(action)

        def activate(inputs: Any) -> Any:
            if type(inputs) is array:
                if inputs.shape != shape:
                    return self._activate_other(inputs)
                row[:] = inputs
            else:
                try:
                    pack(*inputs)
                except struct.error, TypeError:
                    return self._activate_other(inputs)
            if not decide():
                raise NeatgymError(f"the inputs must be finite, not {inputs!r:.200}")
            if seen is not None:
                seen.append(row.copy())
            return answer()

        return activate

    def reset(self) -> None:
        """Forget all that earlier rows left behind. Call it between games."""
        phenotypes, index = self._phenotypes, self._index
        phenotypes.values[phenotypes.unit_starts[index] : phenotypes.unit_starts[index + 1]] = 0
        if len(phenotypes.rule):
            first, end = phenotypes.synapse_starts[index : index + 2]
            phenotypes.synapses[first:end] = self.policy.phenotypes.synapses[: end - first]

    @functools.cached_property
    def policy(self) -> Any:
        """The same network as a `Policy`, which can be saved and exported."""
        return self._policy()

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a file that `load_policy` reads."""
        self.policy.save(path)

    def __str__(self) -> str:
        return str(self.policy.genes())

    def __repr__(self) -> str:
        return repr(self.policy).replace("Policy", "Network")

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy starts with a clean state."""
        return network_of, (self.policy,)

    def _activate_other(self, inputs: Any) -> Any:
        rows = checked_rows(inputs, self._interface.rows * self._interface.inputs)
        if rows.ndim == 1:
            return self.activate(rows)
        if self._seen is not None:
            self._seen.extend(rows)
        alone = batch.take(self._phenotypes, np.array([self._index]))
        return members(
            self._interface, actions_for(alone._replace(rule=alone.rule[:0]), self._interface, rows)[0]
        )


def network_of(policy: Any) -> Network:
    return Network(batch.fresh_copy(policy.phenotypes), 0, policy.interface, lambda: policy)


@functools.cache
def _packer(count: int) -> struct.Struct:
    return struct.Struct(f"{count}d")


def checked_rows(given: Any, width: int) -> np.ndarray:
    """One row or many, as a new array."""
    try:
        rows = np.array(given, np.float64, order="C")
    except TypeError, ValueError:
        raise NeatgymError(
            f"the inputs must be {width} numbers, or rows of those, not {given!r:.200}"
        ) from None
    if rows.ndim not in (1, 2) or rows.shape[-1] != width:
        raise NeatgymError(
            f"the inputs must be {width} numbers, or rows of those, but have the shape {rows.shape}"
        )
    if not np.isfinite(rows).all():
        raise NeatgymError(
            f"input {np.argwhere(~np.isfinite(rows))[0][::-1].tolist()} (column, row) isn't finite"
        )
    return rows


def actions_for(phenotypes: Phenotypes, interface: Interface, rows: np.ndarray) -> np.ndarray:
    """(networks, rows, numbers of an action).

    Each row meets a clean state, but for what plastic weights learn.
    """
    actions = np.empty((len(phenotypes.outputs), len(rows), len(interface.heads)))
    act_rows(phenotypes, interface.codec(), rows, np.ones(interface.choices, np.int8), actions)
    return actions


def members(interface: Interface, actions: np.ndarray) -> np.ndarray:
    """The last axis of `actions` as members of the action space: a class is one whole number."""
    space = interface.action_space
    if space.shape is None:
        assembled = np.empty(actions.shape[:-1], object)
        for index in np.ndindex(assembled.shape):
            assembled[index] = spaces.assemble(space, actions[index])
        return assembled
    real = not isinstance(space, Discrete) and np.issubdtype(space.dtype or float, np.floating)
    return actions.reshape(*actions.shape[:-1], *space.shape).astype(
        np.float64 if real else np.int64, copy=False
    )
