"""OpenVINO on the CPU."""

import json
from collections.abc import Callable
from functools import lru_cache, partial
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

from steadybrush import graph
from steadybrush.common.errors import BackendError
from steadybrush.common.optional_imports import guard_imports
from steadybrush.graph.portable import Precision
from steadybrush.graph.shapes import Shapes
from steadybrush.pipeline.backends import cache
from steadybrush.pipeline.backends.base import Backend, PendingResult, Runner, Tensors
from steadybrush.pipeline.backends.openvino.limits import check_network_sizes
from steadybrush.pipeline.backends.openvino.runner import CompiledModel, create_runner
from steadybrush.pipeline.backends.spec import ModelSpec

_CONFIG = {
    "PERFORMANCE_HINT": "LATENCY",
    # Some processors default to bf16, which is too coarse for the detail that guides strokes.
    "INFERENCE_PRECISION_HINT": "f32",
    # Pinned threads would wait behind those of the decoder and the encoder.
    "ENABLE_CPU_PINNING": False,
}
# Over this many input elements (25 RGB megapixels), a style with dynamic shapes loses about as
# much time as it takes to compile for static ones.
_MAX_DYNAMIC_ELEMENT_COUNT = 75_000_000


@lru_cache(1)
def _get_core() -> Any:
    """One for the process, never freed. On Linux each Core installs a signal stack, and freeing
    them out of order leaves an unmapped one, on which Ctrl-C is a segmentation fault."""
    import openvino

    return openvino.Core()


class OpenVino(Backend):
    name = "openvino"
    modules = ("openvino",)

    def __init__(self, device_index: int = 0) -> None:
        super().__init__(device_index)
        with guard_imports(None, purpose="the openvino backend"):
            import openvino
        self._core, self._version = _get_core(), openvino.__version__
        self._is_x86 = self._core.get_property("CPU", "DEVICE_ARCHITECTURE") == "intel64"
        self._dynamic_models: WeakKeyDictionary[ModelSpec, dict[Precision, CompiledModel]] = (
            WeakKeyDictionary()
        )

    def list_precisions(self, spec: ModelSpec) -> tuple[Precision, ...]:
        if spec.engine_path:
            return ()
        if self._is_x86:
            return ("int8", "fp32") if spec.int8_ranges else ("fp32",)
        if any(node.op_type == "DequantizeLinear" for node in spec.model.graph.node):
            raise BackendError(
                f"{spec.name} is in int8, which OpenVINO cannot compile on Arm; "
                "use `backend='onnxruntime'`, or an fp32 or fp16 model"
            )
        return ("fp32",)

    def load(self, spec: ModelSpec, input_shapes: Shapes, precision: Precision) -> Runner[Tensors]:
        compiled = self._get_compiled_model(spec, input_shapes, precision)
        return create_runner(compiled, input_shapes, spec.states)

    def load_for_single_use(
        self, spec: ModelSpec, input_shapes: Shapes, precision: Precision
    ) -> Runner[Tensors]:
        """Use dynamic shapes, which run half as fast but are compiled only once."""
        compiled_models = self._dynamic_models.setdefault(spec, {})
        if precision not in compiled_models:
            compiled_models[precision] = self._get_compiled_model(
                spec, input_shapes, precision, is_dynamic=True
            )
        return _SpecializingRunner(
            create_runner(compiled_models[precision], input_shapes, spec.states),
            partial(self.load, spec, input_shapes, precision),
        )

    def _get_compiled_model(
        self,
        spec: ModelSpec,
        input_shapes: Shapes,
        precision: Precision,
        *,
        is_dynamic: bool = False,
    ) -> CompiledModel:
        static_shapes = None if is_dynamic else input_shapes

        def build() -> tuple[CompiledModel, bytes]:
            network, output_names = self._convert_model(spec, static_shapes, precision)
            check_network_sizes(network, input_shapes)
            compiled = CompiledModel(
                self._core.compile_model(network, "CPU", _CONFIG), output_names
            )
            header = json.dumps(output_names).encode()
            return compiled, header + b"\n" + compiled.model.export_model().getvalue()

        processor = [
            self._core.get_property("CPU", key)
            for key in ("FULL_DEVICE_NAME", "OPTIMIZATION_CAPABILITIES")
        ]
        # The key holds the transforms' source, because computing their result would slow a start.
        sources = [
            path.read_bytes()
            for module_path in (graph.__file__, __file__)
            for path in sorted(Path(module_path).parent.rglob("*.py"))
        ]
        return cache.restore_or_build(
            [*spec.get_cache_key(), static_shapes, precision, *sources, self._version, processor],
            build=build,
            restore=self._restore_model,
        )

    def _convert_model(
        self, spec: ModelSpec, input_shapes: Shapes | None, precision: Precision
    ) -> tuple[Any, list[str]]:
        """With `input_shapes=None`, the shapes stay as the model declares them."""
        from steadybrush.pipeline.backends.openvino.conversion import convert_to_openvino

        return convert_to_openvino(self._core, spec, input_shapes, precision, is_x86=self._is_x86)

    def _restore_model(self, content: bytes) -> CompiledModel:
        header, _, blob = content.partition(b"\n")
        return CompiledModel(self._core.import_model(blob, "CPU", _CONFIG), json.loads(header))


class _SpecializingRunner(Runner[Tensors]):
    """Switches from dynamic to static shapes once it has processed enough input to pay for it."""

    def __init__(
        self, dynamic_runner: Runner[Tensors], load_static_runner: Callable[[], Runner[Tensors]]
    ) -> None:
        self._runner, self._load_static_runner = dynamic_runner, load_static_runner
        self._is_static = False
        self._element_count = 0

    def submit(self, inputs: Tensors, /, *, reset_state: bool) -> PendingResult[Tensors]:
        # The new runner starts from a zero state.
        if reset_state and not self._is_static and self._element_count > _MAX_DYNAMIC_ELEMENT_COUNT:
            self._runner, self._is_static = self._load_static_runner(), True
        self._element_count += sum(array.size for array in inputs.values())
        return self._runner.submit(inputs, reset_state=reset_state)
