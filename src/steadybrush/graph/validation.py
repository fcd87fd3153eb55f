"""Reject an untrusted model that would access other files, load code or never finish."""

from collections.abc import Iterator
from functools import cache

import onnx
from google.protobuf.message import Message

_STANDARD_DOMAINS = ("", "ai.onnx")
# A runtime may implement the functions of any other domain itself, ignoring their bodies.
_FUNCTION_DOMAIN = "steadybrush"
_LOOP_OPERATORS = ("Loop", "Scan", "SequenceMap")
_MAX_INLINED_NODE_COUNT = 20_000
_MAX_INLINED_BYTES = 256 * 2**20


class UnsafeModelError(ValueError):
    """Its message is a predicate whose subject is the model, such as "uses Loop"."""


def validate_model(model: onnx.ModelProto) -> None:
    """Raise `UnsafeModelError` unless `model` is self-contained, standard and free of loops."""
    function_names = {function.name for function in model.functions}
    for message in iterate_messages(model):
        match message:
            case onnx.TensorProto() if message.external_data or message.data_location:
                raise UnsafeModelError("refers to another file through ONNX external data")
            case onnx.FunctionProto():
                if message.domain != _FUNCTION_DOMAIN or message.attribute_proto:
                    raise UnsafeModelError(f"defines the unsupported function {message.name!r}")
            case onnx.NodeProto():
                _validate_operator(message, function_names)
    _validate_inlined_size(model)


def iterate_messages(message: Message) -> Iterator[Message]:
    """Yield `message` and its descendants, except those of tensors and of value types.

    This follows the protobuf schema, so it covers every field that can hold a node or a tensor.
    """
    stack = [message]
    while stack:
        yield (message := stack.pop())
        if isinstance(message, onnx.TensorProto | onnx.ValueInfoProto):
            continue
        for field, value in message.ListFields():
            if field.message_type:
                stack.extend([value] if isinstance(value, Message) else value)


def _validate_operator(node: onnx.NodeProto, function_names: set[str]) -> None:
    if node.domain == _FUNCTION_DOMAIN and node.op_type in function_names and not node.attribute:
        return
    # Other operators load files or code (EPContext, TensorRT plugins), even with no domain.
    if node.domain not in _STANDARD_DOMAINS or not onnx.defs.has(node.op_type):
        raise UnsafeModelError(f"uses {node.op_type!r}, which is not a standard ONNX operator")
    if node.op_type in _LOOP_OPERATORS:
        raise UnsafeModelError(f"uses {node.op_type!r}, whose running time has no bound")


def _validate_inlined_size(model: onnx.ModelProto) -> None:
    """Functions that call each other can expand exponentially, or without end."""
    functions = {function.name: function for function in model.functions}
    if len(functions) < len(model.functions):
        raise UnsafeModelError("defines two functions with one name")

    def measure_body(body: Message) -> tuple[int, int]:
        nodes = [part for part in iterate_messages(body) if isinstance(part, onnx.NodeProto)]
        node_count, byte_count = len(nodes), body.ByteSize()
        for node in nodes:
            if node.domain == _FUNCTION_DOMAIN:
                inlined_node_count, inlined_bytes = measure_function(node.op_type)
                node_count += inlined_node_count
                byte_count += inlined_bytes
        return node_count, byte_count

    @cache
    def measure_function(name: str) -> tuple[int, int]:
        # A second call before the first has returned misses the cache and the dictionary.
        if name not in functions:
            raise UnsafeModelError(f"has the recursive function {name!r}")
        return measure_body(functions.pop(name))

    for name in list(functions):
        measure_function(name)
    node_count, byte_count = measure_body(model.graph)
    if node_count > _MAX_INLINED_NODE_COUNT or byte_count > _MAX_INLINED_BYTES:
        raise UnsafeModelError(
            f"expands to more than {_MAX_INLINED_NODE_COUNT} nodes "
            f"or {_MAX_INLINED_BYTES // 2**20} MB"
        )
