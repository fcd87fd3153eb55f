"""Import a fast-neural-style (Johnson et al.) model: float RGB, NCHW, 0 to 255, in and out."""

import numpy as np
import onnx
from onnx import TensorProto, compose, version_converter
from onnx.helper import make_tensor_value_info

from steadybrush.graph.opset import IR_VERSION, OPSET
from steadybrush.graph.shapes import read_signature

_HEADER = f'<ir_version: {IR_VERSION}, opset_import: ["" : {OPSET}]>'
_FRAME_TYPE = "uint8[1, height, width, 3]"
# Two stride-2 layers need a size that is a multiple of 4, and reflection padding a minimum size.
# It uses Mod because OpenVINO's integer Div rounds to nearest on Arm.
_PREPROCESSING = f"""{_HEADER}
preprocessing ({_FRAME_TYPE} frame) => (float[1, 3, h, w] padded, int64[2] size)
<int64[1] multiple = {{4}}, int64[1] min_size = {{16}},
 int64[6] zero_pads = {{0, 0, 0, 0, 0, 0}}> {{
    floats = Cast <to = 1> (frame)
    planes = Transpose <perm = [0, 3, 1, 2]> (floats)
    size = Shape <start = 1, end = 3> (frame)
    remainder = Mod(size, multiple)
    complement = Sub(multiple, remainder)
    alignment = Mod(complement, multiple)
    aligned_size = Add(size, alignment)
    padded_size = Max(aligned_size, min_size)
    padding = Sub(padded_size, size)
    pads = Concat <axis = 0> (zero_pads, padding)
    padded = Pad <mode = "edge"> (planes, pads)
}}"""
_POSTPROCESSING = f"""{_HEADER}
postprocessing (float[1, 3, h, w] result, int64[2] ends) => ({_FRAME_TYPE} painted)
<int64[2] starts = {{0, 0}}, int64[2] axes = {{2, 3}}, float low = {{0}}, float high = {{255}}> {{
    cropped = Slice(result, starts, ends, axes)
    rounded = Round(cropped)
    clipped = Clip(rounded, low, high)
    pixels = Transpose <perm = [0, 2, 3, 1]> (clipped)
    painted = Cast <to = 2> (pixels)
}}"""


def is_johnson_model(model: onnx.ModelProto) -> bool:
    """Return whether `model` has one input and one output, both float NCHW with 3 channels."""
    signature = read_signature(model)
    return len(signature.inputs) == len(signature.outputs) == 1 and all(
        tensor.dtype == np.float32
        and len(tensor.shape) == 4
        and (tensor.shape[1] == 3 or isinstance(tensor.shape[1], str))
        for tensor in (*signature.inputs.values(), *signature.outputs.values())
    )


def wrap_johnson_model(model: onnx.ModelProto) -> onnx.ModelProto:
    """Give `model` the input and output of a style, for any size, whatever size it declares.

    This runs on every start, so it uses `onnx.compose` and does not import onnx-ir.
    """
    model = version_converter.convert_version(model, OPSET)
    signature, graph = read_signature(model), model.graph
    del graph.input[:], graph.output[:], graph.value_info[:]
    for tensors, (name,) in ((graph.input, signature.inputs), (graph.output, signature.outputs)):
        tensors.add().CopyFrom(make_tensor_value_info(name, TensorProto.FLOAT, [1, 3, "h", "w"]))
    network = compose.add_prefix_graph(graph, "johnson.")
    wrapped, postprocessing = map(onnx.parser.parse_model, (_PREPROCESSING, _POSTPROCESSING))
    graph = compose.merge_graphs(wrapped.graph, network, [("padded", network.input[0].name)])
    connections = [(network.output[0].name, "result"), ("size", "ends")]
    wrapped.graph.CopyFrom(compose.merge_graphs(graph, postprocessing.graph, connections))
    return wrapped
