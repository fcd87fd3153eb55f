"""Helpers with which the rewrites inspect an `openvino.Model` and build new nodes."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from openvino import opset13 as ops

VECTOR_LANES = 16
BYTES_PER_DOT_PRODUCT = 4
CHANNELS_LAST, CHANNELS_FIRST = [0, 2, 3, 1], [0, 3, 1, 2]
_RUN_LENGTHS = (2, 4, 8, 16)


@dataclass(frozen=True)
class Convolution:
    """A run is a group of horizontally adjacent pixels, treated as the channels of one."""

    image: Any
    kernels: NDArray[Any]
    scales: NDArray[Any] | None = None
    """One for each output channel, if `kernels` is int8."""
    strides: tuple[int, int] = (1, 1)
    pads: tuple[list[int], list[int]] = ([0, 0], [0, 0])

    def pack_output(self, output_width: int) -> Convolution:
        """Return the equivalent that writes one run for each output pixel."""
        # With AVX-512, OpenVINO 2026.5 miscomputes a row that is a single run.
        max_length = min(VECTOR_LANES // len(self.kernels), output_width // 2)
        lengths = (n for n in _RUN_LENGTHS if n <= max_length and not output_width % n)
        length, (stride_y, stride_x) = max(lengths, default=1), self.strides
        shifted = [
            np.pad(self.kernels, [(0, 0)] * 3 + [(x * stride_x, (length - 1 - x) * stride_x)])
            for x in range(length)
        ]
        return replace(
            self,
            kernels=np.concatenate(shifted),
            scales=None if self.scales is None else np.tile(self.scales, length),
            strides=(stride_y, stride_x * length),
        )

    def pack_input(self) -> Convolution:
        """Return the equivalent that reads runs, if a pixel has too few bytes for a dot product."""
        batch_size, channels, height, width = self.image.get_shape()
        output_channels, _, kernel_height, kernel_width = self.kernels.shape
        stride_y, stride_x = self.strides
        length = math.gcd(kernel_width, stride_x, width)
        has_few_bytes = self.scales is not None and channels < BYTES_PER_DOT_PRODUCT
        if not has_few_bytes or length == 1 or np.any(self.pads):
            return self
        pixels = ops.transpose(self.image, CHANNELS_LAST)
        image = to_channels_first(pixels, [batch_size, channels * length, height, width // length])
        kernels = self.kernels.transpose(CHANNELS_LAST)
        kernels = kernels.reshape(output_channels, kernel_height, kernel_width // length, -1)
        return replace(
            self,
            image=image.output(0),
            kernels=kernels.transpose(CHANNELS_FIRST),
            strides=(stride_y, stride_x // length),
        )

    def create_node(self) -> Any:
        kernels = ops.constant(np.ascontiguousarray(self.kernels))
        if self.scales is not None:
            kernels = ops.multiply(ops.convert(kernels, "f32"), self.scales.reshape(-1, 1, 1, 1))
        return ops.convolution(self.image, kernels, list(self.strides), *self.pads, [1, 1])


@dataclass(frozen=True)
class Quantization:
    """value = (byte - zero_point) · scale."""

    zero_point: int
    scale: float

    def dequantize(self, steps: Any) -> Any:
        zero_point = ops.convert(np.uint8(self.zero_point), "f32")
        centered = ops.subtract(ops.convert(steps, "f32"), zero_point)
        return ops.multiply(centered, np.float32(self.scale))

    def quantize(self, values: Any) -> Any:
        low, high = -self.zero_point * self.scale, (255 - self.zero_point) * self.scale
        bounds = np.array([low, high, 0, 255], np.float32)
        return ops.convert(ops.fake_quantize(values, *bounds, 256), "u8")


def find_quantization(value: Any) -> Quantization | None:
    """Return the parameters if `value` is dequantized bytes, possibly reshaped or transposed."""
    node = value.get_node()
    if node.get_type_name() in ("Reshape", "Transpose"):
        return find_quantization(node.input_value(0))
    if node.get_type_name() != "Multiply":
        return None
    centered, scale = node.input_value(0).get_node(), node.input_value(1)
    if centered.get_type_name() != "Subtract":
        return None
    zero_point = centered.input_value(1)
    is_converted = zero_point.get_node().get_type_name() == "Convert"
    if not is_converted or read_constant(zero_point).dtype != np.uint8:
        return None
    return Quantization(read_constant(zero_point).item(), read_constant(scale).item())


def is_constant(value: Any) -> bool:
    """Whether `value` is a constant, possibly reshaped."""
    node = value.get_node()
    if node.get_type_name() == "Reshape":
        return is_constant(node.input_value(0))
    return bool(node.get_type_name() == "Constant")


def read_constant(value: Any) -> NDArray[Any]:
    """Return the constant from which `value` is converted or reshaped."""
    node = value.get_node()
    if node.get_type_name() == "Constant":
        return np.asarray(node.get_data())
    return read_constant(node.input_value(0))


def list_readers(node: Any) -> list[Any]:
    """Return the inputs that read the values of `node`, and not only its shape."""
    readers = node.output(0).get_target_inputs()
    return [reader for reader in readers if reader.get_node().get_type_name() != "ShapeOf"]


def to_channels_first(pixels: Any, shape: list[int]) -> Any:
    """Return values that are in NHWC order as a tensor of the NCHW `shape`."""
    if shape[1] == 1:
        return reshape(pixels, shape)
    return ops.transpose(reshape(pixels, [shape[axis] for axis in CHANNELS_LAST]), CHANNELS_FIRST)


def reshape(values: Any, shape: list[int]) -> Any:
    return ops.reshape(values, shape, special_zero=False)
