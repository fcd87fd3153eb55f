"""ONNX Runtime, on the CPU and on CUDA."""

from typing import Any

import numpy as np
import onnx

from steadybrush.common.errors import BackendError
from steadybrush.common.optional_imports import guard_imports
from steadybrush.graph.portable import Precision
from steadybrush.graph.prune import prune_graph
from steadybrush.graph.shapes import Shapes, bind_dimensions, read_signature
from steadybrush.pipeline.backends.base import Backend, HostRunner, Runner, Tensors
from steadybrush.pipeline.backends.cuda import Launch, select_device
from steadybrush.pipeline.backends.cuda_runner import Buffers, CudaRunner
from steadybrush.pipeline.backends.spec import ModelSpec

# An error is also raised, so logging it would print it twice.
_LOG_SEVERITY_FATAL = 4
_CPU_PROVIDER, _CUDA_PROVIDER = "CPUExecutionProvider", "CUDAExecutionProvider"


class OnnxRuntime(Backend):
    name = "onnxruntime"
    modules = ("onnxruntime",)

    def __init__(self, device_index: int = 0) -> None:
        super().__init__(device_index)
        extra = "gpu" if self.uses_gpu else "onnxruntime"
        with guard_imports(extra, purpose=f"the {self.name} backend"):
            import onnxruntime
        self._runtime = onnxruntime

    def list_precisions(self, spec: ModelSpec) -> tuple[Precision, ...]:
        if spec.engine_path:
            return ()
        return ("fp32", "int8") if spec.int8_ranges else ("fp32",)

    def load(self, spec: ModelSpec, input_shapes: Shapes, precision: Precision) -> Runner[Tensors]:
        model = spec.build_model(precision)
        # ONNX Runtime executes dead nodes. A transformed model is already pruned.
        if model is spec.model:
            model = prune_graph(model)
        session = self._create_session(model, input_shapes, _CPU_PROVIDER)
        signature = read_signature(model)
        return HostRunner(
            lambda inputs: dict(zip(signature.outputs, session.run(None, inputs), strict=True)),
            {
                name: np.zeros(input_shapes[name], signature.inputs[name].dtype)
                for name in spec.states
            },
            spec.states,
        )

    def _create_session(
        self, model: onnx.ModelProto, input_shapes: Shapes, provider: object
    ) -> Any:
        options = self._runtime.SessionOptions()
        options.log_severity_level = _LOG_SEVERITY_FATAL
        # Otherwise, "ORTM" at byte 4 makes it parse the content as another, unvalidated format.
        options.add_session_config_entry("session.load_model_format", "ONNX")
        # Spinning threads would take CPU time from the decoder and the encoder.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        for dimension, length in bind_dimensions(model, input_shapes).items():
            options.add_free_dimension_override_by_name(dimension, length)
        return self._runtime.InferenceSession(
            model.SerializeToString(), options, [provider], enable_fallback=0
        )


class OnnxRuntimeCuda(OnnxRuntime):
    name = "onnxruntime-cuda"
    uses_gpu = True

    def __init__(self, device_index: int = 0) -> None:
        super().__init__(device_index)
        if _CUDA_PROVIDER not in self._runtime.get_available_providers():
            raise BackendError(
                "this onnxruntime is built for the CPU only; "
                'run pip uninstall onnxruntime, then pip install ".[gpu]"'
            )
        select_device(device_index)
        self._runtime.preload_dlls()

    def list_precisions(self, spec: ModelSpec) -> tuple[Precision, ...]:
        if spec.engine_path:
            return ()
        return ("fp32",) if spec.is_exported else ("fp16", "fp32")

    def load(self, spec: ModelSpec, input_shapes: Shapes, precision: Precision) -> Runner[Tensors]:
        model, device_index = spec.build_portable_model(input_shapes, precision), self.device_index

        def create_launch(inputs: Buffers, outputs: Buffers, stream: int) -> Launch:
            provider_options = {
                "device_id": str(device_index),
                "user_compute_stream": str(stream),
                "enable_cuda_graph": "1",
                "use_tf32": "0",
            }
            session = self._create_session(model, input_shapes, (_CUDA_PROVIDER, provider_options))
            # If CUDA fails to initialize, the session falls back to the CPU with no error.
            if _CUDA_PROVIDER not in session.get_providers():
                raise BackendError("its CUDA libraries did not load")
            binding = session.io_binding()
            for bind, buffers in ((binding.bind_input, inputs), (binding.bind_output, outputs)):
                for name, buffer in buffers.items():
                    dtype = buffer.dtype.type
                    bind(name, "cuda", device_index, dtype, buffer.shape, buffer.address)
            return lambda: session.run_with_iobinding(binding)

        return CudaRunner(device_index, read_signature(model), spec.states, create_launch)
