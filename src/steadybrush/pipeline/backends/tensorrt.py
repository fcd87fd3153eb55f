"""TensorRT or TensorRT-RTX: runs an exported engine, or builds and caches one for a model."""

from functools import partial
from pathlib import Path
from typing import Any

from steadybrush.common.errors import BackendError
from steadybrush.graph.portable import Precision
from steadybrush.graph.shapes import Shapes, Signature
from steadybrush.pipeline.backends import cache
from steadybrush.pipeline.backends.base import Backend, Runner, StoredModel, Tensors
from steadybrush.pipeline.backends.cuda import Launch, capture_graph, select_device
from steadybrush.pipeline.backends.cuda_runner import Buffers, CudaRunner
from steadybrush.pipeline.backends.spec import ModelSpec
from steadybrush.pipeline.backends.tensorrt_library import TENSORRT_MODULES, TensorRtLibrary


class TensorRtBackend(Backend):
    name = "tensorrt"
    modules = TENSORRT_MODULES
    uses_gpu = True

    def __init__(self, device_index: int = 0) -> None:
        super().__init__(device_index)
        self._library = TensorRtLibrary()
        self._device_name = select_device(device_index)
        self._engines_by_path: dict[Path, Any] = {}

    def list_precisions(self, spec: ModelSpec) -> tuple[Precision, ...]:
        if spec.is_exported:
            return ("fp32",)
        return ("fp16", "fp32", "int8") if spec.int8_ranges else ("fp16", "fp32")

    def read_signature(self, stored: StoredModel) -> Signature:
        if not stored.engine_path:
            return super().read_signature(stored)
        return self._library.read_signature(self._open_engine_file(stored.engine_path))

    def load(self, spec: ModelSpec, input_shapes: Shapes, precision: Precision) -> Runner[Tensors]:
        select_device(self.device_index)
        library = self._library
        if spec.engine_path:
            engine = self._open_engine_file(spec.engine_path)
        else:
            engine = self._build_engine(spec, input_shapes, precision)

        def create_launch(inputs: Buffers, outputs: Buffers, stream: int) -> Launch:
            context = engine.create_execution_context()
            for name, buffer in {**inputs, **outputs}.items():
                context.set_tensor_address(name, buffer.address)

            def launch() -> None:
                if not context.execute_async_v3(stream):
                    raise BackendError(library.get_last_error())

            return capture_graph(launch, stream)

        signature = library.read_signature(engine)
        return CudaRunner(self.device_index, signature, spec.states, create_launch)

    def _open_engine_file(self, path: Path) -> Any:
        if path not in self._engines_by_path:
            self._engines_by_path[path] = self._library.open_engine(path.read_bytes(), name=path)
        return self._engines_by_path[path]

    def _build_engine(self, spec: ModelSpec, input_shapes: Shapes, precision: Precision) -> Any:
        library, model = self._library, spec.build_portable_model(input_shapes, precision)
        open_engine = partial(library.open_engine, name=spec.name)

        def build() -> tuple[Any, bytes]:
            plan = library.build_engine(model)
            return open_engine(plan), plan

        key: list[object] = [model.SerializeToString(), library.version, self._device_name]
        return cache.restore_or_build(key, build=build, restore=open_engine)
