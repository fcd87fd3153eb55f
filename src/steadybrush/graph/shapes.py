"""Read the names, types and shapes of a model's inputs and outputs, and make them static."""

import copy
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx

type Shape = tuple[int, ...]
type Shapes = Mapping[str, Shape]
"""Static shapes, by tensor name."""


@dataclass(frozen=True)
class TensorType:
    dtype: np.dtype[Any]
    shape: tuple[int | str, ...]
    """A dynamic dimension is its symbolic name, or "" if it has none."""

    @property
    def is_static(self) -> bool:
        return all(isinstance(dimension, int) for dimension in self.shape)


@dataclass(frozen=True)
class Signature:
    """A model's inputs and outputs by name, in the model's order."""

    inputs: dict[str, TensorType]
    outputs: dict[str, TensorType]


def read_signature(model: onnx.ModelProto) -> Signature:
    # Before IR version 4, every initializer is also listed as an input.
    initializer_names = {tensor.name for tensor in model.graph.initializer}
    inputs = (tensor for tensor in model.graph.input if tensor.name not in initializer_names)
    return Signature(_read_types(inputs), _read_types(model.graph.output))


def _read_types(tensors: Iterable[onnx.ValueInfoProto]) -> dict[str, TensorType]:
    return {
        tensor.name: TensorType(
            onnx.helper.tensor_dtype_to_np_dtype(tensor.type.tensor_type.elem_type),
            tuple(
                dimension.dim_value if dimension.dim_value > 0 else dimension.dim_param
                for dimension in tensor.type.tensor_type.shape.dim
            ),
        )
        for tensor in tensors
    }


def bind_dimensions(model: onnx.ModelProto, input_shapes: Shapes) -> dict[str, int]:
    """Return the value that `input_shapes` gives each symbolic dimension of the inputs."""
    return {
        dimension: length
        for name, tensor in read_signature(model).inputs.items()
        for dimension, length in zip(tensor.shape, input_shapes[name], strict=True)
        if dimension and isinstance(dimension, str)
    }


def set_input_shapes(model: onnx.ModelProto, input_shapes: Shapes) -> onnx.ModelProto:
    """Make the inputs static, and the outputs too wherever their shapes follow from those."""
    model, lengths = copy.deepcopy(model), bind_dimensions(model, input_shapes)
    for tensor in model.graph.input:
        dimensions = tensor.type.tensor_type.shape.dim
        for axis, length in enumerate(input_shapes.get(tensor.name, ())):
            dimensions[axis].dim_value = length
    for tensor in model.graph.output:
        for dimension in tensor.type.tensor_type.shape.dim:
            if dimension.dim_param in lengths:
                dimension.dim_value = lengths[dimension.dim_param]
    if all(tensor.is_static for tensor in read_signature(model).outputs.values()):
        return model
    return onnx.shape_inference.infer_shapes(model, data_prop=True)
