"""Faster bodies for a style's named operations, for a batch of one.

`steadybrush.models` has the plain implementation of each, which defines its result. OpenVINO
copies complete rows quickly and iterates slowly over a short last axis, so these keep that axis
long and reorder values only by `_swap_axes`, for which `rewrites` has a fast form.
"""

import copy
from collections.abc import Callable, Sequence

import onnx

from steadybrush.graph.functions import DOMAIN, inline_functions
from steadybrush.pipeline.backends.openvino.expressions import Value, concatenate, replace_body
from steadybrush.pipeline.backends.openvino.motion_compensation import blend_with_previous


def _swap_axes(values: Value) -> Value:
    """(1, h, a, b, c) to (1, h, b, a, c)."""
    return values.transpose(0, 1, 3, 2, 4)


def _convert_blocks_to_rows(blocks: Value, row_count: int, values_per_row: int) -> Value:
    """(1, C, h, w) to (1, h, `row_count`, w·`values_per_row`)."""
    pixels = blocks.transpose(0, 2, 3, 1).reshape(0, 0, 0, row_count, values_per_row)
    return _swap_axes(pixels).reshape(0, 0, 0, -1)


def _pack_rgb_blocks(blocks: Value, gain: Value) -> Value:
    rows = _convert_blocks_to_rows(blocks, 2, 6)
    rows = (rows.apply("Clip", 0.0, 1.0) * gain * 255.0).to_bytes()
    return rows.reshape(1, rows.get_size(1) * 2, -1, 3)


def _split_nv12_blocks(blocks: Value) -> list[Value]:
    luma, chroma = _convert_blocks_to_rows(blocks, 3, 2).split(2, 2)
    return [luma.reshape(1, luma.get_size(1) * 2, -1), chroma.reshape(0, 0, -1)]


def _concatenate_at_half_size(coarse: Value, luma: Value) -> Value:
    height, width = coarse.get_size(2), coarse.get_size(3)
    # Each row of cells becomes four rows of the frame's width, with two channels in each.
    pairs = coarse.reshape(1, 2, 2, 2, 2, height, width).transpose(0, 5, 3, 1, 4, 2, 6)
    pairs = _swap_axes(pairs.reshape(1, -1, 4, width, 1)).reshape(0, 0, -1)
    bands = [rows.reshape(1, height * 2, 2, width * 4) for rows in (pairs, luma)]
    blocks = _swap_axes(concatenate(bands, 2).reshape(0, 0, 4, -1, 2))
    return blocks.reshape(0, 0, 0, 8).transpose(0, 3, 1, 2)


def _sum_weighted_channels(values: Value, weights: Value) -> Value:
    """Channels last, as OpenVINO's convolutions write them."""
    products = values.transpose(0, 2, 3, 1) * weights.transpose(0, 2, 3, 1)
    return products.apply("ReduceSum", [3], keepdims=0).apply("Unsqueeze", [1])


def _compute_sampling_grid(flow: Value) -> Value:
    height, width = flow.get_size(2), flow.get_size(3)
    x = width.create_range().reshape(1, -1).tile(height, 1)
    y = height.create_range().reshape(-1, 1).tile(1, width)
    pixel_size = flow.constant(2.0) / concatenate([width, height], 0).to_float().reshape(2, 1)
    centers = (concatenate([x, y], 0).reshape(2, -1) + 0.5) * pixel_size - 1.0
    return (centers + flow.reshape(2, -1) * pixel_size).transpose(1, 0).reshape(1, height, width, 2)


FAST_BODIES: dict[str, Callable[..., Value | Sequence[Value]]] = {
    "ConcatAtHalfSize": _concatenate_at_half_size,
    "MotionCompensatedBlend": blend_with_previous,
    "PackRgbBlocks": _pack_rgb_blocks,
    "SamplingGrid": _compute_sampling_grid,
    "SplitNv12Blocks": _split_nv12_blocks,
    "WeightedChannelSum": _sum_weighted_channels,
}


def lower_operations(model: onnx.ModelProto) -> onnx.ModelProto:
    """Inline every named operation, with its body from FAST_BODIES if it has one."""
    model = copy.deepcopy(model)
    for function in model.functions:
        if function.domain == DOMAIN and function.name in FAST_BODIES:
            replace_body(function, FAST_BODIES[function.name])
    return inline_functions(model)
