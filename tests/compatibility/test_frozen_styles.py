"""Format-1 style files load, export and train, and produce the released output frames."""

import json
import re
from pathlib import Path

import av
import numpy as np
import onnx
import pytest
from PIL import Image

from steadybrush import Encoding, Look, Recipe, Stylizer, export_style, load_style, stylize, train

DATA = Path(__file__).parent / "data"
NETWORKS = ("fast-rnn", "fast", "sfn", "rnn")
SMALL_SIZE, ODD_SIZE, LARGE_SIZE = (192, 128), (151, 97), (1200, 900)
CUT_INDEX = 3
# Limits on the mean and the 99th percentile of each frame's absolute error, in 8-bit levels.
TOLERANCES = {"fp32": (0.05, 1), "int8": (1.2, 6)}
H264_TOLERANCES = {"fp32": (0.5, 3), "int8": (0.9, 5)}


def get_style_path(network):
    return DATA / "styles" / f"{network}.onnx"


def make_frames(size, frame_count=5):
    """A pan over one photo with a moving square, then a cut to a pan over another photo."""
    width, height = size
    scale = 1 + height // 256
    frames = []
    for index in range(frame_count):
        photo = np.asarray(Image.open(DATA / ("coffee.png", "astronaut.png")[index >= CUT_INDEX]))
        rows = (np.arange(height) + index) // scale % photo.shape[0]
        columns = (np.arange(width) + 2 * index) // scale % photo.shape[1]
        frame = photo[rows][:, columns]
        frame[20:36, 10 + 9 * index : 26 + 9 * index] = (40, 90, 200)
        frames.append(frame)
    return frames


