"""Every matrix, transfer function and set of primaries that a video can declare."""

import struct
import tempfile

import av
import numpy as np
import pytest
from av.video.reformatter import ColorPrimaries, ColorTrc
from support import inputs, media

from steadybrush import SteadybrushError
from steadybrush.pipeline.media.color import convert_frame
from steadybrush.pipeline.media.frame import PixelFormat
from steadybrush.pipeline.sources.display import DisplayConverter
from steadybrush.pipeline.sources.stream_properties import StreamProperties

every_pixel_format = pytest.mark.parametrize("pixel_format", PixelFormat)


def convert_color(frame, pixel_format=PixelFormat.RGB, **tags):
    """Return the mean RGB that a frame with these tags is displayed as, and the notes."""
    for name, value in tags.items():
        setattr(frame, name, value)
    frame.pts, frame.time_base, notes = -3, 1, []
    converter = DisplayConverter(
        frame,
        StreamProperties(),
        max_side=None,
        pixel_format=pixel_format,
        name="clip",
        on_note=notes.append,
    )
    (output,) = converter.push(frame)
    return convert_frame(output, PixelFormat.RGB).pixels.mean((0, 1)), notes


def create_rgb_frame(signal):
    red, green, blue = np.round(np.broadcast_to(signal, 3) * 65535)
    return inputs.create_solid_frame((green, blue, red), "gbrp16le")


@every_pixel_format
@pytest.mark.parametrize(
    ("transfer", "signal", "expected"),
    [
        *((transfer, 0.4, 102) for transfer in (0, 1, 2, 3, 4, 6, 7, 11, 12, 13, 14, 15, 99)),
        (ColorTrc.LINEAR, 0.18, 118),
        (ColorTrc.LINEAR, 0.002, 7),
        # Each of these encodes 18% gray, which is 118 in sRGB and 125 with a gamma of 2.4.
        (ColorTrc.GAMMA28, 0.542, 118),
        (ColorTrc.LOG, 0.6276, 125),
        (ColorTrc.LOG_SQRT, 0.7021, 125),
        (ColorTrc.SMPTE428, 0.5001, 125),
        (ColorTrc.SMPTE2084, inputs.encode_pq(0.18), 125),
        (ColorTrc.V_LOG, 433 / 1023, 125),
    ],
)
def test_transfer_function(transfer, signal, expected, pixel_format):
    actual, _ = convert_color(create_rgb_frame(signal), pixel_format, color_trc=transfer)
    assert actual == pytest.approx([expected] * 3, abs=2)


@pytest.mark.parametrize(
    ("primaries", "matrix_from_bt709"),
    [
        *((primaries, np.eye(3)) for primaries in (0, 1, 2, 3, 5, 6, 7, 22, 99)),
        (ColorPrimaries.BT2020, inputs.BT709_TO_BT2020),
        (
            ColorPrimaries.SMPTE432,
            [[0.8225, 0.1775, 0], [0.0332, 0.9668, 0], [0.0171, 0.0724, 0.9105]],
        ),
        (
            ColorPrimaries.SMPTE428,
            [[0.4124, 0.3576, 0.1805], [0.2126, 0.7152, 0.0722], [0.0193, 0.1192, 0.9505]],
        ),
        (
            ColorPrimaries.V_GAMUT,
            np.linalg.inv(
                [[1.8066, -0.6957, -0.1109], [-0.1701, 1.306, -0.1359], [-0.0252, -0.1545, 1.1797]]
            ),
        ),
    ],
)
def test_primaries(primaries, matrix_from_bt709):
    expected = np.array([180, 90, 60])
    signal = (matrix_from_bt709 @ (expected / 255) ** 2.4) ** (1 / 2.4)
    actual, _ = convert_color(create_rgb_frame(signal), color_primaries=primaries)
    assert actual == pytest.approx(expected, abs=2)


@pytest.mark.parametrize(
    "primaries", [ColorPrimaries.BT470M, ColorPrimaries.FILM, ColorPrimaries.SMPTE431]
)
def test_another_white_point_is_adapted(primaries):
    gray, _ = convert_color(create_rgb_frame(0.6), color_primaries=primaries)
    red, _ = convert_color(create_rgb_frame((0.6, 0.3, 0.3)), color_primaries=primaries)
    assert gray == pytest.approx([153] * 3, abs=1)
    assert red[0] > 158


@every_pixel_format
@pytest.mark.parametrize("size", [(32, 16), (31, 15)], ids=str)
def test_ycgco(size, pixel_format):
    # Y = (R + 2G + B) / 4, Cg = (2G - R - B) / 4, Co = (R - B) / 2
    frame = inputs.create_solid_frame((100, 128 - 20, 128 + 80), "yuv420p", size)
    actual, _ = convert_color(frame, pixel_format, colorspace=8, color_range=2)
    assert actual == pytest.approx((200, 80, 40), abs=2)


@every_pixel_format
@pytest.mark.parametrize("matrix", [0, 3, 99])
def test_an_invalid_matrix_counts_as_undeclared(matrix, pixel_format):
    # BT.601's red.
    frame = inputs.create_solid_frame((81, 90, 240), "yuv420p")
    actual, _ = convert_color(frame, pixel_format, colorspace=matrix)
    assert actual == pytest.approx((255, 0, 0), abs=2)


def test_an_approximated_matrix_is_named():
    frame = inputs.create_solid_frame((126, 128, 128), "yuv420p")
    actual, (note,) = convert_color(frame, colorspace=10)
    assert actual == pytest.approx([128] * 3, abs=1)
    assert "constant luminance" in note


def test_an_unsupported_matrix_is_refused_by_name():
    with pytest.raises(SteadybrushError, match="ICtCp"):
        convert_color(inputs.create_solid_frame((126, 128, 128), "yuv420p"), colorspace=14)


