"""The Gymnasium spaces that neatgym serves: walking through them, and writing them down."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from gymnasium import Space
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete, Tuple

from neatgym.errors import NeatgymError
from neatgym.settings import MAX_INPUTS


def leaves(space: Space) -> Iterator[Space]:
    """The simple spaces within `space`, in the order in which Gymnasium flattens them."""
    if isinstance(space, Dict | Tuple):
        for part in space.values() if isinstance(space, Dict) else space:
            yield from leaves(part)
    elif isinstance(space, Box | Discrete | MultiDiscrete | MultiBinary):
        yield space
    else:
        raise NeatgymError(
            f"neatgym can't serve a {type(space).__name__} space; it serves Box, Discrete, MultiDiscrete, "
            "MultiBinary, and Dict and Tuple of those"
        )


def choices(space: Space) -> tuple[np.ndarray, np.ndarray]:
    """For each number of a discrete space, how many values it takes, and the first of them."""
    if isinstance(space, MultiBinary):
        count = math.prod(space.shape)
        return np.full(count, 2), np.zeros(count, np.int64)
    assert isinstance(space, Discrete | MultiDiscrete)
    return np.ravel(space.n if isinstance(space, Discrete) else space.nvec), np.ravel(space.start)


def assemble(space: Space, numbers: np.ndarray) -> Any:
    """A member of `space` from its numbers, in the order of `leaves`."""
    if isinstance(space, Discrete):
        return int(numbers[0])
    if isinstance(space, Dict | Tuple):
        parts, first = [], 0
        for part in space.values() if isinstance(space, Dict) else space:
            parts.append(assemble(part, numbers[first:]))
            first += sum(math.prod(leaf.shape or ()) for leaf in leaves(part))
        return dict(zip(space.keys(), parts, strict=True)) if isinstance(space, Dict) else tuple(parts)
    shape = space.shape or ()
    return numbers[: math.prod(shape)].astype(space.dtype).reshape(shape)


def to_json(space: Space) -> dict[str, Any]:
    if isinstance(space, Dict):
        return {"type": "Dict", "spaces": [[key, to_json(part)] for key, part in space.items()]}
    if isinstance(space, Tuple):
        return {"type": "Tuple", "spaces": [to_json(part) for part in space]}
    common = {"shape": list(space.shape or ()), "dtype": str(space.dtype)}
    if isinstance(space, Box):
        return {"type": "Box", **common, "low": _bound_to_json(space.low), "high": _bound_to_json(space.high)}
    if isinstance(space, MultiBinary):
        return {"type": "MultiBinary", **common}
    counts, starts = choices(space)
    kind = "Discrete" if isinstance(space, Discrete) else "MultiDiscrete"
    return {"type": kind, **common, "counts": counts.tolist(), "starts": starts.tolist()}


def _bound_to_json(bound: np.ndarray) -> list[float | str]:
    """One number if all are equal. JSON has no infinity, so that is written as text."""
    numbers = bound.ravel()[: 1 if (bound == bound.flat[0]).all() else None].tolist()
    return [str(number) if math.isinf(number) else number for number in numbers]


def from_json(saved: dict[str, Any]) -> Space:
    kind = saved["type"]
    if kind == "Dict":
        return Dict([(key, from_json(part)) for key, part in saved["spaces"]])
    if kind == "Tuple":
        return Tuple([from_json(part) for part in saved["spaces"]])
    shape, dtype = tuple(map(int, saved["shape"])), np.dtype(saved["dtype"])
    if math.prod(shape) > MAX_INPUTS or dtype.kind not in "biuf":
        raise ValueError(f"a space must hold at most {MAX_INPUTS:,} plain numbers")
    if kind == "Box":
        low, high = (np.resize(np.array(saved[side], dtype), shape) for side in ("low", "high"))
        return Box(low, high, shape, dtype.type)
    if kind == "MultiBinary":
        return MultiBinary(shape[0] if len(shape) == 1 else shape)
    if kind == "Discrete":
        return Discrete(saved["counts"][0], start=saved["starts"][0])
    if kind == "MultiDiscrete":
        return MultiDiscrete(
            np.reshape(saved["counts"], shape), dtype.type, start=np.reshape(saved["starts"], shape)
        )
    raise ValueError(f"unknown space {kind!r}")
