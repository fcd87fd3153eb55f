"""The description of a model that every backend accepts."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import onnx

from steadybrush.graph.functions import inline_functions
from steadybrush.graph.int8 import (
    QuantizationPolicy,
    Ranges,
    check_ranges,
    quantize_model,
    select_ranges,
)
from steadybrush.graph.portable import Precision, convert_model
from steadybrush.graph.shapes import Shapes, set_input_shapes

if TYPE_CHECKING:
    import torch

type TorchFunction = Callable[..., Sequence[torch.Tensor]]
"""Takes a model's inputs and returns its outputs, both in the order of its ONNX graph."""


@dataclass(frozen=True, kw_only=True, eq=False)
class ModelSpec:
    """A model, independent of the input shapes and the precision for which it is loaded."""

    name: str
    """Identifies the model in error messages."""
    model: onnx.ModelProto
    """In fp32 unless `is_exported`, and empty if there is an `engine_path`."""
    states: Mapping[str, str] = field(default_factory=dict)
    """For each recurrent state input, the output that holds its next value."""
    transforms: tuple[partial[onnx.ModelProto], ...] = ()
    """Functions of `steadybrush.graph` to apply to `model`. A cached start skips them."""
    int8_ranges: Mapping[str, Sequence[float]] = field(default_factory=dict)
    """Empty if the model cannot be quantized."""
    quantization: QuantizationPolicy = field(default_factory=QuantizationPolicy)
    is_exported: bool = False
    """Whether `model` is already portable and in its final precision."""
    engine_path: Path | None = None
    """A serialized TensorRT engine to run instead of `model`."""
    load_torch_function: Callable[[torch.device, Precision], TorchFunction] | None = None
    """Loads the same computation in torch, for a model that has a torch implementation."""

    def build_model(
        self,
        precision: Precision = "fp32",
        *,
        inline: Callable[[onnx.ModelProto], onnx.ModelProto] = inline_functions,
    ) -> onnx.ModelProto:
        """Return the model for a CPU runtime, in fp32 or int8. `inline` expands its functions."""
        model = self.model
        for transform in self.transforms:
            model = transform(model)
        model = inline(model)
        if precision == "int8":
            return quantize_model(model, self._select_ranges(model), self.quantization)
        return model

    def build_portable_model(self, input_shapes: Shapes, precision: Precision) -> onnx.ModelProto:
        """Return the model for a GPU runtime, with static shapes."""
        model = self.build_model()
        if not self.is_exported:
            model = convert_model(model, precision, self._select_ranges(model))
        return set_input_shapes(model, input_shapes)

    def _select_ranges(self, transformed: onnx.ModelProto) -> Ranges:
        """Every range must match `model`, but a transform may have removed its convolution."""
        check_ranges(self.model, self.int8_ranges)
        return select_ranges(transformed, self.int8_ranges)

    def get_cache_key(self) -> list[object]:
        """Return the data that determines `build_model`'s result, without running it."""
        transforms = [(call.func.__name__, call.args, call.keywords) for call in self.transforms]
        return [self.model.SerializeToString(), transforms, self.int8_ranges, self.quantization]
