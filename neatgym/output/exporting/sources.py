"""The source of a neuron's function, from which each format makes its own."""

import ast
import inspect
import math
import textwrap
from collections.abc import Callable
from typing import Any, NamedTuple

from neatgym.core.errors import NeatgymError
from neatgym.core.native import outside_names


class Unfit(Exception):
    """Why a format can't hold a function."""

    def about(self, function: object, suffix: str) -> NeatgymError:
        return NeatgymError(f"a {suffix} export can't hold {function}: {self}")


class Source(NamedTuple):
    definition: ast.FunctionDef
    """With no decorators, annotations or docstring."""
    names: dict[str, Any]
    """What it reads from outside: numbers, `math`, and functions from `math`."""

    @staticmethod
    def of(code: Callable[..., Any]) -> Source:
        try:
            definition = ast.parse(textwrap.dedent(inspect.getsource(code))).body[0]
        except OSError, SyntaxError:
            raise Unfit("its source isn't in a file") from None
        if (
            not isinstance(definition, ast.FunctionDef)
            or definition.name != code.__name__
            or code.__defaults__
        ):
            raise Unfit("it isn't a `def` without default values")
        names = outside_names(code)
        for name, value in names.items():
            in_math = value is math or getattr(math, getattr(value, "__name__", ""), math) is value
            if not (in_math or isinstance(value, int | float)):
                raise Unfit(f"it uses {name!r}, which is neither a number nor from `math`")
        definition.decorator_list, definition.returns = [], None
        definition.body = definition.body[ast.get_docstring(definition) is not None :]
        for argument in definition.args.args:
            argument.annotation = None
        return Source(definition, names)

    def factory(self, name: str) -> str:
        """A function called `name` that returns this one, so that no two definitions' names can clash."""
        lines = [
            f"{key} = {_written(value)}"
            for key, value in self.names.items()
            if (key, value) != ("math", math)
        ]
        lines += [ast.unparse(self.definition), f"return {self.definition.name}"]
        return f"def {name}():\n" + textwrap.indent("\n".join(lines), "    ") + "\n"


def _written(value: Any) -> str:
    if isinstance(value, int | float):
        return repr(value) if isinstance(value, int) else f"float({str(float(value))!r})"
    return "__import__('math')" if value is math else f"math.{value.__name__}"