def make_mask(size):
    """Zero on the left, 255 on the right, and a ramp between them."""
    width, height = size
    ramp = (np.arange(width) * 765 // width - 255).clip(0, 255)
    return np.tile(ramp.astype(np.uint8), (height, 1))


def sample_pixels(image):
    """A grid that includes the borders. Its odd stride reaches every phase of the 4 px cells."""
    stride = 3 if len(image) < 256 else 17
    rows, columns = (np.union1d(np.arange(0, size, stride), size - 1) for size in image.shape[:2])
    return image[rows][:, columns]


def write_y4m(path, frames):
    """Write uncompressed 4:2:0 video, using integer BT.709 limited-range coefficients."""
    height, width = frames[0].shape[:2]
    matrix = np.array([[47, 157, 16], [-26, -86, 112], [112, -102, -10]])
    with path.open("wb") as file:
        file.write(f"YUV4MPEG2 W{width} H{height} F25:1 Ip A1:1 C420mpeg2\n".encode())
        for frame in frames:
            yuv = ((frame @ matrix.T + 128) // 256 + (16, 128, 128)).astype(np.uint8)
            planes = (yuv[..., 0], yuv[::2, ::2, 1], yuv[::2, ::2, 2])
            file.write(b"FRAME\n" + b"".join(plane.tobytes() for plane in planes))


def read_yuv_frames(path):
    """Decode without color conversion, to (H, W, 3) YUV with repeated chroma."""
    with av.open(path) as container:
        for frame in container.decode(video=0):
            assert frame.format.name == "yuv420p"
            luma, chroma = np.split(frame.to_ndarray(), [frame.height])
            chroma = chroma.reshape(2, frame.height // 2, -1).repeat(2, 1).repeat(2, 2)
            yield np.dstack([luma, *chroma])


def stylize_rgb(
    style, precision, *, size=SMALL_SIZE, frame_count=5, masked=False, still=False, **look
):
    stylizer = Stylizer(style, look=Look(**look), backend="openvino", precision=precision)
    mask = make_mask(size) if masked else None
    outputs = [stylizer.paint(frame, mask, still=still) for frame in make_frames(size, frame_count)]
    assert {output.shape for output in outputs} == {(*size[::-1], 3)}
    return np.stack([sample_pixels(output) for output in outputs])


def stylize_h264(style, precision, directory, *, size, frame_count=5, masked=False, **look):
    input_path, output_path = directory / "input.y4m", directory / "output.mp4"
    write_y4m(input_path, make_frames(size, frame_count))
    Image.fromarray(make_mask(size)).save(directory / "mask.png")
    stylize(
        input_path,
        output_path,
        style=Stylizer(style, look=Look(**look), backend="openvino", precision=precision),
        encoding=Encoding(codec="h264", crf=1),
        mask=directory / "mask.png" if masked else None,
    )
    return np.stack([sample_pixels(frame) for frame in read_yuv_frames(output_path)])


def load_golden(name):
    with np.load(DATA / "golden_frames.npz") as archive:
        return archive[name]


def compute_errors(actual, expected):
    """Absolute errors in 8-bit levels, one row for each frame."""
    assert actual.shape == expected.shape
    return np.abs(actual.astype(int) - expected).reshape(len(actual), -1)


def assert_matches_golden(actual, name, tolerances):
    errors = compute_errors(actual, load_golden(name))
    max_mean, max_percentile = tolerances
    assert errors.mean(1).max() <= max_mean, f"mean error by frame: {errors.mean(1)}"
    assert np.percentile(errors, 99, axis=1).max() <= max_percentile


def assert_is_quantized(actual, prefix):
    """`int8_ranges` keys that match no tensor leave the model in fp32, with no error."""
    int8_error = compute_errors(actual, load_golden(f"{prefix}-int8")).mean()
    fp32_error = compute_errors(actual, load_golden(f"{prefix}-fp32")).mean()
    assert fp32_error > 0.3
    assert int8_error < fp32_error


def read_weights(path):
    """The learned tensors, by the names that a checkpoint stores."""
    return {
        match[1]: onnx.numpy_helper.to_array(tensor).astype(np.float32)
        for tensor in onnx.load(path).graph.initializer
        if (match := re.fullmatch(r"network\.(.+\.(weight|bias))(\.half)?", tensor.name))
    }


@pytest.mark.parametrize("network", NETWORKS)
def test_style_loads_with_its_metadata(network):
    expected = json.loads((DATA / "styles" / "metadata.json").read_text())[network]
    style = load_style(get_style_path(network))
    assert (style.name, style.path, style.network) == (network, get_style_path(network), network)
    assert style.credit == expected["credit"]
    assert {key: style.recipe[key] for key in expected["recipe"]} == expected["recipe"]


@pytest.mark.parametrize("network", NETWORKS)
def test_fp32_sequence_matches_golden(network):
    actual = stylize_rgb(get_style_path(network), "fp32")
    assert_matches_golden(actual, f"{network}-fp32", TOLERANCES["fp32"])


@pytest.mark.parametrize("network", NETWORKS)
def test_int8_sequence_matches_golden_and_is_quantized(network):
    actual = stylize_rgb(get_style_path(network), "int8")
    assert_matches_golden(actual, f"{network}-int8", TOLERANCES["int8"])
    assert_is_quantized(actual, network)


RGB_CASES = {
    "odd-size": ("fast-rnn", "fp32", {"size": ODD_SIZE}),
    "odd-size-int8": ("fast-rnn", "int8", {"size": ODD_SIZE, "frame_count": 2}),
    "odd-size-rnn": ("rnn", "fp32", {"size": ODD_SIZE, "frame_count": 2}),
    "still": ("fast-rnn", "fp32", {"still": True, "frame_count": 2}),
    "strength": ("fast-rnn", "fp32", {"strength": 0.6, "frame_count": 2}),
    "keep-colors": ("fast-rnn", "fp32", {"keep_colors": True, "frame_count": 2}),
    "small-brush": ("fast-rnn", "fp32", {"brush_size": 0.5, "frame_count": 2}),
    "large-brush": ("fast-rnn", "fp32", {"brush_size": 2.0, "frame_count": 2}),
    "mask": ("fast-rnn", "fp32", {"masked": True, "frame_count": 2}),
    "above-720p": ("fast-rnn", "fp32", {"size": LARGE_SIZE, "frame_count": 2}),
}


@pytest.mark.parametrize("case", RGB_CASES)
def test_rgb_frames_match_golden(case):
    network, precision, options = RGB_CASES[case]
    actual = stylize_rgb(get_style_path(network), precision, **options)
    assert_matches_golden(actual, f"rgb-{case}", TOLERANCES[precision])


H264_CASES = {
    "fp32": ("fp32", {"size": SMALL_SIZE}),
    "int8": ("int8", {"size": SMALL_SIZE}),
    "controls": (
        "fp32",
        {"size": SMALL_SIZE, "masked": True, "strength": 0.8, "keep_colors": True},
    ),
    "above-720p": ("fp32", {"size": LARGE_SIZE, "frame_count": 2}),
}


@pytest.mark.parametrize("case", H264_CASES)
def test_nv12_frames_match_golden(case, tmp_path):
    precision, options = H264_CASES[case]
    actual = stylize_h264(get_style_path("fast-rnn"), precision, tmp_path, **options)
    assert_matches_golden(actual, f"h264-{case}", H264_TOLERANCES[precision])
    if precision == "int8":
        assert_is_quantized(actual, "h264")


@pytest.mark.parametrize("network", NETWORKS)
def test_exported_model_matches_golden_in_onnxruntime(network, tmp_path):
    """Runs the export as docs/export.md does, on the frames before the cut."""
    import onnxruntime

    export_style(get_style_path(network), tmp_path / "export.onnx", size=SMALL_SIZE)
    session = onnxruntime.InferenceSession(tmp_path / "export.onnx")
    names = [tensor.name for tensor in session.get_inputs()]
    assert names[0] == "frame"
    frames, outputs = make_frames(SMALL_SIZE, CUT_INDEX), []
    states = [np.zeros_like(frames[0][None]) for _ in names[1:]]
    for frame in frames:
        output, *states = session.run(None, dict(zip(names, [frame[None], *states], strict=True)))
        outputs.append(sample_pixels(output[0]))
    errors = compute_errors(np.stack(outputs), load_golden(f"{network}-fp32")[:CUT_INDEX])
    assert errors.mean(1).max() <= TOLERANCES["fp32"][0]


@pytest.mark.parametrize("network", NETWORKS)
def test_start_from_preserves_weights(network, vgg, tmp_path):
    """Reads the checkpoint after one step at learning rate 0. Writing a style takes up to 20 s."""
    import torch

    def interrupt_training(step):
        raise KeyboardInterrupt

    recipe = Recipe(
        network=network, steps=10, window=48, painting_side=192, muon_rate=0.0, adam_rate=0.0
    )
    with pytest.raises(KeyboardInterrupt):
        train(
            DATA / "coffee.png",
            tmp_path / "trained.onnx",
            recipe=recipe,
            footage=[DATA / "astronaut.png"],
            start_from=get_style_path(network),
            vgg=vgg,
            on_step=interrupt_training,
        )
    checkpoint = torch.load(tmp_path / "trained.checkpoint", map_location="cpu", weights_only=True)
    expected_weights = read_weights(get_style_path(network))
    assert len(expected_weights) > 20
    for name, expected in expected_weights.items():
        error = np.linalg.norm(checkpoint["network"][name].numpy() - expected)
        # Each step projects `sketch_head` onto a constraint that int8 rounding has perturbed.
        max_relative_error = 0.1 if name.startswith("sketch_head.") else 1e-5
        assert error <= max_relative_error * np.linalg.norm(expected), name
