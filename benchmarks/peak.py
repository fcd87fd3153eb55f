"""How close a style runs to this processor's peak, taken as one large int8 convolution.

python benchmarks/peak.py [STYLE]
"""

import argparse
import math
import timeit
from functools import partial
from pathlib import Path

import numpy as np
import onnx

from steadybrush import Style, load_style
from steadybrush.common.optional_imports import guard_imports
from steadybrush.pipeline.backends.loader import StyleLoader
from steadybrush.pipeline.media.frame import Size

with guard_imports(None, purpose="the benchmarks"):
    import openvino

FRAME_SIZE = (1280, 720)
CHANNEL_COUNT = 256


def create_large_convolution() -> Style:
    model = onnx.parser.parse_model("""<ir_version: 10, opset_import: ["" : 18]>
        large (uint8[1, height, width, 3] frame) => (uint8[1, height, width, 3] result) {
            floats = Cast <to = 1> (frame)
            planes = Transpose <perm = [0, 3, 1, 2]> (floats)
            wide = Conv(planes, widening)
            rectified = Relu(wide)
            convolved = Conv <pads = [1, 1, 1, 1]> (rectified, kernel)
            narrow = Conv(convolved, narrowing)
            pixels = Transpose <perm = [0, 2, 3, 1]> (narrow)
            result = Cast <to = 2> (pixels)
        }""")
    rng = np.random.default_rng(0)
    shapes = {
        "widening": (CHANNEL_COUNT, 3, 1, 1),
        "kernel": (CHANNEL_COUNT, CHANNEL_COUNT, 3, 3),
        "narrowing": (3, CHANNEL_COUNT, 1, 1),
    }
    for name, shape in shapes.items():
        values = rng.standard_normal(shape, np.float32)
        model.graph.initializer.append(onnx.numpy_helper.from_array(values, name))
    ranges = {"widening": [0.0, 255.0], "kernel": [0.0, 1000.0], "narrowing": [-1e4, 1e4]}
    return Style("large", Path("large"), "test", "", {}, ranges, model)


def count_multiply_adds(style: Style, size: Size) -> int:
    model = openvino.Core().read_model(style.model.SerializeToString())
    model.reshape({tensor: [1, size[1], size[0], 3] for tensor in model.inputs})
    return sum(
        math.prod(node.get_output_shape(0)) * math.prod(list(node.get_input_shape(1))[1:])
        for node in model.get_ops()
        if node.get_type_name() == "Convolution"
    )


def measure_throughput(style: Style, size: Size) -> float:
    runner = StyleLoader(style, "openvino", "int8").load(size)
    frame = np.random.default_rng(0).integers(0, 256, (*size[::-1], 3), np.uint8)
    seconds = min(
        timeit.repeat(partial(runner.submit, frame, reset_state=False), number=1, repeat=20)
    )
    rate = count_multiply_adds(style, size) / seconds
    print(f"{style.name}: {1000 * seconds:.1f} ms, {rate / 1e9:.0f} billion multiply-adds/s")
    return rate


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("style", nargs="?", default="udnie")
    throughput = measure_throughput(load_style(parser.parse_args().style), FRAME_SIZE)
    peak_throughput = measure_throughput(create_large_convolution(), (128, 96))
    print(f"{throughput / peak_throughput:.0%} of the peak")


if __name__ == "__main__":
    main()
