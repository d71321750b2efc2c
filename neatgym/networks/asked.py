"""A generation's networks as the caller of `Evolution.ask` has them: all at once, or one at a time."""

import functools
import operator
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from neatgym.core.errors import NeatgymError
from neatgym.networks.acting import decode_rows
from neatgym.networks.activation import Phenotypes
from neatgym.networks.batch import Networks, fresh_copy
from neatgym.networks.interface import Interface
from neatgym.networks.policy import Policy
from neatgym.networks.single import Network, members


class AskedNetworks(Networks):
    """The generation that `Evolution.ask` gives. It has the methods of `Networks`, which run all at once.

    It is also a sequence: `networks[i]` is a `Network`, with a memory apart from that of `step`.
    """

    def __init__(
        self,
        plain: Networks,
        interface: Callable[[], Interface],
        policy: Callable[[int], Policy],
        decoded: bool,
        seen: list[Any] | None,
    ) -> None:
        """`decoded` tells that the outputs have a space.

        Each input row is added to `seen`, if that is given.
        """
        vars(self).update(vars(plain))
        self._make_interface, self._policy, self._decoded, self._seen = interface, policy, decoded, seen
        self._singles: dict[int, Network] = {}

    def __getitem__(self, index: Any) -> Any:
        """A `Network`, or for a slice a list of them."""
        if isinstance(index, slice):
            return [self[one] for one in range(len(self))[index]]
        if (network := self._singles.get(index)) is None:
            if not -len(self) <= (place := operator.index(index)) < len(self):
                raise IndexError(f"there is no network {index} among {len(self)}")
            if place < 0:
                return self[place + len(self)]
            policy = functools.partial(self._policy, place)
            network = self._singles[place] = Network(self._apart, place, self._interface, policy, self._seen)
        return network

    def __iter__(self) -> Iterator[Network]:
        return map(self.__getitem__, range(len(self)))

    def activate(self, rows: ArrayLike) -> np.ndarray:
        return self._in_space(super().activate(rows))

    def activate_each(self, rows: ArrayLike, counts: ArrayLike) -> np.ndarray:
        return self._in_space(super().activate_each(rows, counts))

    def step(self, observations: ArrayLike) -> np.ndarray:
        return self._in_space(super().step(observations))

    def reset(self) -> None:
        super().reset()
        for network in self._singles.values():
            network.reset()

    def __reduce__(self) -> tuple[Any, ...]:
        raise NeatgymError("a whole generation can't be pickled, but each of list(networks) can")

    @functools.cached_property
    def _interface(self) -> Interface:
        return self._make_interface().scaled(self.scaling)

    @functools.cached_property
    def _apart(self) -> Phenotypes:
        return fresh_copy(self.phenotypes)

    def _checked(self, values: ArrayLike, rows: int | None) -> np.ndarray:
        table = super()._checked(values, rows)
        if self._seen is not None:
            self._seen.extend(table)
        return table if self.scaling is None else (table - self.scaling[0]) * (1 / self.scaling[1])

    def _in_space(self, outputs: np.ndarray) -> np.ndarray:
        if not self._decoded:
            return outputs
        interface, flat = self._interface, outputs.reshape(-1, self.outputs)
        actions = np.empty((len(flat), len(interface.heads)))
        decode_rows(interface.heads, flat, np.ones(interface.choices, np.int8), actions)
        return members(interface, actions.reshape(*outputs.shape[:-1], -1))
