"""Rewrites for a model of fixed size on x86. None changes the result.

OpenVINO's kernels fill a vector with the channels of one pixel, however few there are. In memory,
a run of pixels with few channels equals one pixel with many, so the rewrites treat it as that.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from openvino import Type
from openvino import opset13 as ops

from steadybrush.pipeline.backends.openvino.builders import (
    BYTES_PER_DOT_PRODUCT,
    CHANNELS_FIRST,
    CHANNELS_LAST,
    VECTOR_LANES,
    Convolution,
    Quantization,
    find_quantization,
    list_readers,
    read_constant,
    reshape,
    to_channels_first,
)

_MAX_PACKED_CHANNELS = VECTOR_LANES // 2
_SCALING_OPERATORS = ("Add", "Subtract", "Multiply", "Divide", "FakeQuantize", "Convert")


def rewrite_fixed_size(model: Any) -> None:
    """Apply RULES to an `openvino.Model` with static shapes, in place."""
    for node in model.get_ordered_ops():
        for operator, rank, rule in RULES:
            if (node.get_type_name(), len(node.get_output_shape(0))) == (operator, rank):
                rule(node)


def _replace_node(node: Any, replacement: Any) -> None:
    node.output(0).replace(replacement.output(0))


def _convolve_runs(node: Any) -> None:
    attributes, shape = node.get_attributes(), list(node.get_output_shape(0))
    weights = node.input_value(1).get_node()
    has_one_input = node.get_input_shape(0)[1] == 1
    has_few_outputs = shape[1] <= _MAX_PACKED_CHANNELS
    if not (has_one_input or has_few_outputs) or attributes["dilations"] != [1, 1]:
        return
    if weights.get_type_name() == "Constant":
        kernels, scales = weights.get_data(), None
    elif (
        weights.get_type_name() == "Multiply" and read_constant(weights.output(0)).dtype == np.int8
    ):
        kernels, scales = map(read_constant, weights.input_values())
    else:
        return
    pads = (attributes["pads_begin"], attributes["pads_end"])
    convolution = Convolution(node.input_value(0), kernels, scales, attributes["strides"], pads)
    if not has_few_outputs:
        _replace_node(node, convolution.pack_input().create_node())
        return
    runs = convolution.pack_output(shape[3]).pack_input().create_node()
    # The scaling that follows also operates on runs, so that it stays fused into the convolution.
    repeats = [1, runs.get_output_shape(0)[1] // shape[1], 1, 1]
    while len(readers := list_readers(node)) == 1 and _is_scaling(*readers):
        readers[0].replace_source_output(runs.output(0))
        node = runs = readers[0].get_node()
        for operand in node.inputs()[1:]:
            if math.prod(operand.get_shape()) > 1:
                tiled = ops.tile(operand.get_source_output(), repeats)
                operand.replace_source_output(tiled.output(0))
        node.validate_and_infer_types()
    image = to_channels_first(ops.transpose(runs, CHANNELS_LAST), shape)
    for reader in readers:
        reader.replace_source_output(image.output(0))


def _is_scaling(reader: Any) -> bool:
    """Whether its node applies the same elementwise function to every pixel."""
    node = reader.get_node()
    return (
        node.get_type_name() in _SCALING_OPERATORS
        and reader.get_index() == 0
        and all(math.prod(list(operand.get_shape())[-2:]) == 1 for operand in node.inputs()[1:])
    )


def _upsample_by_convolution(node: Any) -> None:
    """Use one convolution for each row of the block that a pixel becomes."""
    attributes, shape = node.get_attributes(), list(node.get_output_shape(0))
    batch_size, channels, height, width = node.get_input_shape(0)
    factor_y, factor_x = shape[2] // height, shape[3] // width
    if (
        attributes["mode"] != "linear_onnx"
        or attributes["coordinate_transformation_mode"] != "half_pixel"
        or channels > _MAX_PACKED_CHANNELS
        or shape[2:] != [height * factor_y, width * factor_x]
    ):
        return
    padded = ops.pad(node.input_value(0), [0, 0, 1, 1], [0, 0, 1, 1], "edge").output(0)
    taps_y, taps_x = _compute_bilinear_taps(factor_y), _compute_bilinear_taps(factor_x)
    kernels = np.einsum("ry,cx,oi->rcoiyx", taps_y, taps_x, np.eye(channels))
    block_rows = []
    for row_kernels in kernels.reshape(factor_y, -1, channels, 3, 3).astype(np.float32):
        runs = Convolution(padded, row_kernels).pack_output(width).create_node()
        block_rows.append(reshape(ops.transpose(runs, CHANNELS_LAST), [batch_size, height, 1, -1]))
    _replace_node(node, to_channels_first(ops.concat(block_rows, 2), shape))


def _compute_bilinear_taps(factor: int) -> NDArray[Any]:
    """Return the (`factor`, 3) weights of the previous, the current and the next pixel."""
    centers = (np.arange(factor) + 0.5) / factor - 0.5
    return np.interp(centers[:, None] - [-1, 0, 1], [-1, 0, 1], [0, 1, 0])


def _pool_by_convolution(node: Any) -> None:
    """OpenVINO's kernel for pooling bytes takes five times as long."""
    attributes, channels = node.get_attributes(), node.get_output_shape(0)[1]
    image, window = node.input_value(0), attributes["kernel"]
    if not find_quantization(image) or np.any(attributes["pads_begin"] + attributes["pads_end"]):
        return
    ones = ops.convert(np.ones((channels, 1, *window), np.int8), "f32")
    kernels = ops.multiply(ones, np.full((channels, 1, 1, 1), 1 / math.prod(window), np.float32))
    kernels = reshape(kernels, [channels, 1, 1, *window])
    pooled = ops.group_convolution(image, kernels, attributes["strides"], [0, 0], [0, 0], [1, 1])
    _replace_node(node, pooled)


