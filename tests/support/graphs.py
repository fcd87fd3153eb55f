"""Small ONNX models."""

import onnx
import onnxruntime

from steadybrush.pipeline.backends.spec import ModelSpec

# One bundled style for each kind of graph.
STYLE_NAMES = ["udnie", "starry-night-sfn", "starry-night-rnn"]


def parse_model(graph):
    return onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["" : 18]> {graph}')


def run_model(model, **inputs):
    session = onnxruntime.InferenceSession(
        model.SerializeToString(), providers=["CPUExecutionProvider"]
    )
    return session.run(None, inputs)


def create_johnson_model():
    """Swaps red and blue. Like the ONNX zoo's, it has an old opset, a fixed size and a stride."""
    return onnx.parser.parse_model("""<ir_version: 4, opset_import: ["" : 9]>
        zoo (float[1, 3, 224, 224] input1) => (float[1, 3, 224, 224] output1)
        <float[3, 3, 1, 1] swap = {0, 0, 1, 0, 1, 0, 1, 0, 0}, float[4] scales = {1, 1, 4, 4}> {
            small = Conv <strides = [4, 4]> (input1, swap)
            output1 = Upsample <mode = "nearest"> (small, scales)
        }""")


def create_accumulator_spec():
    """A model that is unlike a style in its types, its shapes and the position of its state.

    `total` accumulates `gain` times the sum of each channel of `image`.
    """
    model = parse_model("""accumulator
        (float[1, 2] total, float[1, 2, rows, columns] image, int32 gain)
        => (uint8[1, 2, rows, columns] mask, float[1, 2] next_total, int32[n] rounded_total)
        <int64[2] axes = {2, 3}, int64[1] flat = {-1}, float threshold = {2.5}> {
            sums = ReduceSum <keepdims = 0> (image, axes)
            float_gain = Cast <to = 1> (gain)
            scaled = Mul(sums, float_gain)
            next_total = Add(total, scaled)
            flat_total = Reshape(next_total, flat)
            rounded_total = Cast <to = 6> (flat_total)
            is_high = Greater(image, threshold)
            high = Cast <to = 2> (is_high)
            mask = Identity(high)
        }""")
    return ModelSpec(name="accumulator", model=model, states={"total": "next_total"})
