"""Keep tensors with few channels in a planar layout.

OpenVINO interleaves the channels of a (1, C, h, w) tensor, and with few channels it spends longer
reordering them than computing. A batch of planes, (C, 1, h, w), has only one layout.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from openvino import opset13 as ops

from steadybrush.pipeline.backends.openvino.builders import is_constant, read_constant

# With this many channels, interleaving fills a vector.
_VECTOR_CHANNELS = 8
_FROM_PLANES_KEY = "from_planes"


def rewrite_as_planes(model: Any) -> None:
    """Run the filters of an `openvino.Model` with static shapes on batches of planes, in place."""
    for node in model.get_ordered_ops():
        if rule := _RULES.get(node.get_type_name()):
            rule(node)
    model.validate_nodes_and_infer_types()


def flatten_concatenations(model: Any) -> None:
    """Concatenate few channels as vectors, in place. With dynamic shapes, only this gains time."""
    for node in model.get_ordered_ops():
        if node.get_type_name() == "Concat" and _concatenates_few_channels(node):
            images = node.input_values()
            vectors = [ops.reshape(image, [1, -1], special_zero=False) for image in images]
            size = ops.gather(ops.shape_of(images[0]), [2, 3], 0)
            shape = ops.concat([ops.constant([1, _count_channels(node.output(0))]), size], 0)
            result = ops.reshape(ops.concat(vectors, 1), shape, special_zero=False)
            _replace_outputs(node, result.outputs())
    model.validate_nodes_and_infer_types()


def _count_channels(value: Any) -> int:
    """Return C if `value` is known to be (1, C, h, w), and otherwise 0."""
    shape = value.get_partial_shape()
    return shape[1].get_length() if shape.rank == 4 and shape[0] == 1 and shape[1].is_static else 0


def _has_few_channels(value: Any) -> bool:
    return 1 < _count_channels(value) < _VECTOR_CHANNELS


def _concatenates_few_channels(node: Any) -> bool:
    is_channel_axis = node.get_attributes()["axis"] == 1
    return is_channel_axis and 1 < _count_channels(node.output(0)) <= _VECTOR_CHANNELS


def _replace_outputs(node: Any, replacements: Sequence[Any]) -> None:
    for output, replacement in zip(node.outputs(), replacements, strict=True):
        output.replace(replacement)


def _to_planes(image: Any) -> Any:
    count, producer = _count_channels(image), image.get_node()
    if count == 1:
        return image
    if _FROM_PLANES_KEY in producer.get_rt_info():
        return producer.input_value(0)
    return ops.reshape(image, [count, 1, 0, 0], special_zero=True).output(0)


def _from_planes(node: Any) -> Any:
    image = ops.reshape(node, [1, node.get_output_shape(0)[0], 0, 0], special_zero=True)
    image.get_rt_info()[_FROM_PLANES_KEY] = True
    return image.output(0)


def _preserves_few_channels(node: Any) -> bool:
    image = node.input_value(0)
    return _has_few_channels(image) and _count_channels(node.output(0)) == _count_channels(image)


def _apply_to_planes(node: Any) -> None:
    """For an operator whose parameters do not depend on the number of channels."""
    if not _preserves_few_channels(node):
        return
    readers = node.output(0).get_target_inputs()
    node.input(0).replace_source_output(_to_planes(node.input_value(0)))
    node.validate_and_infer_types()
    image = _from_planes(node)
    for reader in readers:
        reader.replace_source_output(image)


def _resize_planes(node: Any) -> None:
    if not _preserves_few_channels(node):
        return
    attributes = node.get_attributes()
    resized = ops.interpolate(
        _to_planes(node.input_value(0)),
        ops.slice(node.input_value(1), [-2], [4], [1]),
        attributes["mode"],
        attributes["shape_calculation_mode"],
        coordinate_transformation_mode=attributes["coordinate_transformation_mode"],
        nearest_mode=attributes["nearest_mode"],
        axes=[2, 3],
    )
    _replace_outputs(node, [_from_planes(resized)])


def _convolve_planes(node: Any) -> None:
    """For a depthwise convolution with the same kernel for every channel."""
    image, weights = node.input_values()
    if not _preserves_few_channels(node) or not is_constant(weights):
        return
    kernels, attributes = read_constant(weights), node.get_attributes()
    if kernels.shape[:2] != (_count_channels(image), 1) or np.any(kernels != kernels[0]):
        return
    geometry = (attributes[key] for key in ("strides", "pads_begin", "pads_end", "dilations"))
    convolution = ops.convolution(_to_planes(image), kernels[:1].copy(), *geometry)
    _replace_outputs(node, [_from_planes(convolution)])


def _concatenate_planes(node: Any) -> None:
    if _concatenates_few_channels(node):
        planes = ops.concat(list(map(_to_planes, node.input_values())), 0)
        _replace_outputs(node, [_from_planes(planes)])


def _split_planes(node: Any) -> None:
    image = node.input_value(0)
    if _has_few_channels(image) and all(_count_channels(part) == 1 for part in node.outputs()):
        _replace_outputs(node, ops.split(_to_planes(image), 0, node.get_output_size()).outputs())


_RULES: dict[str, Callable[[Any], None]] = {
    "AvgPool": _apply_to_planes,
    "Concat": _concatenate_planes,
    "GroupConvolution": _convolve_planes,
    "Interpolate": _resize_planes,
    "Pad": _apply_to_planes,
    "Split": _split_planes,
    "VariadicSplit": _split_planes,
}
