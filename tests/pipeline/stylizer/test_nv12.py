"""Stylizing in NV12 matches stylizing the same frames in RGB."""

import gc
from contextlib import contextmanager
from fractions import Fraction

import av
import numpy as np
import pytest
from PIL import Image
from support import media
from support.backends import every_backend

from steadybrush import Encoding, Look, Stylizer, export_style, list_styles, load_style, stylize
from steadybrush.pipeline.media.color import convert_frame
from steadybrush.pipeline.media.frame import Frame, PixelFormat
from steadybrush.pipeline.sources.display import DisplayConverter
from steadybrush.pipeline.sources.stream_properties import StreamProperties


def compute_reference_nv12(rgb):
    """Convert to limited-range BT.709, with the standard's coefficients."""
    luma = rgb @ [0.2126, 0.7152, 0.0722]
    chroma = (rgb[..., [2, 0]] - luma[..., None]) / [1.8556, 1.5748]
    chroma = chroma.reshape(len(rgb) // 2, 2, -1, 2, 2).mean((1, 3)).reshape(len(rgb) // 2, -1)
    return np.vstack([16 + luma * 219 / 255, 128 + chroma * 224 / 255]).round().astype(np.uint8)


def stylize_nv12(stylizer, pixels, mask=None):
    return stylizer.submit_frame(Frame(pixels, PixelFormat.NV12), mask)().pixels


def convert_to_nv12(rgb):
    return convert_frame(Frame(rgb), PixelFormat.NV12).pixels


def convert_to_rgb(nv12):
    return convert_frame(Frame(nv12, PixelFormat.NV12), PixelFormat.RGB).pixels


def stylize_in_both_formats(frames, *arguments, mask=None, **options):
    """Return the last output in NV12: stylized in NV12, and stylized in RGB and converted."""
    nv12_stylizer, rgb_stylizer = (Stylizer(*arguments, **options) for _ in range(2))
    for frame in frames:
        actual = stylize_nv12(nv12_stylizer, compute_reference_nv12(frame), mask)
        expected = rgb_stylizer.paint(frame, mask)
    return actual, compute_reference_nv12(expected)


@every_backend
@pytest.mark.parametrize("size", [(6, 10), (162, 122), (160, 128)], ids=str)
def test_the_nv12_and_rgb_heads_match(backend, size):
    # A tiny frame has too few values for a stable mean, so it gets more scenes.
    scenes = [
        media.create_pan(3, *size, step=2, seed=seed) for seed in range(8 if size[0] < 16 else 1)
    ]
    pairs = [
        stylize_in_both_formats(frames, backend=backend, precision="fp32") for frames in scenes
    ]
    assert media.compute_difference(*zip(*pairs, strict=True)) < 0.5


@pytest.mark.parametrize(
    "name", [style.name for style in list_styles() if style.network == "fast-rnn"]
)
def test_int8_matches_fp32_with_no_grid_artifact(name):
    frame = compute_reference_nv12(media.create_scene(320, 240))
    fp32_output, int8_output = (
        stylize_nv12(Stylizer(name, precision=precision), frame) for precision in ("fp32", "int8")
    )
    assert 0 < media.compute_difference(fp32_output, int8_output) < 3
    error_by_cell_offset = (
        (int8_output - fp32_output.astype(float))[:240].reshape(60, 4, 80, 4).mean((0, 2))
    )
    assert error_by_cell_offset.std() < 0.3
    assert 16 <= int8_output.min() <= int8_output[:240].max() <= 235


@pytest.mark.parametrize(
    "look", [Look(strength=0.4), Look(keep_colors=True), Look(brush_size=1.7), Look(brush_size=0.7)]
)
def test_look_controls_and_masks_match_rgb(look, identity_nv12_style):
    frames, mask = [media.create_scene(160, 128)], np.full((128, 160), 255, np.uint8)
    mask[:, :60] = 0
    style = "udnie" if look.brush_size == 1 else identity_nv12_style
    actual, expected = stylize_in_both_formats(
        frames, style, mask=mask, look=look, backend="onnxruntime"
    )
    # In RGB, keep_colors takes Pillow's luma, which is BT.601's.
    assert media.compute_difference(actual, expected) < (2 if look.keep_colors else 1)
    assert np.array_equal(actual[:, :60], compute_reference_nv12(frames[0])[:, :60])


@pytest.mark.parametrize("size", [(96, 64), (2, 2)], ids=str)
@pytest.mark.parametrize("max_side", [None, 50])
@pytest.mark.parametrize(
    ("ffmpeg_format", "matrix", "color_range"),
    [
        ("yuvj422p", "ITU601", "JPEG"),
        ("yuyv422", "ITU601", "MPEG"),
        ("nv12", "ITU601", "JPEG"),
        ("yuv420p10le", "ITU601", "MPEG"),
        ("yuv444p", "ITU709", "JPEG"),
        ("bgr24", None, None),
        ("gray", None, None),
    ],
)
def test_every_camera_format_is_converted_to_bt709(
    ffmpeg_format, matrix, color_range, max_side, size
):
    rgb = np.full((*size[::-1], 3), 60 if ffmpeg_format == "gray" else (220, 40, 60), np.uint8)
    decoded = av.VideoFrame.from_ndarray(rgb).reformat(
        format=ffmpeg_format, dst_colorspace=matrix, dst_color_range=color_range
    )
    decoded.time_base = Fraction(1, 30)
    (frame,) = DisplayConverter(
        decoded, StreamProperties(), max_side=max_side, name="", pixel_format=PixelFormat.NV12
    ).push(decoded)
    expected = rgb[: frame.size[1], : frame.size[0]]
    assert np.abs(frame.pixels - compute_reference_nv12(expected).astype(int)).max() <= 1
    assert (
        np.abs(convert_to_nv12(expected) - compute_reference_nv12(expected).astype(int)).max() <= 1
    )
    assert (
        np.abs(convert_to_rgb(compute_reference_nv12(expected)) - expected.astype(int)).max() <= 1
    )


@contextmanager
def disable_garbage_collector():
    gc.collect()
    gc.disable()
    try:
        yield
    finally:
        gc.enable()


def test_converting_a_frame_leaves_nothing_for_the_garbage_collector():
    frame = media.create_scene(64, 48)
    convert_to_rgb(convert_to_nv12(frame))
    with disable_garbage_collector():
        convert_to_rgb(convert_to_nv12(frame))
        assert gc.collect() == 0


def test_stylizing_a_file_leaks_no_filter_graph(clip, tmp_path):
    def count_filter_graphs():
        return sum(type(instance) is av.filter.Graph for instance in gc.get_objects())

    with disable_garbage_collector():
        initial_count = count_filter_graphs()
        stylize(clip, tmp_path / "out.mp4")
        assert count_filter_graphs() == initial_count


def test_black_stays_black():
    black = compute_reference_nv12(np.zeros((32, 32, 3), np.uint8))
    assert np.array_equal(stylize_nv12(Stylizer(), black), black)


@pytest.mark.parametrize(
    "contrast", [1, 0.5], ids=["high contrast", "below the scene cut threshold"]
)
def test_a_scene_cut_causes_no_ghosting(contrast):
    before, after = (
        compute_reference_nv12(media.create_scene(320, 240, seed) * contrast) for seed in (1, 2)
    )
    stylizer = Stylizer()
    expected, *_, actual = (
        stylize_nv12(stylizer, frame) for frame in [after, *[before] * 4, after]
    )
    assert media.compute_difference(actual, expected) <= 3


@pytest.mark.parametrize(
    ("name", "codec", "size", "expected"),
    [
        ("out.mp4", None, (96, 64), True),
        ("out.webm", None, (96, 64), True),
        ("out.mp4", None, (95, 64), False),
        ("out.mov", "prores", (96, 64), False),
        ("out.gif", None, (96, 64), False),
        ("out/%d.png", None, (96, 64), False),
    ],
)
def test_only_outputs_with_subsampled_chroma_use_nv12(tmp_path, name, codec, size, expected):
    stylizer, is_nv12_values = Stylizer(backend="onnxruntime"), set()
    submit_frame = stylizer.submit_frame
    stylizer.submit_frame = lambda frame, *arguments, **options: (
        is_nv12_values.add(frame.pixel_format is PixelFormat.NV12)
        or submit_frame(frame, *arguments, **options)
    )
    source = media.write_clip(tmp_path / "in.mkv", media.create_pan(2, *size))
    stylize(source, tmp_path / name, style=stylizer, encoding=Encoding(codec=codec))
    assert is_nv12_values == {expected}


def test_a_video_matches_its_lossless_frames(clip, tmp_path):
    stylize(clip, tmp_path / "frames/%02d.png", style="udnie")
    video = stylize(clip, style="udnie", encoding=Encoding(crf=1)).output
    with av.open(video) as container:
        actual = [frame.to_ndarray(format="nv12") for frame in container.decode(video=0)]
    lossless = [np.array(Image.open(path)) for path in sorted((tmp_path / "frames").iterdir())]
    assert media.compute_difference(actual, list(map(compute_reference_nv12, lossless))) < 3


def test_an_export_has_no_nv12_head(tmp_path):
    exported = export_style("udnie", tmp_path / "a.onnx").output
    assert b"nv12_head" not in exported.read_bytes()
    assert not load_style(exported).supports_nv12
