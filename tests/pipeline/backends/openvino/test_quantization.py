"""The edits of a quantized model apply, and leave its result unchanged."""

import numpy as np
from support.graphs import parse_model, run_model

from steadybrush.pipeline.backends.openvino.quantization import (
    concatenate_as_bytes,
    preserve_norm_epsilon,
)

MODEL = parse_model("""g (float[1, 1, 4, 4] x) => (float[1, 2, 4, 4] y)
    <float scale = {0.01}, uint8 zero_point = {128}, float[2] gain = {1, 2}> {
        transposed = Transpose <perm = [0, 1, 3, 2]> (x)
        both = Concat <axis = 1> (x, transposed)
        steps = QuantizeLinear(both, scale, zero_point)
        values = DequantizeLinear(steps, scale, zero_point)
        y = InstanceNormalization <epsilon = 0.25> (values, gain, gain)
    }""")


def assert_same_result(model):
    x = np.random.default_rng(0).normal(size=(1, 1, 4, 4)).astype(np.float32)
    np.testing.assert_array_equal(run_model(model, x=x), run_model(MODEL, x=x))


def test_concatenation_follows_quantization():
    model = concatenate_as_bytes(MODEL)
    operators = [node.op_type for node in model.graph.node]
    assert operators[:4] == ["QuantizeLinear", "QuantizeLinear", "Transpose", "Concat"]
    assert_same_result(model)


def test_clip_precedes_normalization():
    model = preserve_norm_epsilon(MODEL)
    assert [node.op_type for node in model.graph.node][-2:] == ["Clip", "InstanceNormalization"]
    assert_same_result(model)
