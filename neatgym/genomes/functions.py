"""Activations and aggregations: plain functions that plugins register, and that genes name by a number."""

import functools
import importlib
import inspect
import math
import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, ClassVar

import numba
import numpy as np

from neatgym.core.errors import NeatgymError, unknown
from neatgym.core.native import Native

ACTIVATIONS: tuple[str, ...] = ("algebraic", "tanh", "linear", "relu", "sine", "gauss", "abs")
"""The activations whose gene is their index here, as stored files have it. Each stays within ±1."""
SUM = "sum"
"""The aggregation that the kernel does itself. Its gene is 0."""
_PLACES = {"activation": ACTIVATIONS, "aggregation": (SUM,)}
_PROBES = [sign * size for size in (0.0, 1e-3, 0.5, 1.0, 3.0, 50.0) for sign in (1, -1)]


def algebraic(x: float) -> float:
    """x / √(1 + x²): the shape of tanh, at less cost."""
    return x / math.sqrt(1.0 + x * x)


class UnknownFunction(NeatgymError):
    """No plugin that is loaded has registered the name."""


def gene_for(name: str, kind: str = "activation") -> int:
    """The number by which a node names its activation, or with `kind="aggregation"` its aggregation.

    It is the same in every run, whichever plugins are loaded.
    """
    places = _PLACES[kind]
    return places.index(name) if name in places else zlib.crc32(name.encode()) | 2**31


@dataclass(frozen=True)
class Function(Native):
    name: str

    def __post_init__(self) -> None:
        code = getattr(self.code, "py_func", self.code)
        if not (isinstance(self.name, str) and self.name and callable(code)) or inspect.isclass(code):
            raise NeatgymError(f"an {self.kind} needs a name and a function, not {self.name!r} and {code!r}")
        # numba compiles calls to `math.erf` and its like, but not those functions themselves.
        vars(self)["code"] = code if inspect.isfunction(code) else lambda value: code(value)
        super().__post_init__()

    @property
    def gene(self) -> int:
        return gene_for(self.name, self.kind)

    @property
    def description(self) -> str:
        return inspect.getdoc(self.code) or ""

    def __str__(self) -> str:
        return f"the {self.kind} {self.name!r}"

    def _probes(self) -> list[Any]:
        return _PROBES

    def _compiled(self) -> Any:
        try:
            dispatcher = super()._compiled()
        except (numba.core.errors.NumbaError, TypeError) as error:
            cause = " ".join(str(error).split("\n\n")[0].split())
            raise NeatgymError(
                f"{self} can't be compiled. It must take one argument, return a number, and call only "
                f"`math`, NumPy and functions under numba.njit. {cause:.400}"
            ) from None
        for probe in self._probes():
            try:
                fault = math.isnan(dispatcher(probe)) and "gives NaN"
            except Exception as error:
                fault = f"raises {error!r}"
            if fault:
                raise NeatgymError(f"{self} {fault} for {probe}, but must give a number for every input")
        return dispatcher


@dataclass(frozen=True)
class Activation(Function):
    kind: ClassVar[str] = "activation"
    signature: ClassVar[Any] = numba.float64(numba.float64)

    span: tuple[float, float] = (-1.0, 1.0)
    """The outputs that stand for the lowest and the highest action."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if np.shape(self.span) != (2,) or not -math.inf < self.span[0] < self.span[1] < math.inf:
            raise NeatgymError(f"the span of {self} must be two finite numbers in order, not {self.span!r}")
        vars(self)["span"] = float(self.span[0]), float(self.span[1])

    @property
    def address(self) -> int:
        """0 for the default, which the kernel holds itself: a call would cost as much again."""
        return 0 if self.code is algebraic else super().address


@dataclass(frozen=True)
class Aggregation(Function):
    kind: ClassVar[str] = "aggregation"
    signature: ClassVar[Any] = numba.float64(numba.float64[:])
    options: ClassVar[dict[str, Any]] = {"boundscheck": True}

    empty: float = 0.0
    """Its value in a neuron with no inputs, where it isn't called."""

    def _probes(self) -> list[Any]:
        return [np.array(_PROBES[first : first + count]) for first in (0, 5) for count in (1, 2, 5)]


_known: dict[tuple[str, int], Function] = {}


def offer(function: Function) -> None:
    """From now on, this process takes its name to mean this function."""
    holder = _known.get((function.kind, function.gene), function)
    if holder.name != function.name or (function.kind, function.name) == ("aggregation", SUM):
        raise NeatgymError(f"the {function.kind} name {function.name!r} is taken")
    _known[function.kind, function.gene] = function


def load_plugins(plugins: Iterable[object] = ()) -> None:
    """A policy can be loaded before any run has found the plugins. The registry lies in a higher layer."""
    importlib.import_module("neatgym").Registry(plugins)


_load_installed = functools.cache(load_plugins)


def with_gene(kind: str, gene: int) -> Function | None:
    if (kind, gene) not in _known:
        _load_installed()
    return _known.get((kind, gene))


def named(kind: str, name: str) -> Any:
    if (found := with_gene(kind, gene_for(name, kind))) is None or found.name != name:
        names = (function.name for function in _known.values() if function.kind == kind)
        raise UnknownFunction(f"{unknown(kind, name, names)} (one of your own needs its --plugin)")
    return found
