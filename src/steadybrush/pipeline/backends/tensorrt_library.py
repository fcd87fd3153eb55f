"""Build and open engines with whichever of TensorRT and TensorRT-RTX is installed."""

from importlib import import_module
from importlib.util import find_spec
from typing import Any

import numpy as np
import onnx

from steadybrush.common.errors import BackendError, StyleError
from steadybrush.common.optional_imports import guard_imports
from steadybrush.graph.int8 import convert_to_signed
from steadybrush.graph.shapes import Signature, TensorType

TENSORRT_MODULES = ("tensorrt", "tensorrt_rtx")


class TensorRtLibrary:
    def __init__(self) -> None:
        name = next(filter(find_spec, TENSORRT_MODULES), TENSORRT_MODULES[0])
        with guard_imports("tensorrt", purpose="an engine"):
            self._trt = trt = import_module(name)
        self.version = f"{name} {trt.__version__}"
        self.needs_gpu_to_build = name == "tensorrt"
        errors: list[str] = []

        class Logger(trt.ILogger):  # type: ignore[name-defined, misc]
            def log(self, severity: Any, message: str) -> None:
                if int(severity) <= int(trt.ILogger.ERROR):
                    errors.append(" ".join(message.split()))

        self._errors, self._logger = errors, Logger()
        self._runtime: Any = None

    def get_last_error(self) -> str:
        return self._errors[-1] if self._errors else "no reason given"

    def build_engine(self, model: onnx.ModelProto) -> bytes:
        """Return a serialized engine in the precision of `model`."""
        trt = self._trt
        builder = trt.Builder(self._logger)
        network = builder.create_network(0)
        parser = trt.OnnxParser(network, self._logger)
        if not parser.parse(convert_to_signed(model).SerializeToString()):
            raise BackendError(
                f"{self.version} cannot parse the model ({parser.get_error(0).desc()}); "
                "try `format='onnx'` or another `backend`"
            )
        config = builder.create_builder_config()
        # TF32 has 10 mantissa bits, too few for the detail that guides strokes.
        if self.needs_gpu_to_build:
            config.clear_flag(trt.BuilderFlag.TF32)
        if (plan := builder.build_serialized_network(network, config)) is None:
            raise BackendError(
                f"{self.version} could not build the engine ({self.get_last_error()}); "
                "try a smaller `size` or another `precision`"
            )
        return bytes(plan)

    def open_engine(self, plan: bytes, *, name: object) -> Any:
        # An engine must not outlive the runtime that opened it.
        self._runtime = self._runtime or self._trt.Runtime(self._logger)
        if (engine := self._runtime.deserialize_cuda_engine(plan)) is None:
            raise StyleError(
                f"{name} was built for another TensorRT version or GPU, or is damaged "
                f"({self.version}: {self.get_last_error()}); "
                "export the style to an engine again on this machine"
            )
        return engine

    def read_signature(self, engine: Any) -> Signature:
        signature = Signature({}, {})
        for name in map(engine.get_tensor_name, range(engine.num_io_tensors)):
            is_input = engine.get_tensor_mode(name) == self._trt.TensorIOMode.INPUT
            dtype = np.dtype(self._trt.nptype(engine.get_tensor_dtype(name)))
            shape = tuple(length if length >= 0 else "" for length in engine.get_tensor_shape(name))
            (signature.inputs if is_input else signature.outputs)[name] = TensorType(dtype, shape)
        return signature
