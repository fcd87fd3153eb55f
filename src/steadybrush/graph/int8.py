"""Quantize a model's convolutions to 8-bit integers."""

import copy
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import onnx
from onnx import helper, numpy_helper

from steadybrush.common.errors import StyleError
from steadybrush.graph.functions import inline_functions
from steadybrush.graph.prune import prune_graph

# Seven bits: without VNNI, x86 adds pairs of 8-bit products in 16 bits, where eight would overflow.
MAX_WEIGHT_STEP = 63
OUTPUT_SUFFIX = ".output"
"""A key of `int8_ranges` is the name of a convolution's weight. It gives the range of the input,
or with this suffix the range of the output after its scale, addition and activation."""
DATA_MOVEMENT_OPERATORS = ("Pad", "Reshape", "Transpose", "Squeeze", "Unsqueeze")

type Ranges = Mapping[str, Sequence[float]]


@dataclass(frozen=True, kw_only=True)
class QuantizationPolicy:
    symmetric: bool = False
    """Center every range on zero."""
    learned_inputs_only: bool = False
    """Leave the fixed filters and all convolution outputs in fp32."""


PORTABLE_POLICY = QuantizationPolicy(symmetric=True, learned_inputs_only=True)
"""What TensorRT accepts. A symmetric range wastes a bit on values that are never negative, which
is too coarse for the fixed filters that read the frame."""


def select_ranges(model: onnx.ModelProto, int8_ranges: Ranges) -> dict[str, list[float]]:
    """Return the entries that apply to `model`, for a graph that was cut from a larger one."""
    weights = {node.input[1] for node in model.graph.node if node.op_type == "Conv"}
    return {
        key: list(bounds)
        for key, bounds in int8_ranges.items()
        if (name := key.removesuffix(OUTPUT_SUFFIX)) in weights and name in int8_ranges
    }


def check_ranges(model: onnx.ModelProto, int8_ranges: Ranges) -> None:
    """Raise StyleError for a key that would have no effect, and leave its layer in fp32."""
    if unmatched := sorted(int8_ranges.keys() - select_ranges(model, int8_ranges).keys()):
        raise StyleError(f"the int8 range {unmatched[0]!r} matches no quantized convolution")


def quantize_model(
    model: onnx.ModelProto, int8_ranges: Ranges, policy: QuantizationPolicy
) -> onnx.ModelProto:
    """Return a copy with QuantizeLinear/DequantizeLinear pairs, which runtimes fuse."""
    check_ranges(model, int8_ranges)
    model = prune_graph(inline_functions(model))
    graph = model.graph
    producers = {output: node for node in graph.node for output in node.output}
    weight_nodes: dict[str, onnx.NodeProto] = {}
    value_ranges: dict[str, Sequence[float]] = {}
    for node in graph.node:
        if node.op_type != "Conv" or node.input[1] not in int8_ranges:
            continue
        features, name = node.input[:2]
        if policy.learned_inputs_only and not name.endswith(".weight"):
            continue
        # A weight in fp16 reaches the convolution through a Cast.
        stored_name = producers[name].input[0] if name in producers else name
        weight_nodes[name] = _quantize_weight(graph, stored_name, name)
        # Quantizing before any data movement lets the previous layer write bytes directly.
        while producers[features].op_type in DATA_MOVEMENT_OPERATORS:
            features = producers[features].input[0]
        value_ranges[features] = int8_ranges[name]
        if name + OUTPUT_SUFFIX in int8_ranges and not policy.learned_inputs_only:
            value_ranges[_find_fused_output(node, graph)] = int8_ranges[name + OUTPUT_SUFFIX]

    nodes = list(weight_nodes.values())
    for node in map(copy.deepcopy, graph.node):
        name = node.output[0]
        if name not in weight_nodes:
            nodes.append(node)
        if name in value_ranges:
            arrays = _compute_parameters(*value_ranges[name], symmetric=policy.symmetric)
            parameters = _add_initializers(graph, name, **arrays)
            floats, steps = f"{name}.float", f"{name}.bytes"
            node.output[0] = floats
            nodes.append(helper.make_node("QuantizeLinear", [floats, *parameters], [steps]))
            nodes.append(helper.make_node("DequantizeLinear", [steps, *parameters], [name]))
    graph.ClearField("node")
    graph.node.extend(nodes)
    return prune_graph(model)


def _quantize_weight(graph: onnx.GraphProto, stored_name: str, name: str) -> onnx.NodeProto:
    """Replace the initializer by int8 steps, and return the node that dequantizes them."""
    (tensor,) = (tensor for tensor in graph.initializer if tensor.name == stored_name)
    weight = numpy_helper.to_array(tensor).astype(np.float32)
    graph.initializer.remove(tensor)
    scale = _compute_weight_scales(weight)
    steps = (weight / scale[:, None, None, None]).round().astype(np.int8)
    zero = np.zeros(len(scale), np.int8)
    inputs = _add_initializers(graph, name, steps=steps, scale=scale, zero=zero)
    return helper.make_node("DequantizeLinear", inputs, [name], axis=0)


def _add_initializers(graph: onnx.GraphProto, prefix: str, **arrays: np.ndarray) -> list[str]:
    tensors = [numpy_helper.from_array(array, f"{prefix}.{key}") for key, array in arrays.items()]
    graph.initializer.extend(tensors)
    return [tensor.name for tensor in tensors]


def _compute_weight_scales(weight: np.ndarray) -> np.ndarray:
    """Return each output channel's scale of least error. Small integer ratios stay exact."""
    rows = weight.reshape(len(weight), -1)
    peak_steps = np.arange(MAX_WEIGHT_STEP, MAX_WEIGHT_STEP // 2, -1, dtype=np.float32)
    scales = np.abs(rows).max(1).clip(min=1e-12) / peak_steps[:, None]
    errors = [np.square(rows - (rows / step).round() * step).sum(1) for step in scales[..., None]]
    return np.asarray(scales[np.argmin(errors, 0), np.arange(len(rows))])


def _find_fused_output(convolution: onnx.NodeProto, graph: onnx.GraphProto) -> str:
    """Return the last value of the Div, Add and Relu nodes that a runtime fuses into it."""
    value = convolution.output[0]
    while True:
        readers = [node for node in graph.node if value in node.input and node.op_type != "Shape"]
        (reader, *others) = readers
        if others or reader.op_type not in ("Div", "Add", "Relu") or reader.input[0] != value:
            return value
        value = reader.output[0]


def _compute_parameters(low: float, high: float, *, symmetric: bool) -> dict[str, np.ndarray]:
    low, high = min(0, low), max(1e-6, high)
    scale = max(-low, high) / 127 if symmetric else (high - low) / 255
    zero = 128 if symmetric else round(-low / scale)
    return {"scale": np.array(scale, np.float32), "zero": np.array(zero, np.uint8)}


def convert_to_signed(model: onnx.ModelProto) -> onnx.ModelProto:
    """Return the same symmetric ranges in int8, for TensorRT. OpenVINO 2026.5 miscomputes those."""
    model = copy.deepcopy(model)
    for tensor in model.graph.initializer:
        if tensor.data_type == onnx.TensorProto.UINT8:
            tensor.CopyFrom(numpy_helper.from_array(np.array(0, np.int8), tensor.name))
    return model
