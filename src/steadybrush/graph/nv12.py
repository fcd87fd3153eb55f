"""Make a model read and write NV12, as video codecs do, with no conversion to RGB.

The compact network's graph first converts its RGB frame to NV12, and has a second output layer
that produces NV12. The transform makes those two tensors the graph's input and output.
"""

import copy

import onnx
from onnx import helper

from steadybrush.graph.prune import prune_graph

# These tensor names are part of the style file format.
INPUT_NAME = "nv12_frame"
OUTPUT_NAME = "nv12_painted"


def has_nv12(model: onnx.ModelProto) -> bool:
    return any(OUTPUT_NAME in node.output for node in model.graph.node)


def get_nv12_shape(size: tuple[int, int]) -> tuple[int, int, int]:
    """Return the shape of a batch of one NV12 frame. `size` is an even width and height."""
    width, height = size
    return 1, height * 3 // 2, width


def convert_to_nv12(model: onnx.ModelProto, size: tuple[int, int]) -> onnx.ModelProto:
    """Replace the first input and the first output with uint8 NV12 frames of `size`."""
    model = copy.deepcopy(model)
    graph, rgb_shape = model.graph, [1, size[1], size[0], 3]
    (conversion,) = (node for node in graph.node if INPUT_NAME in node.output)
    graph.node.remove(conversion)
    # The rest of the graph reads the RGB frame's shape, but not its pixels.
    for node in graph.node:
        if node.op_type == "Shape" and node.input[0] == graph.input[0].name:
            bounds = {attribute.name: attribute.i for attribute in node.attribute}
            lengths = rgb_shape[bounds.get("start") : bounds.get("end")]
            node.CopyFrom(helper.make_node("Constant", [], node.output, value_ints=lengths))
    for tensor, name in ((graph.input[0], INPUT_NAME), (graph.output[0], OUTPUT_NAME)):
        tensor.CopyFrom(
            helper.make_tensor_value_info(name, onnx.TensorProto.UINT8, get_nv12_shape(size))
        )
    return prune_graph(model)
