"""Run a style on a backend: the only module here that applies the style file's contract."""

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from steadybrush.common.errors import BackendError, StyleError, format_error
from steadybrush.graph import nv12 as nv12_graph
from steadybrush.graph.portable import Precision
from steadybrush.models.architectures import ARCHITECTURES, get_quantization_policy
from steadybrush.pipeline.backends.base import PendingResult, Runner, Tensors
from steadybrush.pipeline.backends.selection import BackendSelector
from steadybrush.pipeline.backends.spec import ModelSpec, TorchFunction
from steadybrush.pipeline.media.frame import Pixels, Size
from steadybrush.styles.file import Style

if TYPE_CHECKING:
    import torch

# These tensor names are part of the format of an export.
_FRAME_INPUT_NAME, _FRAME_OUTPUT_NAME = "frame", "painted"


class StyleLoader(BackendSelector):
    """Compiles a style for each frame size.

    A style takes a frame and then its states, which have the RGB frame's shape. It returns the
    stylized frame and then the next states, in the same order.
    """

    def __init__(self, style: Style, backend: str, precision: str, device_index: int = 0) -> None:
        self._style, spec = style, describe_style(style)
        super().__init__(spec, backend, precision, device_index)
        signature = self.backend.read_signature(spec)
        if style.engine_path and _FRAME_INPUT_NAME not in signature.inputs:
            raise StyleError(
                f"{style.path} is not a style's engine; build one with steadybrush export"
            )
        # TensorRT does not guarantee the order of an engine's tensors.
        self._input_name, *state_names = sorted(signature.inputs, key=_FRAME_INPUT_NAME.__ne__)
        self._output_name, *next_names = sorted(signature.outputs, key=_FRAME_OUTPUT_NAME.__ne__)
        self._rgb_spec = replace(spec, states=dict(zip(state_names, next_names, strict=True)))

    def load(self, size: Size, still: bool = False, nv12: bool = False) -> Runner[Pixels]:
        """Compile for frames of `size`. `still` favors load time, for a single frame."""
        spec, input_name, output_name = self._rgb_spec, self._input_name, self._output_name
        rgb_shape = (1, size[1], size[0], 3)
        input_shapes: dict[str, tuple[int, ...]] = dict.fromkeys(spec.states, rgb_shape)
        if nv12:
            spec = replace(spec, transforms=(partial(nv12_graph.convert_to_nv12, size=size),))
            if spec.load_torch_function:
                spec = replace(
                    spec, load_torch_function=partial(_load_torch_function, self._style, nv12=True)
                )
            input_name, output_name = nv12_graph.INPUT_NAME, nv12_graph.OUTPUT_NAME
        input_shapes[input_name] = nv12_graph.get_nv12_shape(size) if nv12 else rgb_shape
        runner = self.load_model(spec, input_shapes, single_use=still)
        return _FrameRunner(runner, spec.name, input_name, output_name)


def describe_style(style: Style) -> ModelSpec:
    """Return the spec of `style` without `states`, which an engine reveals only once it is open."""
    has_torch_module = style.network in ARCHITECTURES and not style.is_exported
    return ModelSpec(
        name=style.name,
        model=style.model,
        int8_ranges=style.int8_ranges,
        quantization=get_quantization_policy(style.network),
        is_exported=style.is_exported,
        engine_path=style.engine_path,
        load_torch_function=partial(_load_torch_function, style) if has_torch_module else None,
    )


def _load_torch_function(
    style: Style, device: torch.device, precision: Precision, *, nv12: bool = False
) -> TorchFunction:
    from steadybrush.models.loading import load_inference_module

    network = load_inference_module(style, half=precision == "fp16").to(device)
    return network.infer_nv12 if nv12 else network.infer


class _FrameRunner(Runner[Pixels]):
    def __init__(
        self, runner: Runner[Tensors], style_name: str, input_name: str, output_name: str
    ) -> None:
        self._runner, self._input_name, self._output_name = runner, input_name, output_name
        self._style_name, self.depth = style_name, runner.depth

    def submit(self, pixels: Pixels, /, *, reset_state: bool) -> PendingResult[Pixels]:
        batch = pixels[None]
        try:
            get_outputs = self._runner.submit({self._input_name: batch}, reset_state=reset_state)
        except Exception as error:  # Each runtime has its own exception classes.
            raise BackendError(
                f"{self._style_name} failed on a frame ({format_error(error)}); "
                "try another `backend` or style"
            ) from error
        return lambda: self._get_frame(get_outputs(), batch.shape)

    def _get_frame(self, outputs: Tensors, expected_shape: tuple[int, ...]) -> Pixels:
        """Runtimes do not enforce the shape and the type that a model declares for an output."""
        batch = outputs[self._output_name]
        if batch.shape != expected_shape or batch.dtype != np.uint8:
            raise StyleError(
                f"{self._style_name} returned {batch.dtype} {batch.shape} for a frame of "
                f"uint8 {expected_shape}; use another style"
            )
        frame: Pixels = batch[0]
        return frame