def _blur_by_convolution(node: Any) -> None:
    """Pooling one channel with overlapping windows is a box filter, which can write runs."""
    attributes, shape = node.get_attributes(), list(node.get_output_shape(0))
    if shape[1] != 1 or attributes["strides"] != [1, 1] or attributes["exclude-pad"]:
        return
    kernel = np.ones((1, 1, *attributes["kernel"]), np.float32)
    pads = (attributes["pads_begin"], attributes["pads_end"])
    box = Convolution(node.input_value(0), kernel / kernel.size, pads=pads)
    runs = ops.transpose(box.pack_output(shape[3]).create_node(), CHANNELS_LAST)
    _replace_node(node, reshape(runs, shape))


def _sum_by_convolution(node: Any) -> None:
    """Sum the channels of (N, h, w, C) by a strided convolution of the (N, 1, h, w·C) image."""
    source, axes = node.input_values()
    if len(source.get_shape()) != 4 or read_constant(axes).flatten().tolist() != [3]:
        return
    batch_size, height, width, channels = source.get_shape()
    image = to_channels_first(source, [batch_size, 1, height, width * channels]).output(0)
    sums = Convolution(image, np.ones((1, 1, 1, channels), np.float32), strides=(1, channels))
    runs = ops.transpose(sums.pack_output(width).create_node(), CHANNELS_LAST)
    _replace_node(node, reshape(runs, [batch_size, height, width]))


def _transpose_by_convolution(node: Any) -> None:
    """(N, h, a, b, c) bytes to (N, h, b, a, c). OpenVINO would copy them one at a time."""
    source, order = node.input_values()
    batch_size, height, first, second, channels = source.get_shape()
    is_bytes, interleaves = source.element_type == Type.u8, first < second
    # OpenVINO uses integer kernels only if there is a scale that it cannot eliminate.
    quantization = Quantization(1, 1 / 64) if is_bytes else find_quantization(source)
    row_count, width = sorted((first, second))
    output_channels = row_count * channels if interleaves else channels
    max_length = max(VECTOR_LANES // output_channels, BYTES_PER_DOT_PRODUCT // channels, 1)
    length = math.gcd(max_length, width)
    is_swap = read_constant(order).tolist() == [0, 1, 3, 2, 4]
    if not is_swap or not quantization or width == length or row_count > VECTOR_LANES:
        return
    values = quantization.dequantize(source) if is_bytes else source
    size = row_count * length * channels
    # Maps the order of an interleaved run to the order of its rows.
    permutation = np.eye(size, dtype=np.int8).reshape(size, length, row_count, channels)
    permutation = permutation.swapaxes(1, 2)
    if interleaves:
        shape = [batch_size, length * channels, height * row_count, width // length]
        kernel_sets = [permutation.reshape(size, row_count, 1, -1).transpose(CHANNELS_FIRST)]
    else:
        shape = [batch_size, size, height, width // length]
        kernel_sets = list(permutation.reshape(size, row_count, -1, 1, 1).transpose(1, 2, 0, 3, 4))
    image, parts = to_channels_first(values, shape), []
    for kernels in kernel_sets:
        scales = np.full(len(kernels), 0.5, np.float32)
        permuted = Convolution(image, 2 * kernels, scales, (kernels.shape[2], 1)).create_node()
        steps = quantization.quantize(permuted)
        # OpenVINO convolves in fp32 a value that is dequantized directly after a Transpose.
        part = quantization.dequantize(steps) if interleaves and not is_bytes else steps
        parts.append(reshape(ops.transpose(part, CHANNELS_LAST), [batch_size, height, 1, -1]))
    result = reshape(ops.concat(parts, 2), list(node.get_output_shape(0)))
    _replace_node(node, result if is_bytes or interleaves else quantization.dequantize(result))


def _pad_before_transposing(node: Any) -> None:
    """A Transpose to NCHW is free only directly before a convolution."""
    (image, before, after, *_), shape = node.input_values(), list(node.get_output_shape(0))
    transpose = image.get_node()
    if (
        (transpose.get_type_name(), node.get_attributes()["pad_mode"]) != ("Transpose", "edge")
        or read_constant(transpose.input_value(1)).tolist() != CHANNELS_FIRST
        or shape[0] > 1
    ):
        return
    # With four axes, the Pad would inherit the layout of a preceding convolution.
    pixels = reshape(transpose.input_value(0), list(transpose.get_input_shape(0))[1:])
    pads = (ops.gather(amounts, CHANNELS_LAST[1:], 0) for amounts in (before, after))
    _replace_node(node, to_channels_first(ops.pad(pixels, *pads, "edge"), shape))


RULES: list[tuple[str, int, Callable[[Any], None]]] = [
    ("Convolution", 4, _convolve_runs),
    ("Interpolate", 4, _upsample_by_convolution),
    ("AvgPool", 4, _pool_by_convolution),
    ("AvgPool", 4, _blur_by_convolution),
    ("ReduceSum", 3, _sum_by_convolution),
    ("Transpose", 5, _transpose_by_convolution),
    ("Pad", 4, _pad_before_transposing),
]
"""Operator, output rank and rule."""
