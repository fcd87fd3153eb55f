"""Edits of a quantized ONNX model that OpenVINO needs. Neither changes the result."""

import copy

import onnx
from onnx import helper

from steadybrush.graph.int8 import DATA_MOVEMENT_OPERATORS
from steadybrush.graph.prune import prune_graph

_UNREACHABLE_BOUND = 1e4


def concatenate_as_bytes(model: onnx.ModelProto) -> onnx.ModelProto:
    """Quantize the inputs of a Concat instead of its output.

    OpenVINO runs a convolution in fp32 if its input was concatenated as floats.
    """
    model = copy.deepcopy(model)
    original = list(map(copy.deepcopy, model.graph.node))
    producers = {output: node for node in original for output in node.output}
    nodes: list[onnx.NodeProto] = []

    def quantize(value: str, name: str, parameters: list[str], through: tuple[str, ...]) -> str:
        source = producers.get(value)
        if source is not None and source.op_type in ("Concat", *through):
            node = copy.deepcopy(source)
            for index in range(len(node.input) if node.op_type == "Concat" else 1):
                node.input[index] = quantize(
                    node.input[index], f"{name}.{index}", parameters, DATA_MOVEMENT_OPERATORS
                )
            node.name = node.output[0] = name
        else:
            node = helper.make_node("QuantizeLinear", [value, *parameters], [name])
        nodes.append(node)
        return name

    for node in original:
        if node.op_type == "QuantizeLinear":
            quantize(node.input[0], node.output[0], node.input[1:], through=())
        else:
            nodes.append(node)
    model.graph.ClearField("node")
    model.graph.node.extend(nodes)
    return prune_graph(model)


def preserve_norm_epsilon(model: onnx.ModelProto) -> onnx.ModelProto:
    """Put a Clip that no value reaches before each InstanceNormalization.

    OpenVINO would otherwise drop the preceding dequantization scale, which is valid only if
    epsilon is zero.
    """
    model = copy.deepcopy(model)
    bounds = {"unreachable.min": -_UNREACHABLE_BOUND, "unreachable.max": _UNREACHABLE_BOUND}
    nodes = [
        helper.make_node("Constant", [], [name], value_float=bound)
        for name, bound in bounds.items()
    ]
    for node in map(copy.deepcopy, model.graph.node):
        if node.op_type == "InstanceNormalization":
            clipped = f"{node.output[0]}.clipped_input"
            nodes.append(helper.make_node("Clip", [node.input[0], *bounds], [clipped]))
            node.input[0] = clipped
        nodes.append(node)
    model.graph.ClearField("node")
    model.graph.node.extend(nodes)
    return model
