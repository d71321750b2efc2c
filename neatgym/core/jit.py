"""How neatgym compiles, and chance inside compiled code."""

import functools
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from numba.extending import register_jitable

from neatgym_envs.caching import cached_njit

Decorator = Callable[[Callable[..., Any]], Any]
_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}

kernel: Decorator = cached_njit(**_OPTIONS)
"""Compiles a function that Python calls, and caches it on disk. It can't allocate: pass buffers in.

Without allocation there is no reference counting, which would cost more than a small network does.
"""

subkernel: Decorator = numba.njit(no_cpython_wrapper=True, forceinline=True, **_OPTIONS)
"""Compiles a function that only kernels call. It is inlined, and compiles sooner with no Python entry."""

view: Decorator = numba.njit(inline="always", **_OPTIONS)
"""A subkernel that returns a slice of an argument. With no reference counts, numba must paste it in."""


def compiler(cached: bool, **options: Any) -> Decorator:
    """For a function that kernels call by its address. It may allocate."""
    return (cached_njit if cached else numba.njit)(
        nogil=True, error_model="numpy", no_cfunc_wrapper=True, **options
    )


@functools.cache
def inlined(function: Callable[..., Any]) -> Any:
    """The same plain function, which kernels may now call, and pass on at no cost."""
    return register_jitable(error_model="numpy", forceinline=True, _nrt=True)(function)


def dice(rng: np.random.Generator) -> np.ndarray:
    """A random generator for kernels, to pass to `uniform` and `below`. It is far cheaper than NumPy's."""
    return rng.bit_generator.random_raw(1)


@subkernel
def scramble(bits: np.uint64) -> np.uint64:
    """SplitMix64's output function."""
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@subkernel
def uniform(state: np.ndarray) -> float:
    """In a kernel, a random number in [0, 1). `state` comes from `dice`."""
    state[0] += np.uint64(0x9E3779B97F4A7C15)
    return float(np.int64(scramble(state[0]) >> np.uint64(11))) * 2.0**-53


@subkernel
def below(state: np.ndarray, count: int) -> int:
    """In a kernel, a random whole number in [0, count). `state` comes from `dice`."""
    return int(uniform(state) * count)


def entry_point(function: Any, *arguments: Any) -> Callable[..., Any]:
    """The machine code of a kernel for arguments of exactly these types, which it no longer checks.

    An argument may be given as its numba type. Typing them takes longer than a small network's step.
    """
    types = (value if isinstance(value, numba.types.Type) else numba.typeof(value) for value in arguments)
    return function.compile(tuple(types))
