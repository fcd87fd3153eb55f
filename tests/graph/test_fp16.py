"""Conversion to fp16."""

import numpy as np
import onnx
import pytest
from onnx import TensorProto
from support.graphs import STYLE_NAMES, parse_model, run_model

from steadybrush import load_style
from steadybrush.graph.fp16 import convert_to_fp16
from steadybrush.graph.portable import convert_model


@pytest.mark.parametrize("name", STYLE_NAMES)
def test_every_reduction_stays_in_fp32(name):
    model = convert_model(load_style(name).model, "fp16", {})
    graph = onnx.shape_inference.infer_shapes(model).graph
    types = {value.name: value.type.tensor_type.elem_type for value in graph.value_info}

    def get_input_types(*operators):
        return {types[node.input[0]] for node in graph.node if node.op_type.startswith(operators)}

    assert get_input_types("Reduce", "InstanceNorm") == {TensorProto.FLOAT}
    assert TensorProto.FLOAT16 in get_input_types("Conv")


def test_output_of_a_converted_node_stays_fp32():
    model = parse_model("""g (float[1, 1, 1, 2] x) => (float[1, 1, 1, 2] y)
        <float[1, 1, 1, 1] "a.weight" = {2}> { z = Conv(x, "a.weight") y = Relu(z) }""")
    converted = convert_to_fp16(model)
    onnx.checker.check_model(converted, full_check=True)
    assert [node.op_type for node in converted.graph.node][-3:] == ["Conv", "Relu", "Cast"]
    (y,) = run_model(converted, x=np.float32([[[[-1, 1.5]]]]))
    np.testing.assert_array_equal(y, np.float32([[[[0, 3]]]]), strict=True)
