"""Convert a model to the form that GPU runtimes and other programs accept."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Literal

import onnx

from steadybrush.graph.fp16 import convert_to_fp16
from steadybrush.graph.functions import inline_functions
from steadybrush.graph.int8 import PORTABLE_POLICY, quantize_model
from steadybrush.graph.prune import edit_graph

if TYPE_CHECKING:
    import onnx_ir as ir

Precision = Literal["fp32", "fp16", "int8"]
_SUFFIX = ".levels"


def convert_model(
    model: onnx.ModelProto, precision: Precision, int8_ranges: Mapping[str, Sequence[float]]
) -> onnx.ModelProto:
    """Return an fp32 `model` in `precision`, with uint8 only at its inputs and outputs.

    TensorRT accepts uint8 only directly before or after a Cast, and CUDA has few uint8 kernels.
    Intermediate uint8 values become fp16, which represents all of them exactly. The model must
    therefore round and clip before it casts to uint8, and must not rely on uint8 overflow.
    """
    model = inline_functions(model)
    if precision == "int8":
        model = quantize_model(model, int8_ranges, PORTABLE_POLICY)
    elif precision == "fp16":
        model = convert_to_fp16(model)
    return edit_graph(model, _convert_uint8_to_fp16, _cast_uint8_inputs_and_outputs)


def _convert_uint8_to_fp16(graph: ir.Graph) -> None:
    import onnx_ir as ir

    def convert_tensor(tensor: ir.TensorProtocol) -> ir.TensorProtocol:
        is_uint8 = tensor.dtype == ir.DataType.UINT8
        return ir.tensor(tensor.numpy().astype("float16"), name=tensor.name) if is_uint8 else tensor

    for node in graph:
        if node.op_type == "Cast" and node.attributes.get_int("to") == ir.DataType.UINT8:
            node.attributes.add(ir.AttrInt64("to", int(ir.DataType.FLOAT16)))
        elif (tensor := node.attributes.get_tensor("value")) is not None:
            node.attributes.add(ir.AttrTensor("value", convert_tensor(tensor)))
    for initializer in graph.initializers.values():
        is_quantized = any(
            node.op_type in ("QuantizeLinear", "DequantizeLinear")
            for node in initializer.consumers()
        )
        if initializer.const_value is not None and not is_quantized:
            initializer.const_value = convert_tensor(initializer.const_value)


def _cast_uint8_inputs_and_outputs(graph: ir.Graph) -> None:
    import onnx_ir as ir

    from steadybrush.graph.casts import create_cast, insert_cast_after

    for value in graph.inputs:
        if value.dtype == ir.DataType.UINT8:
            uses = value.uses()
            cast = create_cast(value, ir.DataType.FLOAT16, name=f"{value.name}{_SUFFIX}")
            graph[0].prepend(cast)
            for node, index in uses:
                node.replace_input_with(index, cast.outputs[0])
    for value in list(graph.outputs):
        if value.dtype == ir.DataType.UINT8:
            uses = value.uses()
            insert_cast_after(value, ir.DataType.UINT8, suffix=_SUFFIX)
            # Other nodes that read an output keep its fp16 form.
            for node, index in uses:
                node.replace_input_with(index, value)
