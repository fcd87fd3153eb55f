"""Each named operation's stored body and fast body, against its torch implementation."""

from importlib import import_module

import numpy as np
import pytest
import torch
from onnx import helper
from support.graphs import run_model

from steadybrush import load_style
from steadybrush.graph.functions import DOMAIN, inline_functions
from steadybrush.models.operations import OPERATIONS
from steadybrush.pipeline.backends.openvino.backend import OpenVino
from steadybrush.pipeline.backends.openvino.operations import FAST_BODIES, lower_operations
from steadybrush.pipeline.backends.spec import ModelSpec

# Defining the network registers its operations.
import_module("steadybrush.models.compact.network")


def create_inputs(name, height, width):
    rng = np.random.default_rng(0)

    def create_floats(*shape, low=-0.2, high=1.2):
        return rng.uniform(low, high, shape).astype(np.float32)

    cells = rng.integers(0, 256, (2, 1, 16, height, width), np.uint8)
    # Long enough to leave the frame at every border.
    flow = create_floats(1, 2, height, width, low=-3, high=3)
    weight, gain = create_floats(1, 1, height, width, low=0, high=1), np.array(0.7, np.float32)
    luma = create_floats(1, 4 * height, 4 * width)
    return {
        "ConcatAtHalfSize": [create_floats(1, 16, height, width), luma],
        "MotionCompensatedBlend": [*cells, flow, weight],
        "PackRgbBlocks": [create_floats(1, 12, height, width), gain],
        "SamplingGrid": [flow],
        "SplitNv12Blocks": [create_floats(1, 6, height, width)],
        "WeightedChannelSum": list(create_floats(2, 1, 8, height, width)),
    }[name]


def create_call(name, inputs, outputs):
    """Return a model of one node, with the functions of a bundled style."""

    def describe(arrays):
        return [
            helper.make_tensor_value_info(
                key, helper.np_dtype_to_tensor_dtype(array.dtype), [None] * array.ndim
            )
            for key, array in arrays.items()
        ]

    model = load_style("udnie").model
    node = helper.make_node(name, list(inputs), list(outputs), domain=DOMAIN)
    model.graph.CopyFrom(helper.make_graph([node], name, describe(inputs), describe(outputs)))
    return model


def run_stored_body(model, inputs):
    return run_model(inline_functions(model), **inputs)


def run_fast_body(model, inputs):
    return run_model(lower_operations(model), **inputs)


def run_openvino(model, inputs):
    shapes = {name: array.shape for name, array in inputs.items()}
    runner = OpenVino().load(ModelSpec(name="operation", model=model), shapes, "fp32")
    return runner.submit(inputs, reset_state=True)().values()


def test_every_operation_is_stored_and_has_a_fast_body():
    stored_names = {function.name for function in load_style("udnie").model.functions}
    assert stored_names == OPERATIONS.keys() == FAST_BODIES.keys()


@pytest.mark.parametrize("name", FAST_BODIES)
@pytest.mark.parametrize("size", [(4, 4), (20, 44)], ids=str)
@pytest.mark.parametrize("run", [run_stored_body, run_fast_body, run_openvino])
def test_operation_matches_torch(name, size, run):
    inputs = {f"input_{index}": array for index, array in enumerate(create_inputs(name, *size))}
    result = OPERATIONS[name](*map(torch.tensor, inputs.values()))
    tensors = result if isinstance(result, tuple) else [result]
    outputs = {f"output_{index}": tensor.numpy() for index, tensor in enumerate(tensors)}
    actual_outputs = run(create_call(name, inputs, outputs), inputs)
    for actual, expected in zip(actual_outputs, outputs.values(), strict=True):
        assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype)
        if expected.dtype == np.uint8:
            # A value close to a tie may round either way.
            error = np.abs(actual.astype(int) - expected)
            assert error.max() <= 2
            assert error.mean() < 0.005
        else:
            np.testing.assert_allclose(actual, expected, atol=1e-5)
