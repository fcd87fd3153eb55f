"""Run a model's learned convolutions, and the data movement between them, in fp16.

Everything else stays in fp32: normalization, whose sums overflow fp16 in a large frame, and the
stroke guides and the temporal filter, which operate on differences of a fraction of a level.
"""

from typing import TYPE_CHECKING

import onnx

from steadybrush.graph.prune import edit_graph

if TYPE_CHECKING:
    import onnx_ir as ir

# Operators that are safe in fp16, with the number of leading inputs that are data (None is all).
_DATA_INPUT_COUNTS = {
    "Relu": 1,
    "AveragePool": 1,
    "Resize": 1,
    "Slice": 1,
    "Pad": 1,
    "Add": None,
    "Concat": None,
}
_SUFFIX = ".fp16"


def convert_to_fp16(model: onnx.ModelProto) -> onnx.ModelProto:
    """Convert each convolution whose weight is named `*.weight`. Inputs and outputs stay."""
    return edit_graph(model, _convert_nodes)


def _convert_nodes(graph: ir.Graph) -> None:
    import onnx_ir as ir

    from steadybrush.graph.casts import create_cast, insert_cast_after

    fp16_values: dict[ir.Value, ir.Value] = {}
    for node in list(graph):
        data_inputs = node.inputs[: _DATA_INPUT_COUNTS.get(node.op_type)]
        has_fp16_inputs = all(value in fp16_values for value in data_inputs)
        if not (_is_learned_convolution(node) or (_is_safe_in_fp16(node) and has_fp16_inputs)):
            continue
        for index, value in enumerate(data_inputs):
            if value is None:
                continue
            if value not in fp16_values:
                cast = create_cast(value, ir.DataType.FLOAT16, name=f"{value.name}{_SUFFIX}")
                node.prepend(cast)
                fp16_values[value] = cast.outputs[0]
            node.replace_input_with(index, fp16_values[value])
        # Pruning removes this cast unless an fp32 node or a graph output consumes it.
        fp32_output = insert_cast_after(node.outputs[0], ir.DataType.FLOAT, suffix=_SUFFIX)
        fp16_values[fp32_output] = node.outputs[0]


def _is_learned_convolution(node: ir.Node) -> bool:
    weight = node.inputs[1] if node.op_type == "Conv" else None
    return weight is not None and str(weight.name).endswith(".weight")


def _is_safe_in_fp16(node: ir.Node) -> bool:
    has_fp32_fill_value = node.op_type == "Pad" and any(node.inputs[2:3])
    return node.op_type in _DATA_INPUT_COUNTS and not has_fp32_fill_value
