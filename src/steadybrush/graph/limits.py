"""Bound the size of a model's tensors before a runtime allocates them.

A Johnson network's largest tensor takes 86 bytes for each input element, and all of them together
take 2 KiB. The limits are four times that.
"""

import math
from collections.abc import Iterable, Iterator

import onnx
from onnx import inliner

from steadybrush.graph.shapes import read_signature
from steadybrush.graph.validation import UnsafeModelError, iterate_messages

# Each limit is a constant number of bytes plus a number for each element of the largest input.
_TENSOR_LIMIT = (256 * 2**20, 344)
_TOTAL_LIMIT = (2**30, 8192)


def check_tensor_sizes(byte_counts: Iterable[int], input_element_count: int) -> None:
    """Raise `UnsafeModelError` if one tensor, or their sum, is out of proportion to the input."""
    byte_counts = list(byte_counts)
    for description, byte_count, (base_bytes, bytes_per_element) in (
        ("one tensor", max(byte_counts, default=0), _TENSOR_LIMIT),
        ("its tensors", sum(byte_counts), _TOTAL_LIMIT),
    ):
        if byte_count > (limit := base_bytes + bytes_per_element * input_element_count):
            raise UnsafeModelError(
                f"needs {byte_count // 2**20} MB for {description}, "
                f"over the limit of {limit // 2**20} MB"
            )


def check_declared_sizes(model: onnx.ModelProto) -> None:
    """Check the sizes that shape inference finds, counting each dynamic dimension as 1.

    `model` must have passed `validate_model`.
    """
    input_element_counts = (
        _count_elements(tensor.shape) for tensor in read_signature(model).inputs.values()
    )
    # With data_prop=True, inference itself allocates in proportion to the declared shapes.
    inferred = onnx.shape_inference.infer_shapes(inliner.inline_local_functions(model))
    check_tensor_sizes(_iterate_byte_counts(inferred), max(input_element_counts, default=0))


def _iterate_byte_counts(model: onnx.ModelProto) -> Iterator[int]:
    for message in iterate_messages(model):
        match message:
            case onnx.TensorProto():
                yield _count_bytes(message.dims, message.data_type)
            case onnx.SparseTensorProto():
                yield _count_bytes(message.dims, message.values.data_type)
            case onnx.ValueInfoProto() if (tensor := message.type.tensor_type).elem_type:
                shape = [dimension.dim_value for dimension in tensor.shape.dim]
                yield _count_bytes(shape, tensor.elem_type)


def _count_bytes(shape: Iterable[int], element_type: int) -> int:
    return _count_elements(shape) * onnx.helper.tensor_dtype_to_np_dtype(element_type).itemsize


def _count_elements(shape: Iterable[int | str]) -> int:
    return math.prod(length for length in shape if isinstance(length, int) and length > 0)
