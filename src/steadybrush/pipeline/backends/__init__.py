"""One adapter for each inference runtime.

A `Backend` compiles a `ModelSpec`, which is any ONNX model with named inputs, states and outputs,
into a `Runner`. `loader.StyleLoader` is the layer above that applies this to styles and frames.
"""

from importlib.util import find_spec

from steadybrush.pipeline.backends.base import Backend
from steadybrush.pipeline.backends.onnxruntime import OnnxRuntime, OnnxRuntimeCuda
from steadybrush.pipeline.backends.openvino.backend import OpenVino
from steadybrush.pipeline.backends.tensorrt import TensorRtBackend
from steadybrush.pipeline.backends.torch import TorchCompiled, TorchCuda

_FASTEST_FIRST = (TensorRtBackend, OnnxRuntimeCuda, TorchCompiled, TorchCuda, OpenVino, OnnxRuntime)
BACKENDS: dict[str, type[Backend]] = {backend.name: backend for backend in _FASTEST_FIRST}


def is_installed(backend: type[Backend]) -> bool:
    return any(map(find_spec, backend.modules))
