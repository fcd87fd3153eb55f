"""Each rewrite of standard operators applies, and matches ONNX Runtime on the original graph."""

import numpy as np
import openvino
import pytest
from onnx import helper, numpy_helper
from support.graphs import parse_model, run_model

from steadybrush.pipeline.backends.openvino.planar import flatten_concatenations, rewrite_as_planes
from steadybrush.pipeline.backends.openvino.rewrites import rewrite_fixed_size

# The input's type and shape, the output's rank, and the nodes.
FIXED_SIZE_CASES = {
    "convolution": ("float", (1, 1, 9, 32), 4, "y = Conv <pads = [1, 1, 1, 1]> (x, kernels)"),
    "upsampling": ("float", (1, 2, 5, 12), 4, 'y = Resize <mode = "linear"> (x, "", scales)'),
    "byte pooling": (
        "uint8",
        (1, 16, 6, 8),
        4,
        """values = DequantizeLinear(x, scale, zero_point)
        y = AveragePool <kernel_shape = [2, 2], strides = [2, 2]> (values)""",
    ),
    "box filter": (
        "float",
        (1, 1, 7, 24),
        4,
        "y = AveragePool <kernel_shape = [3, 3], pads = [1, 1, 1, 1], count_include_pad = 1> (x)",
    ),
    "channel sum": ("float", (1, 5, 24, 8), 3, "y = ReduceSum <keepdims = 0> (x, last_axis)"),
    "interleaving": ("uint8", (1, 3, 4, 32, 1), 5, "y = Transpose <perm = [0, 1, 3, 2, 4]> (x)"),
    "deinterleaving": ("uint8", (1, 3, 32, 3, 2), 5, "y = Transpose <perm = [0, 1, 3, 2, 4]> (x)"),
    "padding": (
        "float",
        (1, 5, 6, 8),
        4,
        'planes = Transpose <perm = [0, 3, 1, 2]> (x) y = Pad <mode = "edge"> (planes, pads)',
    ),
}
CONSTANTS = {
    "kernels": np.random.default_rng(0).normal(size=(2, 1, 3, 3)).astype(np.float32),
    "repeated": np.tile(np.arange(9, dtype=np.float32).reshape(3, 3), (2, 1, 1, 1)),
    "scales": np.float32([1, 1, 2, 4]),
    "scale": np.array(0.02, np.float32),
    "zero_point": np.array(3, np.uint8),
    "last_axis": np.int64([3]),
    "pads": np.int64([0, 0, 1, 2, 0, 0, 3, 1]),
}


def add_constants(model, nodes):
    model.graph.initializer.extend(
        numpy_helper.from_array(array, name) for name, array in CONSTANTS.items() if name in nodes
    )


def assert_rewrite_applies_and_matches(rewrite, model, x):
    core = openvino.Core()
    network = core.read_model(model.SerializeToString())
    original_names = {node.get_name() for node in network.get_ordered_ops()}
    rewrite(network)
    assert {node.get_name() for node in network.get_ordered_ops()} - original_names
    actual = core.compile_model(network, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})([x])[0]
    (expected,) = run_model(model, x=x)
    np.testing.assert_allclose(actual, expected, atol=1e-4, strict=True)


@pytest.mark.parametrize("case", FIXED_SIZE_CASES)
def test_fixed_size_rewrite(case):
    element_type, shape, output_rank, nodes = FIXED_SIZE_CASES[case]
    output_type = "uint8" if output_rank == 5 else "float"
    model = parse_model(
        f"g ({element_type}{list(shape)} x) => ({output_type}[{', '.join('?' * output_rank)}] y) "
        f"{{ {nodes} }}"
    )
    add_constants(model, nodes)
    dtype = helper.tensor_dtype_to_np_dtype(model.graph.input[0].type.tensor_type.elem_type)
    x = np.random.default_rng(0).uniform(0, 256 if dtype == np.uint8 else 1, shape).astype(dtype)
    assert_rewrite_applies_and_matches(rewrite_fixed_size, model, x)


@pytest.mark.parametrize(
    "nodes",
    [
        "y = AveragePool <kernel_shape = [2, 2], strides = [2, 2]> (x)",
        "negated = Neg(x) y = Concat <axis = 1> (x, negated)",
        "y = Conv <group = 2, pads = [1, 1, 1, 1]> (x, repeated)",
        'y = Resize <mode = "linear"> (x, "", scales)',
        'y = Pad <mode = "edge"> (x, pads)',
        "first, second = Split <axis = 1, num_outputs = 2> (x) y = Sub(first, second)",
    ],
    ids=["pooling", "concatenation", "convolution", "upsampling", "padding", "split"],
)
def test_planar_rewrite(nodes):
    model = parse_model(f"g (float[1, 2, 6, 10] x) => (float[?, ?, ?, ?] y) {{ {nodes} }}")
    add_constants(model, nodes)
    x = np.random.default_rng(0).random((1, 2, 6, 10), np.float32)
    assert_rewrite_applies_and_matches(rewrite_as_planes, model, x)


def test_flattened_concatenation_at_any_size():
    model = parse_model("""g (float[1, 2, h, w] x) => (float[1, 4, h, w] y)
        { negated = Neg(x) y = Concat <axis = 1> (x, negated) }""")
    x = np.arange(30, dtype=np.float32).reshape(1, 2, 3, 5)
    assert_rewrite_applies_and_matches(flatten_concatenations, model, x)
