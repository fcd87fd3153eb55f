"""Write the body of an ONNX function as Python expressions."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

type Operand = Value | float | Sequence[int]
"""A Python float becomes a float32 constant, and an int or a sequence of ints an int64 one."""


@dataclass(frozen=True)
class Value:
    """A tensor in a function body. Each method appends nodes to the shared `nodes`."""

    name: str
    nodes: list[onnx.NodeProto]

    def apply(self, operator: str, *operands: Operand, **attributes: Any) -> Value:
        """Return the result of the ONNX `operator`, with this value as its first input."""
        return self._append(operator, [self, *operands], 1, attributes)[0]

    def __add__(self, other: Operand) -> Value:
        return self.apply("Add", other)

    def __sub__(self, other: Operand) -> Value:
        return self.apply("Sub", other)

    def __mul__(self, other: Operand) -> Value:
        return self.apply("Mul", other)

    def __truediv__(self, other: Operand) -> Value:
        return self.apply("Div", other)

    def constant(self, operand: Operand) -> Value:
        """Return `operand` as a value of the same function."""
        if isinstance(operand, Value):
            return operand
        array = np.array(operand, np.float32 if isinstance(operand, float) else np.int64)
        return self._append("Constant", [], 1, {"value": numpy_helper.from_array(array)})[0]

    def to_float(self) -> Value:
        return self.apply("Cast", to=TensorProto.FLOAT)

    def to_bytes(self) -> Value:
        """Round and saturate to uint8."""
        return self.apply("Round").apply("Clip", 0.0, 255.0).apply("Cast", to=TensorProto.UINT8)

    def floor(self) -> Value:
        return self.apply("Floor")

    def get_size(self, axis: int) -> Value:
        """Return the length of `axis` as a (1,) tensor."""
        return self.apply("Shape", start=axis, end=axis + 1)

    def create_range(self) -> Value:
        """Return 0.0, 1.0, ... up to this (1,) length."""
        return self.constant(0).apply("Range", self.apply("Squeeze"), 1).to_float()

    def reshape(self, *sizes: Value | int) -> Value:
        """A size of 0 keeps that axis of the input, and -1 takes the remainder."""
        return self.apply("Reshape", self._create_vector(sizes))

    def tile(self, *counts: Value | int) -> Value:
        return self.apply("Tile", self._create_vector(counts))

    def transpose(self, *axes: int) -> Value:
        return self.apply("Transpose", perm=axes)

    def slice(self, axis: int, start: Value | int, end: Value | int = 2**31 - 1) -> Value:
        return self.apply("Slice", self._create_vector([start]), self._create_vector([end]), [axis])

    def split(self, axis: int, count: int) -> list[Value]:
        """Return `count` parts of equal length, the last of which may be shorter."""
        return self._append("Split", [self], count, {"axis": axis, "num_outputs": count})

    def _create_vector(self, elements: Sequence[Value | int]) -> Value:
        integers = [element for element in elements if isinstance(element, int)]
        if len(integers) == len(elements):
            return self.constant(integers)
        parts = [self.constant([part]) if isinstance(part, int) else part for part in elements]
        return concatenate(parts, 0) if len(parts) > 1 else parts[0]

    def _append(
        self, operator: str, operands: Sequence[Operand], count: int, attributes: dict[str, Any]
    ) -> list[Value]:
        inputs = [self.constant(operand).name for operand in operands]
        outputs = [f"{operator}_{len(self.nodes)}_{index}" for index in range(count)]
        self.nodes.append(helper.make_node(operator, inputs, outputs, **attributes))
        return [Value(name, self.nodes) for name in outputs]


def concatenate(values: Sequence[Value], axis: int) -> Value:
    return values[0].apply("Concat", *values[1:], axis=axis)


def replace_body(
    function: onnx.FunctionProto, build: Callable[..., Value | Sequence[Value]]
) -> None:
    """Give `function` the nodes that `build` creates from its inputs."""
    nodes: list[onnx.NodeProto] = []
    result = build(*(Value(name, nodes) for name in function.input))
    function.output[:] = [
        value.name for value in ([result] if isinstance(result, Value) else result)
    ]
    function.ClearField("node")
    function.node.extend(nodes)
