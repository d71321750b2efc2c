"""Saved state. It comes back from a file and kernels check no index, so each part checks its own."""

from collections.abc import Mapping
from typing import Any, Protocol

import numpy as np

State = dict[str, Any]
"""What a strategy can save: arrays, numbers and text, within any lists, tuples and dicts.

A tuple comes back as a list.
"""

DAMAGE = (
    ArithmeticError,
    AttributeError,
    EOFError,
    LookupError,
    MemoryError,
    RuntimeError,
    TypeError,
    ValueError,
)
"""What reading damaged state may raise."""


class Stateful(Protocol):
    def save(self) -> State: ...

    def load(self, saved: Mapping[str, Any]) -> None:
        """Go back to where `save` was called, or raise `ValueError` with the fault."""


def require(condition: object, fault: str) -> None:
    """Raise `ValueError(fault)` unless the condition holds. `resume` reports that as a damaged checkpoint."""
    if not condition:
        raise ValueError(fault)


def saved_array(saved: Mapping[str, Any], name: str, dtype: type, *shape: int | None) -> np.ndarray:
    """`saved[name]`, which must be an array of this kind and shape. `None` stands for any length."""
    array = saved[name]
    fits = (
        isinstance(array, np.ndarray)
        and array.dtype.kind == np.dtype(dtype).kind
        and array.ndim == len(shape)
    )
    require(
        fits and all(side in (None, found) for side, found in zip(shape, array.shape, strict=True)),
        f"its {name!r} is of the wrong type or shape",
    )
    return np.asarray(array, dtype, order="C")


def copied(state: Any) -> Any:
    """A copy that later changes to the arrays don't reach."""
    if isinstance(state, np.ndarray):
        return state.copy()
    if isinstance(state, dict):
        return {name: copied(value) for name, value in state.items()}
    return [copied(item) for item in state] if isinstance(state, list | tuple) else state
