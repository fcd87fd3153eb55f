"""The CUDA runner's buffers and stream ordering, against a fake runtime in host memory."""

import ctypes
import gc
import random
from collections import deque
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest
from support.graphs import create_accumulator_spec, parse_model, run_model

from steadybrush import SteadybrushError
from steadybrush.graph.shapes import read_signature
from steadybrush.pipeline.backends import cuda
from steadybrush.pipeline.backends.cuda_runner import CudaRunner

SHAPES = {"gain": (), "image": (1, 2, 3, 5), "total": (1, 2)}


class FakeRuntime:
    """Defers all work until a synchronization, then runs it in any order that CUDA allows."""

    cudaError_t = SimpleNamespace(cudaSuccess=0)
    cudaMemcpyKind = SimpleNamespace(cudaMemcpyDefault=4)
    cudaStreamNonBlocking, cudaEventDisableTiming = 1, 2

    def __init__(self, seed):
        self.resources, self._streams, self._random = {}, [], random.Random(seed)

    def enqueue(self, stream, operation, dependency=None):
        task = SimpleNamespace(run=operation, dependency=dependency, is_done=False)
        self.resources[stream].append(task)
        return task

    def cudaStreamSynchronize(self, stream):
        while self.resources[stream]:
            ready_queues = [
                queue
                for queue in self._streams
                if queue and (queue[0].dependency is None or queue[0].dependency.is_done)
            ]
            task = self._random.choice(ready_queues).popleft()
            task.run()
            task.is_done = True
        return (0,)

    def cudaMemcpyAsync(self, target, source, byte_count, _kind, stream):
        self.enqueue(stream, partial(ctypes.memmove, target, source, byte_count))
        return (0,)

    def cudaMemsetAsync(self, target, value, byte_count, stream):
        self.enqueue(stream, partial(ctypes.memset, target, value, byte_count))
        return (0,)

    def cudaEventRecord(self, event, stream):
        self.resources[event].task = self.enqueue(stream, lambda: None)
        return (0,)

    def cudaStreamWaitEvent(self, stream, event, _flags):
        self.enqueue(stream, lambda: None, self.resources[event].task)
        return (0,)

    def cudaMalloc(self, byte_count):
        memory = np.full(byte_count, 0x41, np.uint8)
        return self._register(memory, memory.ctypes.data)

    def cudaStreamCreateWithFlags(self, _flags):
        self._streams.append(queue := deque())
        return self._register(queue, id(queue))

    def cudaEventCreateWithFlags(self, _flags):
        return self._register(event := SimpleNamespace(), id(event))

    def cudaFree(self, handle):
        del self.resources[handle]

    def cudaSetDevice(self, _device_index):
        return (0,)

    def cudaGetDeviceProperties(self, _device_index):
        return 0, SimpleNamespace(name=b"Fake GPU")

    def _register(self, resource, handle):
        self.resources[handle] = resource
        return 0, handle

    cudaMallocHost = cudaMalloc
    cudaFreeHost = cudaStreamDestroy = cudaEventDestroy = cudaFree


@pytest.fixture
def runtime(request, monkeypatch):
    runtime = FakeRuntime(seed=getattr(request, "param", 0))
    monkeypatch.setattr(cuda, "import_runtime", lambda: runtime)
    monkeypatch.setattr(cuda, "count_gpus", lambda: 1)
    return runtime


def create_runner(runtime):
    spec = create_accumulator_spec()
    model = spec.build_portable_model(SHAPES, "fp32")

    def get_array(buffer):
        return runtime.resources[buffer.address].view(buffer.dtype).reshape(buffer.shape)

    def create_launch(inputs, outputs, stream):
        def run_inference():
            results = run_model(model, **{name: get_array(inputs[name]) for name in inputs})
            for buffer, result in zip(outputs.values(), results, strict=True):
                get_array(buffer)[...] = result

        return partial(runtime.enqueue, stream, run_inference)

    return CudaRunner(0, read_signature(model), spec.states, create_launch)


@pytest.mark.parametrize("runtime", range(5), indirect=True)
def test_overlapped_inferences_keep_their_order_and_state(runtime):
    runner, pending, results = create_runner(runtime), deque(), []
    images = np.random.default_rng(0).integers(0, 6, (10, *SHAPES["image"])).astype(np.float32)
    for index, image in enumerate(images):
        inputs = {"image": image, "gain": np.array(index + 1, np.int32)}
        pending.append(runner.submit(inputs, reset_state=index == 6))
        if len(pending) == runner.depth:
            results.append(pending.popleft()())
    results += [get_outputs() for get_outputs in pending]

    increments = images.sum((1, 3, 4)) * np.arange(1, 11)[:, None]
    expected_totals = np.concat([increments[:6].cumsum(0), increments[6:].cumsum(0)])
    assert [list(outputs) for outputs in results] == [["mask", "rounded_total"]] * 10
    assert np.array_equal([outputs["rounded_total"] for outputs in results], expected_totals)
    assert np.array_equal([outputs["mask"] for outputs in results], images > 2.5)


def test_runner_frees_its_resources(runtime):
    runner = create_runner(runtime)
    assert runtime.resources
    del runner
    gc.collect()
    assert not runtime.resources


def test_dynamic_output_is_refused(runtime):
    model = parse_model("g (float[4] x) => (int64[1, count] indices) { indices = NonZero(x) }")
    with pytest.raises(SteadybrushError, match="indices has the dynamic shape"):
        CudaRunner(0, read_signature(model), {}, None)


def test_device_index_is_checked(runtime):
    assert cuda.select_device(0) == "Fake GPU"
    with pytest.raises(SteadybrushError, match=r"device_index=2 is out of range \(device_count=1"):
        cuda.select_device(2)
