"""A plain function as ONNX operators: its source is run with tensors in place of floats.

Loops are unrolled, and where a condition is a tensor both branches are computed.
"""

import ast
import functools
import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from neatgym.output.exporting.onnx_graph import Tensor
from neatgym.output.exporting.sources import Source, Unfit

_OPERATORS: dict[Any, tuple[Callable[..., Any], str | None]] = {
    ast.Add: (operator.add, "Add"),
    ast.Sub: (operator.sub, "Sub"),
    ast.Mult: (operator.mul, "Mul"),
    ast.Div: (operator.truediv, "Div"),
    ast.Pow: (operator.pow, "Pow"),
    ast.FloorDiv: (operator.floordiv, None),
    ast.USub: (operator.neg, "Neg"),
    ast.Not: (operator.not_, "Not"),
    ast.And: (operator.and_, "And"),
    ast.Or: (operator.or_, "Or"),
    ast.Eq: (operator.eq, "Equal"),
    ast.Lt: (operator.lt, "Less"),
    ast.LtE: (operator.le, "LessOrEqual"),
    ast.Gt: (operator.gt, "Greater"),
    ast.GtE: (operator.ge, "GreaterOrEqual"),
    abs: (abs, "Abs"),
    min: (min, "Min"),
    max: (max, "Max"),
    **{
        getattr(math, name): (getattr(math, name), name.title())
        for name in ("exp", "log", "sqrt", "sin", "tanh")
    },
}
_BUILT_IN = {function.__name__: function for function in (abs, min, max, sum, len, sorted, range)}


def translated(code: Callable[..., Any]) -> Callable[..., Any]:
    """It takes tensors of one shape, numbers, and sequences of those. Both steps may raise `Unfit`."""
    definition, names = Source.of(code)

    def run(*arguments: Any) -> Any:
        given = zip((argument.arg for argument in definition.args.args), arguments, strict=True)
        return _result(definition.body, _BUILT_IN | names | dict(given))

    return run


def _result(body: list[ast.stmt], names: dict[str, Any]) -> Any:
    for index, statement in enumerate(body):
        match statement:
            case ast.Return(value) if value:
                return _value(value, names)
            case ast.If(test, then, otherwise):
                branches = (_result([*part, *body[index + 1 :]], dict(names)) for part in (then, otherwise))
                return _either(_value(test, names), *branches)
        _perform(statement, names)
    raise Unfit("it may end without a return")


def _perform(statement: ast.stmt, names: dict[str, Any]) -> None:
    match statement:
        case ast.Assign([ast.Name(name)], value):
            names[name] = _value(value, names)
        case ast.Assign([ast.Tuple(targets)], value) if all(isinstance(one, ast.Name) for one in targets):
            names.update(zip(map(ast.unparse, targets), _value(value, names), strict=True))
        case ast.AugAssign(ast.Name(name), operation, value):
            names[name] = _applied(type(operation), names[name], _value(value, names))
        case ast.For(ast.Name(name), items, body, []):
            for names[name] in _value(items, names):  # noqa: B020
                for inner in body:
                    _perform(inner, names)
        case _:
            raise _unknown(statement)


def _value(node: ast.expr, names: dict[str, Any]) -> Any:
    def of(inner: ast.expr) -> Any:
        return _value(inner, names)

    match node:
        case ast.Constant(int() | float() as number):
            return number
        case ast.Name(name) if name in names:
            return names[name]
        case ast.Attribute(module, name) if of(module) is math:
            return getattr(math, name)
        case ast.Tuple(items):
            return tuple(map(of, items))
        case ast.Subscript(items, index):
            return of(items)[of(index)]
        case ast.UnaryOp(operation, operand):
            return _applied(type(operation), of(operand))
        case ast.BinOp(left, operation, right):
            return _applied(type(operation), of(left), of(right))
        case ast.Compare(left, [comparison], [right]):
            return _applied(type(comparison), of(left), of(right))
        case ast.BoolOp(junction, operands):
            return functools.reduce(functools.partial(_applied, type(junction)), map(of, operands))
        case ast.IfExp(test, then, otherwise):
            return _either(of(test), of(then), of(otherwise))
        case ast.Call(function, arguments, []):
            return _called(of(function), *map(of, arguments))
    raise _unknown(node)


def _called(function: Any, *arguments: Any) -> Any:
    if function in (len, range):
        return function(*arguments)
    if function is sum:
        return functools.reduce(functools.partial(_applied, ast.Add), *arguments)
    if function is sorted:
        first, *others = arguments[0]
        count = np.array([1 + len(others)], np.int64)
        ranked = first.joined(*others).apply("TopK", count, axis=1, largest=0, outputs=2)
        return [ranked.columns([index]) for index in range(count[0])]
    if function is math.cos:
        return _applied(math.sin, _applied(ast.Add, *arguments, math.pi / 2))
    return _applied(
        function, *(arguments[0] if function in (min, max) and len(arguments) == 1 else arguments)
    )


def _applied(operation: Any, *operands: Any) -> Any:
    plain, name = _OPERATORS.get(operation, (None, None))
    tensor = next((operand for operand in operands if isinstance(operand, Tensor)), None)
    if plain and tensor is None and not any(isinstance(operand, np.ndarray) for operand in operands):
        return plain(*operands)
    if plain and tensor is None and operation in (ast.Add, ast.Sub, ast.Mult, ast.Div):
        return plain(*operands)
    if name is None or tensor is None or (name == "Log" and len(operands) > 1):
        raise Unfit(f"it uses {operation.__name__}, which has no translation")
    return tensor.graph.apply(name, *map(_real, operands))


def _either(condition: Any, then: Any, otherwise: Any) -> Any:
    if not isinstance(condition, Tensor):
        return then if condition else otherwise
    if isinstance(then, tuple):
        return tuple(_either(condition, *pair) for pair in zip(then, otherwise, strict=True))
    return condition.apply("Where", _real(then), _real(otherwise))


def _real(operand: Any) -> Any:
    return operand if isinstance(operand, Tensor) else np.asarray(operand, np.float64)


def _unknown(node: ast.AST) -> Unfit:
    return Unfit(f"`{ast.unparse(node).splitlines()[0]}` has no translation")