def test_an_unwritable_temporary_directory_is_named(monkeypatch, tmp_path):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "missing"))
    with pytest.raises(SteadybrushError, match=r"in the temporary directory: .*TMPDIR"):
        convert_color(create_rgb_frame(0.5), color_trc=ColorTrc.SMPTE2084)


def write_gray_clip(path, level, codec="libx264"):
    return media.write_clip(path, [np.full((64, 64, 3), level, np.uint8)] * 2, codec=codec)


@pytest.mark.parametrize("codec", ["libx264", "libx265", "libvpx-vp9"])
def test_color_tags_of_the_container(tmp_path, codec):
    path = write_gray_clip(tmp_path / "in.mp4", 148, codec)
    inputs.append_to_sample_entry(path, b"colr", b"nclx" + struct.pack(">3HB", 9, 16, 9, 0))
    frames, notes = inputs.read_source(path)
    assert [frame.pixels.mean() for frame in frames] == pytest.approx([226] * 2, abs=3)
    assert notes == ["HDR was tone-mapped to SDR"]


@pytest.mark.parametrize(("gamma", "level"), [(1, 46), (1.8, 99)])
def test_icc_profile_of_a_video(tmp_path, gamma, level):
    path = write_gray_clip(tmp_path / "in.mp4", level)
    inputs.append_to_sample_entry(path, b"colr", b"prof" + inputs.create_icc_profile("RGB ", gamma))
    assert inputs.read_color(path) == pytest.approx([118] * 3, abs=2)


@pytest.mark.parametrize(
    ("profile", "compatibility_id", "is_refused"),
    [(5, 0, True), (10, 0, True), (10, 1, False), (8, 4, False)],
)
def test_dolby_vision_needs_a_standard_base_layer(tmp_path, profile, compatibility_id, is_refused):
    record = struct.pack(">BBHB19x", 1, 0, profile << 9 | 0b1101, compatibility_id << 4)
    path = inputs.append_to_sample_entry(write_gray_clip(tmp_path / "in.mp4", 90), b"dvvC", record)
    if is_refused:
        with pytest.raises(SteadybrushError, match=r"Dolby Vision.*; export it as HDR10"):
            inputs.read_source(path)
    else:
        assert inputs.read_color(path) == pytest.approx([90] * 3, abs=2)


def write_float_image(path, planes, **options):
    pixel_format = {1: "grayf32le", 3: "gbrpf32le", 4: "gbrapf32le"}[len(planes)]
    frame = inputs.create_solid_frame(planes, pixel_format)
    return inputs.write_frames(path, [frame], path.suffix[1:], options)


@pytest.mark.parametrize(
    ("name", "options"),
    [("a.exr", {}), ("a.exr", {"format": "half"}), ("a.hdr", {}), ("a.pfm", {}), ("a.phm", {})],
)
def test_floating_point_samples_are_linear(tmp_path, name, options):
    (frame,), (note,) = inputs.read_source(
        write_float_image(tmp_path / name, (0.18, 0.05, 1.5), **options)
    )
    assert frame.pixels.mean((0, 1)) == pytest.approx((255, 118, 63), abs=3)
    assert "linear" in note


def test_a_gray_exr(tmp_path):
    path = write_float_image(tmp_path / "a.exr", [0.18])
    assert inputs.read_color(path) == pytest.approx([118] * 3, abs=1)


def test_exr_alpha_is_premultiplied(tmp_path):
    (frame,), _ = inputs.read_source(write_float_image(tmp_path / "a.exr", [0.045] * 3 + [0.25]))
    assert frame.merge_alpha().mean((0, 1)) == pytest.approx((118, 118, 118, 64), abs=1)


def test_exr_chromaticities(tmp_path):
    red, green, blue = inputs.BT709_TO_BT2020 @ (0.45, 0.18, 0.05)
    content = write_float_image(tmp_path / "a.exr", (green, blue, red)).read_bytes()
    values = struct.pack("<I8f", 32, 0.708, 0.292, 0.17, 0.797, 0.131, 0.046, 0.3127, 0.329)
    attribute = b"chromaticities\0" * 2 + values
    # The header is followed by the file offset of each of the 16 rows, the first being its own end.
    table_start = next(
        index
        for index in range(len(content))
        if struct.unpack_from("<Q", content, index)[0] == index + 8 * 16
    )
    offsets = np.frombuffer(content, "<u8", 16, table_start) + len(attribute)
    header = content[:8] + attribute + content[8:table_start]
    (tmp_path / "a.exr").write_bytes(header + offsets.tobytes() + content[table_start + 8 * 16 :])
    assert inputs.read_color(tmp_path / "a.exr") == pytest.approx((179, 118, 63), abs=2)


def test_the_linear_tag_of_a_dpx_is_ignored(tmp_path):
    frame = av.VideoFrame.from_ndarray(np.full((16, 32, 3), 100, np.uint8))
    content = bytearray(inputs.write_frames(tmp_path / "a.dpx", [frame], "dpx").read_bytes())
    # The transfer characteristic of the first image element.
    content[801] = 2
    (tmp_path / "a.dpx").write_bytes(content)
    assert inputs.read_color(tmp_path / "a.dpx").tolist() == [100] * 3


def test_transparency_in_a_palette(tmp_path):
    palette = np.full((256, 4), 255, np.uint8)
    palette[1] = (100, 200, 10, 10)
    frame = av.VideoFrame.from_ndarray((np.ones((16, 32), np.uint8), palette), "pal8")
    (actual,), _ = inputs.read_source(inputs.write_frames(tmp_path / "a.mov", [frame], "png"))
    assert actual.merge_alpha().mean((0, 1)) == pytest.approx((200, 10, 10, 100), abs=1)
