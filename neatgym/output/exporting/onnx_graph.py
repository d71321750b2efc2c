"""Building an ONNX graph with arithmetic operators. A tensor's first axis is the batch."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from neatgym.core.errors import NeatgymError

try:
    from onnx import helper, numpy_helper
except ImportError as error:
    raise NeatgymError(
        "an .onnx export needs neatgym's extra 'onnx'. In a clone of neatgym, run: pip install \".[onnx]\""
    ) from error

# Old versions, which most runtimes read.
_OPSET, _IR_VERSION = 13, 7


class Graph:
    def __init__(self) -> None:
        self._graph = helper.make_graph([], "policy", [], [])
        self._constants: dict[tuple[Any, ...], Tensor] = {}
        self._later: list[tuple[str, Tensor, Any, tuple[int, ...]]] = []

    def input(self, name: str, dtype: Any, shape: tuple[int, ...], batch: str = "batch") -> Tensor:
        self._graph.input.append(_declared(name, dtype, [batch, *shape]))
        return Tensor(self, name)

    def optional_input(self, name: str, default: np.ndarray) -> Tensor:
        self._graph.initializer.append(numpy_helper.from_array(default, name))
        return self.input(name, default.dtype, default.shape[1:], "batch_or_1")

    def output(self, name: str, tensor: Tensor, dtype: Any, shape: tuple[int, ...]) -> None:
        self._graph.node.append(helper.make_node("Cast", [tensor.name], [name], to=_type_code(dtype)))
        self._graph.output.append(_declared(name, dtype, ["batch", *shape]))

    def later_output(self, name: str, tensor: Tensor, shape: tuple[int, ...]) -> None:
        """It is listed after all the others."""
        self._later.append((name, tensor, np.float64, shape))

    def constant(self, value: Any) -> Tensor:
        array = np.asarray(value)
        if (key := (array.dtype, array.shape, array.tobytes())) not in self._constants:
            self._constants[key] = Tensor(self, f"constant_{len(self._constants)}")
            self._graph.initializer.append(numpy_helper.from_array(array, self._constants[key].name))
        return self._constants[key]

    def apply(self, operator: str, *operands: Any, outputs: int = 1, **attributes: Any) -> Tensor:
        """The first of its `outputs`."""
        names = [(one if isinstance(one, Tensor) else self.constant(one)).name for one in operands]
        name = f"{operator}_{len(self._graph.node)}"
        self._graph.node.append(
            helper.make_node(operator, names, [name + "_" * index for index in range(outputs)], **attributes)
        )
        return Tensor(self, name)

    def serialised(self) -> bytes:
        for output in self._later:
            self.output(*output)
        opsets = [helper.make_opsetid("", _OPSET)]
        model = helper.make_model(
            self._graph, producer_name="neatgym", opset_imports=opsets, ir_version=_IR_VERSION
        )
        return model.SerializeToString()


@dataclass(frozen=True)
class Tensor:
    graph: Graph
    name: str

    def apply(self, operator: str, *operands: Any, **attributes: Any) -> Tensor:
        return self.graph.apply(operator, self, *operands, **attributes)

    def columns(self, indices: Any) -> Tensor:
        return self.apply("Gather", np.array(indices, np.int64), axis=1)

    def joined(self, *others: Tensor) -> Tensor:
        return self.apply("Concat", *others, axis=1)

    def reshaped(self, *shape: int) -> Tensor:
        return self.apply("Reshape", np.array(shape, np.int64))

    def cast(self, dtype: Any) -> Tensor:
        return self.apply("Cast", to=_type_code(dtype))

    def filled(self, value: float) -> Tensor:
        """One column of `value`, as long as this tensor's batch."""
        return self.graph.apply("Expand", value, self.columns([0]).apply("Shape"))

    def __add__(self, other: Any) -> Tensor:
        return self.apply("Add", other)

    def __sub__(self, other: Any) -> Tensor:
        return self.apply("Sub", other)

    def __mul__(self, other: Any) -> Tensor:
        return self.apply("Mul", other)

    def __truediv__(self, other: Any) -> Tensor:
        return self.apply("Div", other)

    def __rsub__(self, other: float) -> Tensor:
        return self.graph.apply("Sub", other, self)

    def __rtruediv__(self, other: float) -> Tensor:
        return self.graph.apply("Div", other, self)


def _type_code(dtype: Any) -> int:
    return helper.np_dtype_to_tensor_dtype(np.dtype(dtype))


def _declared(name: str, dtype: Any, shape: list[Any]) -> Any:
    sides = [side if isinstance(side, str) else int(side) for side in shape]
    return helper.make_tensor_value_info(name, _type_code(dtype), sides)
