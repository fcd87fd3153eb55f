"""A faster body for MotionCompensatedBlend, without GridSample or a pixel shuffle.

All pixels of a cell share one flow vector, so they sample from one 3×3 patch. The coarse output
stays in its (1, 16, h, w) layout, in which every per-cell value broadcasts as a plane.
"""

from collections.abc import Sequence

from onnx import TensorProto

from steadybrush.pipeline.backends.openvino.expressions import Value, concatenate

_SHARPENING = 0.75
_CHANNELS = 4


def blend_with_previous(current: Value, previous: Value, flow: Value, weight: Value) -> Value:
    height, width = flow.get_size(2), flow.get_size(3)
    flow_x, flow_y = flow.reshape(2, height, width).split(0, 2)
    left, fraction_x = _locate_patch(flow_x + width.create_range(), width)
    top, fraction_y = _locate_patch(flow_y + height.create_range().reshape(-1, 1), height)
    # Concatenated, or OpenVINO fuses them into their readers and recomputes them per channel.
    positions = concatenate([fraction_x - 1.0, fraction_x, fraction_y - 1.0, fraction_y], 0)
    positions_x, positions_y = positions.split(0, 2)
    gains = [(part - part * part) * _SHARPENING for part in (fraction_x, fraction_y)]
    planes = concatenate([*gains, weight.reshape(1, -1)], 0).reshape(3, height, width)
    gain_x, gain_y, weight = planes.split(0, 3)

    packed_rows = _gather_patch_rows(previous, left, top, height, width)
    rows = [_interpolate(_unpack_bytes(row), positions_x) for row in packed_rows]
    warped = _interpolate(rows, positions_y.reshape(2, 1, -1)).apply("Round")
    warped = warped.apply("Cast", to=TensorProto.UINT8).reshape(_CHANNELS, 2, 2, height, width)
    center = warped.to_float()
    detail_x, detail_y = (center * 2.0 - _sum_neighbors(warped, axis) for axis in (2, 1))
    sharpened = center + gain_x * detail_x + gain_y * detail_y
    current = current.reshape(_CHANNELS, 2, 2, height, width).to_float()
    blended = (current + weight * (sharpened - current)).to_bytes()
    return blended.reshape(1, 4 * _CHANNELS, height, width)


def _locate_patch(coordinate: Value, cell_count: Value) -> tuple[Value, Value]:
    """Return the index of a patch's first pixel, and the offset of the first sample from it."""
    pixel_count = cell_count.to_float() * 2.0
    first = (coordinate * 2.0).apply("Max", 0.0).apply("Min", pixel_count - 2.0).reshape(1, -1)
    start = first.floor().apply("Min", pixel_count - 3.0)
    return start, first - start


def _gather_patch_rows(
    cells: Value, left: Value, top: Value, height: Value, width: Value
) -> list[Value]:
    """Return the three rows of each cell's patch, each (_CHANNELS, 1, 1, h·w).

    Gather dominates the time, so each row's three bytes are packed into one float32, whose 24-bit
    significand holds them exactly.
    """
    cell_count = height * width
    # A line holds the left pixels of all cells and then the right ones, for one channel and row.
    lines = cells.reshape(2 * _CHANNELS, -1)
    second = concatenate([lines.slice(1, cell_count), lines.slice(1, 1, cell_count + 1)], 1)
    third = concatenate([lines.slice(1, 1), lines.slice(1, 0, 1)], 1)
    packed = lines.to_float() + second.to_float() * 2.0**8 + third.to_float() * 2.0**16

    y = top + top.constant([0, 1, 2]).to_float().reshape(3, 1)
    row, column = (y / 2.0).floor(), (left / 2.0).floor()
    plane = (y - row * 2.0) * 2.0 + left - column * 2.0
    indices = (plane * height.to_float() + row) * width.to_float() + column
    indices = indices.apply("Cast", to=TensorProto.INT32).reshape(-1)
    patches = packed.reshape(_CHANNELS, -1).apply("Gather", indices, axis=1)
    return patches.reshape(_CHANNELS, 3, 1, -1).split(1, 3)


def _unpack_bytes(packed: Value) -> list[Value]:
    upper_two, highest = (packed * 2.0**-8).floor(), (packed * 2.0**-16).floor()
    return [packed - upper_two * 256.0, upper_two - highest * 256.0, highest]


def _interpolate(values: Sequence[Value], position: Value) -> Value:
    """Interpolate linearly between three values at positions -1, 0 and 1."""
    before, middle, after = values
    negative, positive = position.apply("Min", 0.0), position.apply("Max", 0.0)
    return middle + negative * (middle - before) + positive * (after - middle)


def _sum_neighbors(blocks: Value, axis: int) -> Value:
    """Sum each pixel's two neighbors in (C, 2, 2, h, w) `blocks`: in y for `axis` 1, x for 2."""
    first, second = blocks.split(axis, 2)
    cell_axis = axis + 2
    before = concatenate([first.slice(cell_axis, 0, 1), second.slice(cell_axis, 0, -1)], cell_axis)
    after = concatenate([first.slice(cell_axis, 1), second.slice(cell_axis, -1)], cell_axis)
    inside, outside = concatenate([second, first], axis), concatenate([before, after], axis)
    return inside.to_float() + outside.to_float()
