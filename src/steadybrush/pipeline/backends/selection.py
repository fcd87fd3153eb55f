"""Select a backend and a precision for a model, and fall back when one fails."""

from typing import cast, get_args

from steadybrush.common.errors import (
    BackendError,
    OptionError,
    SteadybrushError,
    StyleError,
    format_error,
)
from steadybrush.graph.portable import Precision
from steadybrush.graph.shapes import Shapes
from steadybrush.graph.validation import UnsafeModelError
from steadybrush.pipeline.backends import BACKENDS, is_installed
from steadybrush.pipeline.backends.base import Backend, Runner, Tensors
from steadybrush.pipeline.backends.cuda import count_gpus
from steadybrush.pipeline.backends.onnxruntime import OnnxRuntime
from steadybrush.pipeline.backends.spec import ModelSpec
from steadybrush.pipeline.backends.tensorrt import TensorRtBackend


class BackendSelector:
    """With `backend='auto'`, the next backend replaces one that fails, and `notes` says why."""

    backend: Backend
    precision: Precision

    def __init__(
        self, spec: ModelSpec, backend: str, precision: str, device_index: int = 0
    ) -> None:
        if precision not in ("auto", *get_args(Precision)):
            choices = ", ".join(get_args(Precision))
            raise OptionError(f"`precision` is {precision!r}; choose from auto, {choices}")
        self.notes: list[str] = []
        self._spec, self._requested_precision, self._device_index = spec, precision, device_index
        self._candidates = _list_candidates(backend, spec)
        if backend == "auto" and count_gpus() and not self._candidates[0].uses_gpu:
            self.notes.append('the NVIDIA GPU is idle; run pip install ".[gpu]" to use it')
        self._open_next_backend()

    def load_model(
        self, spec: ModelSpec, input_shapes: Shapes, *, single_use: bool = False
    ) -> Runner[Tensors]:
        """Load `spec`, which is the constructor's or a variant of it."""
        while True:
            load = self.backend.load_for_single_use if single_use else self.backend.load
            try:
                return load(spec, input_shapes, self.precision)
            except UnsafeModelError as error:
                raise StyleError(
                    f"{spec.name} is refused because it {error}; use another model"
                ) from None
            except Exception as error:  # Each runtime has its own exception classes.
                failure = f"{self.backend.name} cannot run {spec.name} ({format_error(error)})"
                if not self._candidates:
                    raise BackendError(f"{failure}; try another `backend`") from error
                self.notes.append(failure)
                self._open_next_backend()

    def _open_next_backend(self) -> None:
        while True:
            backend_class = self._candidates.pop(0)
            try:
                self.backend = backend_class(self._device_index)
                self.precision = self._select_precision()
                return
            except (SteadybrushError, ImportError, OSError) as error:
                name, cause = backend_class.name, format_error(error)
                if self._candidates:
                    self.notes.append(f"{name} was skipped: {cause}")
                elif isinstance(error, SteadybrushError):
                    raise
                else:
                    raise BackendError(f"{name} does not load ({cause}); reinstall it") from error

    def _select_precision(self) -> Precision:
        requested, supported = self._requested_precision, self.backend.list_precisions(self._spec)
        failure = f"{self.backend.name} cannot run {self._spec.name}"
        if not supported:
            raise BackendError(f"{failure}; use `backend='auto'`")
        if requested not in ("auto", *supported):
            choices = " or ".join(f"`precision={precision!r}`" for precision in supported)
            raise OptionError(f"{failure} in {requested}; use {choices}")
        return supported[0] if requested == "auto" else cast(Precision, requested)


def _list_candidates(name: str, spec: ModelSpec) -> list[type[Backend]]:
    """Return the backends to try, in order. One that is requested by name is the only one."""
    if name not in ("auto", *BACKENDS):
        raise OptionError(f"`backend` is {name!r}; choose from auto, {', '.join(BACKENDS)}")
    if name != "auto":
        return [BACKENDS[name]]
    if spec.engine_path:
        return [TensorRtBackend]
    return [
        backend
        for backend in BACKENDS.values()
        if is_installed(backend)
        and not backend.by_name_only
        and (count_gpus() or not backend.uses_gpu)
    ] or [OnnxRuntime]
