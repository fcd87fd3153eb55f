"""Time each GPU backend from host frame to host frame, beside the peer in fp16 with CUDA graphs.

python benchmarks/gpu.py PEER.onnx
"""

import argparse
import tempfile
import time
from collections import deque
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import onnx
import torch
import torch.nn.functional as F
from onnx import numpy_helper

from steadybrush import SteadybrushError, Stylizer, load_style, stylize
from steadybrush.common.samples import DEMO_CLIP
from steadybrush.models.loading import load_inference_module
from steadybrush.pipeline.backends import BACKENDS
from steadybrush.pipeline.backends.base import Runner
from steadybrush.pipeline.backends.cuda import select_device
from steadybrush.pipeline.backends.loader import StyleLoader
from steadybrush.pipeline.media.frame import Pixels, Size
from steadybrush.styles.bundled import DEFAULT_STYLE

SIZES = {"1080p": (1920, 1080), "4K": (3840, 2160)}
FRAME_COUNT = 100


def time_calls(
    function: Callable[[], object], finish: Callable[[], object] = lambda: None
) -> float:
    """Return the mean milliseconds per call, after a warm-up. `finish` waits for pending work."""
    for count in (3, FRAME_COUNT):
        start_time = time.perf_counter()
        for _ in range(count):
            function()
        finish()
    return 1000 * (time.perf_counter() - start_time) / FRAME_COUNT


def time_overlapped(runner: Runner, frame: Pixels) -> float:
    pending = deque()

    def submit_frame() -> None:
        pending.append(runner.submit(frame, reset_state=False))
        if len(pending) == runner.depth:
            pending.popleft()()

    return time_calls(submit_frame, lambda: [pending.popleft()() for _ in range(len(pending))])


def load_peer_in_torch(
    path: Path, device: str, dtype: torch.dtype
) -> Callable[[torch.Tensor], torch.Tensor]:
    """Build Johnson's network from the model's convolutions and normalizations, in order."""
    graph = onnx.load(path).graph
    initializers = {
        tensor.name: torch.tensor(numpy_helper.to_array(tensor)) for tensor in graph.initializer
    }

    def get_weights(operator: str) -> list[list[torch.Tensor]]:
        nodes = [node for node in graph.node if node.op_type == operator]
        return [[initializers[name].to(device, dtype) for name in node.input[1:]] for node in nodes]

    convolutions, norms = get_weights("Conv"), get_weights("InstanceNormalization")

    def apply_layer(features: torch.Tensor, index: int) -> torch.Tensor:
        padded = F.pad(features, (convolutions[index][0].shape[-1] // 2,) * 4, mode="reflect")
        features = F.conv2d(padded, *convolutions[index], stride=2 if index in (1, 2) else 1)
        return (
            F.instance_norm(features, None, None, *norms[index]) if index < len(norms) else features
        )

    def run_network(features: torch.Tensor) -> torch.Tensor:
        for index in range(3):
            features = apply_layer(features, index).relu()
        for index in range(3, 13, 2):
            features = features + apply_layer(apply_layer(features, index).relu(), index + 1)
        for index in (13, 14):
            features = apply_layer(F.interpolate(features, scale_factor=2), index).relu()
        return apply_layer(features, 15)

    return run_network


def time_peer(path: Path, size: Size) -> float:
    """Time its network alone, with no transfers."""
    network, graph = load_peer_in_torch(path, "cuda", torch.half), torch.cuda.CUDAGraph()
    batch = 255 * torch.rand(1, 3, *size[::-1], device="cuda", dtype=torch.half)
    network(batch)
    with torch.cuda.graph(graph):
        network(batch)
    return time_calls(graph.replay, torch.cuda.synchronize)


def count_min_traffic_bytes(size: Size) -> int:
    """Count one read of each convolution's input and one write of its output, in fp16."""
    module, element_counts = load_inference_module(load_style(DEFAULT_STYLE), half=False), []
    for layer in module.modules():
        if isinstance(layer, torch.nn.Conv2d):
            layer.register_forward_hook(
                lambda _, inputs, output: element_counts.append(inputs[0].numel() + output.numel())
            )
    module(torch.zeros(1, 3, 256, 256))
    return 2 * sum(element_counts) * size[0] * size[1] // 256**2


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", type=Path)
    arguments, style = parser.parse_args(), load_style(DEFAULT_STYLE)
    print(select_device(0))
    block = torch.empty(2**30, dtype=torch.uint8, device="cuda")
    bytes_per_millisecond = 2 * block.nbytes / time_calls(block.clone, torch.cuda.synchronize)
    peers = {label: time_peer(arguments.peer, size) for label, size in SIZES.items()}
    print(
        "| Backend | Size | Sequential, ms | Overlapped, ms "
        "| Bandwidth floor, ms | Peer, ms | Ratio | Stylizer, ms |\n" + "| --- " * 8 + "|"
    )
    for name in (name for name, backend in BACKENDS.items() if backend.uses_gpu):
        try:
            loader, stylizer = StyleLoader(style, name, "auto"), Stylizer(style, backend=name)
        except SteadybrushError as error:
            print(f"{name} is skipped: {error}")
            continue
        for label, size in SIZES.items():
            frame = np.random.default_rng(0).integers(0, 256, (*size[::-1], 3), np.uint8)
            runner = loader.load(size)
            overlapped = time_overlapped(runner, frame)
            cells = [
                time_calls(
                    lambda runner=runner, frame=frame: runner.submit(frame, reset_state=False)()
                ),
                overlapped,
                count_min_traffic_bytes(size) / bytes_per_millisecond,
                peers[label],
                peers[label] / overlapped,
                time_calls(partial(stylizer.paint, frame)),
            ]
            print(
                f"| {name} | {label} | {' | '.join(f'{cell:.2f}' for cell in cells)} |", flush=True
            )
        with tempfile.TemporaryDirectory() as directory:
            result = stylize(DEMO_CLIP, Path(directory) / "out.mp4", style=stylizer)
        print(f"{name}, 720p file to file: {result.frames / result.seconds:.0f} fps")


if __name__ == "__main__":
    main()
