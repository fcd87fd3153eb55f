"""The interface that every runtime implements."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, ClassVar, Protocol

import numpy as np
import onnx
from numpy.typing import NDArray

from steadybrush.graph.portable import Precision
from steadybrush.graph.shapes import Shapes, Signature, read_signature
from steadybrush.pipeline.backends.spec import ModelSpec
from steadybrush.pipeline.media.frame import Pixels, Size

type Tensors = Mapping[str, NDArray[Any]]
"""Arrays, by tensor name."""
type PendingResult[Data = Pixels] = Callable[[], Data]
"""Waits for a result. The caller owns it: no later call overwrites its arrays."""


class Runner[Data = Pixels](ABC):
    """A model compiled for one set of input shapes. It holds the recurrent state.

    A backend's runner maps `Tensors` to `Tensors`: every input and every output except those of
    `ModelSpec.states`. A style's runner maps `Pixels` to `Pixels`.
    """

    depth = 1
    """The maximum number of results that may be pending at once."""

    @abstractmethod
    def submit(self, inputs: Data, /, *, reset_state: bool) -> PendingResult[Data]:
        """Start one inference; `reset_state` first zeros the state. Collect results in order."""


class StoredModel(Protocol):
    """An ONNX model or an engine file, such as a `ModelSpec` or a `Style` holds."""

    @property
    def model(self) -> onnx.ModelProto: ...

    @property
    def engine_path(self) -> Path | None: ...


class Backend(ABC):
    """The constructor imports the runtime, and raises `SteadybrushError` if it cannot run."""

    name: ClassVar[str]
    modules: ClassVar[tuple[str, ...]]
    """The backend is installed if any of these modules is."""
    uses_gpu: ClassVar[bool] = False
    by_name_only: ClassVar[bool] = False
    """Whether it starts too slowly for `backend='auto'` to select it or `diagnose` to test it."""

    def __init__(self, device_index: int = 0) -> None:
        self.device_index = device_index

    @abstractmethod
    def list_precisions(self, spec: ModelSpec) -> tuple[Precision, ...]:
        """Return the precisions in which it can run `spec`, if any, the default first."""

    @abstractmethod
    def load(self, spec: ModelSpec, input_shapes: Shapes, precision: Precision) -> Runner[Tensors]:
        """Compile `spec`. `input_shapes` covers every input, including the states."""

    def load_for_single_use(
        self, spec: ModelSpec, input_shapes: Shapes, precision: Precision
    ) -> Runner[Tensors]:
        """Like `load`, but favor a short load time over a short inference time."""
        return self.load(spec, input_shapes, precision)

    def read_signature(self, stored: StoredModel) -> Signature:
        return read_signature(stored.model)

    def get_fixed_size(self, stored: StoredModel) -> Size | None:
        """Return the width and height of the first input, an NHWC image, if they are static."""
        match next(iter(self.read_signature(stored).inputs.values())).shape:
            case (_, int(height), int(width), _):
                return width, height
            case _:
                return None


class HostRunner(Runner[Tensors]):
    """Keeps the state in host memory, for a runtime that takes and returns arrays."""

    def __init__(
        self,
        run: Callable[[Tensors], dict[str, NDArray[Any]]],
        zero_states: Tensors,
        states: Mapping[str, str],
    ) -> None:
        self._run, self._state_outputs = run, states
        self._states = self._zero_states = dict(zero_states)

    def submit(self, inputs: Tensors, /, *, reset_state: bool) -> PendingResult[Tensors]:
        states = self._zero_states if reset_state else self._states
        contiguous = {name: np.asarray(array, order="C") for name, array in inputs.items()}
        outputs = self._run(contiguous | states)
        self._states = {name: outputs.pop(output) for name, output in self._state_outputs.items()}
        return lambda: outputs
