"""The runner that all CUDA backends share: device buffers, streams and transfers."""

import ctypes
import math
import weakref
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from itertools import cycle
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from steadybrush.common.errors import BackendError
from steadybrush.graph.shapes import Shape, Signature, TensorType
from steadybrush.pipeline.backends import cuda
from steadybrush.pipeline.backends.base import PendingResult, Runner, Tensors
from steadybrush.pipeline.backends.cuda import Launch, call_runtime, select_device

_WARM_UP_COUNT = 3


@dataclass(frozen=True)
class Buffer:
    """A C-contiguous tensor in device memory or in pinned host memory."""

    address: int
    dtype: np.dtype[Any]
    shape: Shape
    byte_count: int


type Buffers = Mapping[str, Buffer]
type CreateLaunch = Callable[[Buffers, Buffers, int], Launch]
"""Binds a model to its input buffers, its output buffers and a stream."""


@dataclass(frozen=True)
class _Transfer:
    """The buffers through which one tensor is copied to or from the model."""

    array: NDArray[Any]
    """A view of `pinned`."""
    pinned: Buffer
    staging: Buffer
    bound: Buffer
    """The buffer that the model reads or writes."""


@dataclass(frozen=True)
class _TransferSlot:
    """Uploads the inputs and downloads the outputs of one inference, on its own stream."""

    stream: int
    inputs: dict[str, _Transfer]
    outputs: dict[str, _Transfer]
    upload_event: object
    inference_event: object


class CudaRunner(Runner[Tensors]):
    """Overlaps one slot's inference with the other slots' transfers. States stay on the GPU."""

    depth = 3

    def __init__(
        self,
        device_index: int,
        signature: Signature,
        states: Mapping[str, str],
        create_launch: CreateLaunch,
    ) -> None:
        for name, tensor in (signature.inputs | signature.outputs).items():
            if not tensor.is_static:
                raise BackendError(f"{name} has the dynamic shape {tensor.shape}")
        self._device_index = device_index
        select_device(device_index)
        inputs, outputs = (
            {name: self._allocate(tensor) for name, tensor in tensors.items()}
            for tensors in (signature.inputs, signature.outputs)
        )
        self._states = [(inputs[name], outputs[output]) for name, output in states.items()]
        self._compute_stream = self._create_stream()
        uploads = {name: inputs[name] for name in inputs if name not in states}
        downloads = {name: outputs[name] for name in outputs if name not in states.values()}
        self._slots = cycle([self._create_slot(uploads, downloads) for _ in range(self.depth)])
        self._launch = create_launch(inputs, outputs, int(self._compute_stream))
        # Runtimes capture their graphs during the first runs, and any failure should occur here.
        zeros = {name: np.zeros(buffer.shape, buffer.dtype) for name, buffer in uploads.items()}
        for _ in range(_WARM_UP_COUNT):
            self.submit(zeros, reset_state=True)()

    def submit(self, inputs: Tensors, /, *, reset_state: bool) -> PendingResult[Tensors]:
        call_runtime("cudaSetDevice", self._device_index)
        slot, compute_stream = next(self._slots), self._compute_stream
        for name, transfer in slot.inputs.items():
            transfer.array[...] = inputs[name]
            _copy_async(transfer.staging, transfer.pinned, slot.stream)
        _wait_for_stream(compute_stream, slot.stream, slot.upload_event)
        for transfer in slot.inputs.values():
            _copy_async(transfer.bound, transfer.staging, compute_stream)
        # A CUDA graph has fixed addresses, so the state is copied instead of swapped.
        for state, next_state in self._states:
            if reset_state:
                call_runtime("cudaMemsetAsync", state.address, 0, state.byte_count, compute_stream)
            else:
                _copy_async(state, next_state, compute_stream)
        self._launch()
        for transfer in slot.outputs.values():
            _copy_async(transfer.staging, transfer.bound, compute_stream)
        _wait_for_stream(slot.stream, compute_stream, slot.inference_event)
        for transfer in slot.outputs.values():
            _copy_async(transfer.pinned, transfer.staging, slot.stream)
        return partial(self._collect_outputs, slot)

    def _collect_outputs(self, slot: _TransferSlot) -> Tensors:
        call_runtime("cudaStreamSynchronize", slot.stream)
        return {name: transfer.array.copy() for name, transfer in slot.outputs.items()}

    def _create_slot(self, inputs: Buffers, outputs: Buffers) -> _TransferSlot:
        flags = cuda.import_runtime().cudaEventDisableTiming
        return _TransferSlot(
            stream=self._create_stream(),
            inputs={name: self._create_transfer(buffer) for name, buffer in inputs.items()},
            outputs={name: self._create_transfer(buffer) for name, buffer in outputs.items()},
            upload_event=self._acquire("cudaEventCreateWithFlags", "cudaEventDestroy", flags),
            inference_event=self._acquire("cudaEventCreateWithFlags", "cudaEventDestroy", flags),
        )

    def _create_transfer(self, bound: Buffer) -> _Transfer:
        tensor = TensorType(bound.dtype, bound.shape)
        pinned = self._allocate(tensor, pinned=True)
        memory = (ctypes.c_uint8 * pinned.byte_count).from_address(pinned.address)
        array: NDArray[Any] = np.frombuffer(memory, bound.dtype).reshape(bound.shape)
        return _Transfer(array, pinned, self._allocate(tensor), bound)

    def _allocate(self, tensor: TensorType, *, pinned: bool = False) -> Buffer:
        shape = cast(Shape, tensor.shape)
        byte_count = math.prod(shape) * tensor.dtype.itemsize
        functions = ("cudaMallocHost", "cudaFreeHost") if pinned else ("cudaMalloc", "cudaFree")
        return Buffer(self._acquire(*functions, byte_count), tensor.dtype, shape, byte_count)

    def _create_stream(self) -> Any:
        flags = cuda.import_runtime().cudaStreamNonBlocking
        return self._acquire("cudaStreamCreateWithFlags", "cudaStreamDestroy", flags)

    def _acquire(self, create_function: str, destroy_function: str, argument: int) -> Any:
        """Create a resource that is destroyed with this runner."""
        handle = call_runtime(create_function, argument)
        destroy = getattr(cuda.import_runtime(), destroy_function)
        # Not at exit: the driver may be unloaded by then, and it frees everything itself.
        weakref.finalize(self, destroy, handle).atexit = False
        return handle

    def __del__(self) -> None:
        # The model's runtime must release the stream before the finalizers destroy it.
        vars(self).pop("_launch", None)


def _copy_async(target: Buffer, source: Buffer, stream: int) -> None:
    kind = cuda.import_runtime().cudaMemcpyKind.cudaMemcpyDefault
    call_runtime("cudaMemcpyAsync", target.address, source.address, target.byte_count, kind, stream)


def _wait_for_stream(waiting_stream: int, other_stream: int, event: object) -> None:
    """Block `waiting_stream` until the work now enqueued on `other_stream` is complete."""
    call_runtime("cudaEventRecord", event, other_stream)
    call_runtime("cudaStreamWaitEvent", waiting_stream, event, 0)
