"""The Gymnasium spaces that neatgym serves: walking through them, and writing them down."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from gymnasium import Space
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete, Tuple, flatdim

from neatgym.core.errors import NeatgymError
from neatgym.core.settings import MAX_INPUTS


def leaves(space: Space) -> Iterator[Space]:
    """The simple spaces within `space`, in the order in which Gymnasium flattens them."""
    if isinstance(space, Dict | Tuple):
        for _, part in parts(space):
            yield from leaves(part)
    elif isinstance(space, Box | Discrete | MultiDiscrete | MultiBinary):
        yield space
    else:
        raise NeatgymError(
            f"neatgym can't serve a {type(space).__name__} space; it serves Box, Discrete, MultiDiscrete, "
            "MultiBinary, and Dict and Tuple of those"
        )


def without_text(space: Space) -> Space:
    """A Dict without the parts that hold words, such as MiniGrid's mission, if it has any others."""
    if not isinstance(space, Dict):
        return space
    kept = [
        (key, without_text(part))
        for key, part in space.items()
        if part.dtype is None or part.dtype.kind != "U"
    ]
    return Dict(kept) if kept else space


def parts(space: Dict | Tuple) -> list[tuple[Any, Space]]:
    """Each part, with the key or the index under which a member holds it."""
    if isinstance(space, Tuple):
        return list(enumerate(space))
    for key in space.keys():  # noqa: SIM118
        if not _is_plain(key):
            raise NeatgymError(
                f"a policy can't be saved with the Dict key {key!r}: "
                "keys must be text, numbers or tuples of those"
            )
    return list(space.items())


def _is_plain(key: object) -> bool:
    return all(map(_is_plain, key)) if isinstance(key, tuple) else isinstance(key, str | int | float | None)


def ordered_like(space: Space, model: Space) -> Space:
    """`space`, with the keys of each Dict in the order that `model` has them. Its parts must be `model`'s."""
    if not (isinstance(space, Dict | Tuple) or isinstance(model, Dict | Tuple)):
        return space
    theirs, mine = (dict(parts(one)) if isinstance(one, Dict | Tuple) else {} for one in (space, model))
    if theirs.keys() != mine.keys() or any(flatdim(theirs[key]) != flatdim(mine[key]) for key in mine):
        raise NeatgymError(f"the policy was made for {model}, but this environment has {space}")
    ordered = [(key, ordered_like(theirs[key], part)) for key, part in mine.items()]
    return Dict(ordered) if isinstance(space, Dict) else Tuple(part for _, part in ordered)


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
        members, first = [], 0
        for part in space.values() if isinstance(space, Dict) else space:
            members.append(assemble(part, numbers[first:]))
            first += sum(math.prod(leaf.shape or ()) for leaf in leaves(part))
        return dict(zip(space.keys(), members, strict=True)) if isinstance(space, Dict) else tuple(members)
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


def _key(saved: Any) -> Any:
    """JSON turns a tuple into a list, and no key was a list."""
    return tuple(map(_key, saved)) if isinstance(saved, list) else saved


def from_json(saved: dict[str, Any]) -> Space:
    kind = saved["type"]
    if kind == "Dict":
        return Dict([(_key(key), from_json(part)) for key, part in saved["spaces"]])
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
