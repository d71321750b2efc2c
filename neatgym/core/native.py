"""Plain functions as machine code that kernels call by its address.

So one cached kernel serves every such function, a user's own among them.
"""

import builtins
import dis
import functools
import math
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from types import ModuleType
from typing import Any, ClassVar

import numba
from llvmlite import ir
from numba.extending import intrinsic

from neatgym.core.jit import compiler

_addresses: dict[tuple[str, str], int] = {}
_at: dict[int, tuple[Native, Any]] = {}
"""With the dispatcher, which keeps the machine code alive."""


@functools.cache
def _token(code: Callable[..., Any]) -> str:
    return uuid.uuid4().hex


@dataclass(frozen=True)
class Native:
    """It is compiled once in each process, when its address is first needed."""

    kind: ClassVar[str]
    signature: ClassVar[Any]
    options: ClassVar[dict[str, Any]] = {}

    code: Callable[..., Any]

    def __post_init__(self) -> None:
        # A worker gets a new copy of the code with each job, and knows it again by this.
        vars(self)["_key"] = self.kind, _token(self.code)

    @property
    def address(self) -> int:
        if (key := vars(self)["_key"]) not in _addresses:
            dispatcher = self._compiled()
            (result,) = dispatcher.overloads.values()
            address = result.library.get_pointer_to_function(result.fndesc.llvm_func_name)
            _addresses[key], _at[address] = address, (self, dispatcher)
        return _addresses[key]

    def _compiled(self) -> Any:
        dispatcher = compiler(self._cacheable(), **self.options)(self._entry())
        dispatcher.compile(self.signature)
        dispatcher.disable_compile()
        return dispatcher

    def _entry(self) -> Any:
        return self.code

    def _cacheable(self) -> bool:
        """Outside values are compiled in, and the cache wouldn't notice when they change."""
        outside = outside_names(self.code).values()
        libraries = all(isinstance(one, ModuleType) and one.__name__ in ("math", "numpy") for one in outside)
        return libraries and self.code.__name__ != "<lambda>"


def native_at(address: int) -> Native:
    return _at[address][0]


def outside_names(code: Callable[..., Any]) -> dict[str, Any]:
    """What a function reads from its module and from the functions around it."""
    names, bodies = dict[str, Any](), [code.__code__]
    for body in bodies:
        bodies += [inner for inner in body.co_consts if isinstance(inner, type(body))]
        for step in dis.get_instructions(body):
            if step.opname == "LOAD_GLOBAL" and (
                step.argval in code.__globals__ or not hasattr(builtins, step.argval)
            ):
                names[step.argval] = code.__globals__.get(step.argval)
    cells = (cell.cell_contents for cell in code.__closure__ or ())
    return names | dict(zip(code.__code__.co_freevars, cells, strict=True))


@intrinsic
def call(typing: Any, address: Any, arguments: Any) -> Any:
    """In a kernel, `call(address, (x, y))`. The types must be the signature's own, and the result a float.

    A function that raises gives NaN.
    """

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        operands = [builder.extract_value(values[1], index) for index in range(len(arguments))]
        # By numba's own convention: its wrapper for C's would be a second call.
        convention, types = context.call_conv, arguments.types
        callee = builder.inttoptr(values[0], convention.get_function_type(numba.float64, types).as_pointer())
        status, result = convention.call_function(builder, callee, numba.float64, types, operands)
        given = builder.block
        with builder.if_then(status.is_error, likely=False):
            failed = builder.block
        value = builder.phi(result.type)
        value.add_incoming(result, given)
        value.add_incoming(result.type(math.nan), failed)
        return value

    return numba.float64(address, arguments), generate


@intrinsic
def likely(typing: Any, condition: Any) -> Any:
    """In a kernel, a condition that nearly always holds.

    The compiler then keeps the other case out of the way.
    """

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        bit = ir.IntType(1)
        expect = builder.module.declare_intrinsic("llvm.expect", [bit], ir.FunctionType(bit, [bit, bit]))
        return builder.call(expect, [values[0], bit(1)])

    return numba.boolean(numba.boolean), generate
