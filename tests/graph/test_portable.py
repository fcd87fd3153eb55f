"""The form of a model for GPUs and exports."""

import onnx
import pytest
from onnx import TensorProto

from steadybrush import load_style
from steadybrush.graph.nv12 import convert_to_nv12
from steadybrush.graph.portable import convert_model


@pytest.mark.parametrize("precision", ["fp32", "fp16", "int8"])
def test_uint8_occurs_only_in_casts_at_the_edges_and_in_quantized_values(precision):
    style = load_style("udnie")
    graph = onnx.shape_inference.infer_shapes(
        convert_model(style.model, precision, style.int8_ranges)
    ).graph
    uint8_names = {
        value.name
        for value in (*graph.input, *graph.output, *graph.value_info)
        if value.type.tensor_type.elem_type == TensorProto.UINT8
    }
    operators = [
        node.op_type
        for node in graph.node
        if uint8_names & {*node.input, *node.output} and not node.op_type.endswith("uantizeLinear")
    ]
    assert operators == ["Cast"] * 4


def test_transforms_leave_their_argument_unchanged():
    style = load_style("udnie")
    content = style.model.SerializeToString()
    convert_to_nv12(style.model, (4, 2))
    for precision in ("fp32", "fp16", "int8"):
        convert_model(style.model, precision, style.int8_ranges)
    assert style.model.SerializeToString() == content
