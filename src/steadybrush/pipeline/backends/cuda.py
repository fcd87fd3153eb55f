"""Calls into the CUDA driver and runtime: devices and CUDA graphs."""

import ctypes
import sys
import weakref
from collections.abc import Callable
from functools import cache
from typing import Any

from steadybrush.common.errors import BackendError
from steadybrush.common.optional_imports import guard_imports

type Launch = Callable[[], object]
"""Enqueues one inference on the stream for which it was created."""


@cache
def count_gpus() -> int:
    """Query the driver, which is immediate, whereas importing a runtime takes seconds."""
    try:
        driver = ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return 0
    count = ctypes.c_int()
    return 0 if driver.cuInit(0) or driver.cuDeviceGetCount(ctypes.byref(count)) else count.value


@cache
def import_runtime() -> Any:
    with guard_imports("gpu", purpose="inference on a GPU"):
        from cuda.bindings import runtime
    return runtime


def call_runtime(function_name: str, *arguments: object) -> Any:
    """Call a CUDA runtime function, check its status, and return its result if it has one."""
    runtime = import_runtime()
    status, *results = getattr(runtime, function_name)(*arguments)
    if status != runtime.cudaError_t.cudaSuccess:
        raise BackendError(
            f"{function_name} failed with {status.name}; check the GPU with nvidia-smi"
        )
    return results[0] if results else None


def select_device(device_index: int) -> str:
    """Make a GPU the current device of this thread, and return its name."""
    if not 0 <= device_index < (device_count := count_gpus()):
        cause = (
            f"device_index={device_index} is out of range (device_count={device_count})"
            if device_count
            else "found no NVIDIA GPU"
        )
        raise BackendError(f"{cause}; check the driver with nvidia-smi, or use `backend='auto'`")
    call_runtime("cudaSetDevice", device_index)
    return str(call_runtime("cudaGetDeviceProperties", device_index).name.decode())


def capture_graph(launch: Launch, stream: int) -> Launch:
    """Capture `launch` as a CUDA graph, so that one call enqueues all of its kernels."""
    # The first launch allocates memory, which cannot be captured.
    launch()
    mode = import_runtime().cudaStreamCaptureMode.cudaStreamCaptureModeThreadLocal
    call_runtime("cudaStreamBeginCapture", stream, mode)
    try:
        launch()
    finally:
        graph = call_runtime("cudaStreamEndCapture", stream)
    executable = call_runtime("cudaGraphInstantiate", graph, 0)
    call_runtime("cudaGraphDestroy", graph)

    # The graph points into memory that `launch` owns.
    def launch_graph(_owner: Launch = launch) -> None:
        call_runtime("cudaGraphLaunch", executable, stream)

    weakref.finalize(launch_graph, import_runtime().cudaGraphExecDestroy, executable)
    return launch_graph
