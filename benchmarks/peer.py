"""The peer: a pretrained Johnson network from pytorch/examples, as ONNX."""

import statistics
import timeit
from collections.abc import Callable
from functools import lru_cache, partial
from pathlib import Path

import numpy as np

from steadybrush.common.optional_imports import guard_imports
from steadybrush.pipeline.media.frame import Pixels

with guard_imports("onnxruntime", purpose="the benchmarks"):
    import onnxruntime
    import openvino

Network = Callable[[np.ndarray], np.ndarray]


def load_on_openvino(path: Path, shape: tuple[int, ...]) -> Network:
    core = openvino.Core()
    model = core.read_model(path)
    model.reshape(list(shape))
    compiled = core.compile_model(model, "CPU", {"PERFORMANCE_HINT": "LATENCY"})
    return lambda batch: compiled(batch)[0]


def load_on_onnxruntime(path: Path, shape: tuple[int, ...]) -> Network:
    session = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])
    return lambda batch: session.run(None, {session.get_inputs()[0].name: batch})[0]


def convert_to_batch(frame: Pixels) -> np.ndarray:
    return np.ascontiguousarray(frame.transpose(2, 0, 1)[None], np.float32)


def create_frame_function(path: Path) -> Callable[[Pixels], Pixels]:
    """Return a function that stylizes a frame at its own size."""
    load_network = lru_cache(1)(partial(load_on_openvino, path))

    def stylize_frame(frame: Pixels) -> Pixels:
        batch, (height, width) = convert_to_batch(frame), frame.shape[:2]
        output = load_network(batch.shape)(batch)[0, :, :height, :width]
        return output.round().clip(0, 255).astype(np.uint8).transpose(1, 2, 0).copy()

    return stylize_frame


def create_timer(path: Path, size: tuple[int, int]) -> Callable[[], float]:
    """Return a function that gives the median seconds of three frames on the faster runtime."""
    batch = convert_to_batch(np.random.default_rng(0).integers(0, 256, (*size[::-1], 3), np.uint8))

    def measure_seconds(network: Network) -> float:
        return statistics.median(timeit.repeat(partial(network, batch), number=1, repeat=3))

    networks = (load(path, batch.shape) for load in (load_on_openvino, load_on_onnxruntime))
    return partial(measure_seconds, min(networks, key=measure_seconds))
