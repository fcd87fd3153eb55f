"""Crops, display matrices, stereo 3D, captions and changes of size."""

import struct
from fractions import Fraction

import numpy as np
import pytest
from PIL import Image
from support import inputs, media

from steadybrush.pipeline.media.color import convert_frame
from steadybrush.pipeline.media.frame import PixelFormat


def add_clean_aperture(path, width, height, x_offset=0, y_offset=0):
    payload = struct.pack(">8i", width, 1, height, 1, x_offset, 1, y_offset, 1)
    return inputs.append_to_sample_entry(path, b"clap", payload)


def test_the_containers_crop_precedes_rotation(tmp_path):
    frames = media.create_pan(2)
    path = media.write_clip(
        tmp_path / "in.mp4", frames, prepare=lambda _, video: video.set_display_rotation(90)
    )
    (actual, _), _ = inputs.read_source(add_clean_aperture(path, 48, 40, 10, -4))
    assert media.compute_difference(actual.pixels, np.rot90(frames[0][8:48, 34:82])) < 5


def test_the_overscan_of_hd_television_is_kept(tmp_path):
    path = media.write_clip(tmp_path / "in.mov", [np.zeros((720, 1280, 3), np.uint8)])
    (frame,), _ = inputs.read_source(add_clean_aperture(path, 1248, 702))
    assert frame.size == (1280, 720)


@pytest.mark.parametrize("pixel_format", PixelFormat)
@pytest.mark.parametrize("is_mirrored", [False, True])
@pytest.mark.parametrize("degrees", [30, -110])
def test_rotation_by_any_angle(tmp_path, degrees, is_mirrored, pixel_format):
    frames = media.create_pan(1)
    path = media.write_clip(
        tmp_path / "in.mp4",
        frames,
        prepare=lambda _, video: video.set_display_rotation(degrees, hflip=is_mirrored),
    )
    (frame,), _ = inputs.read_source(path, pixel_format)
    expected = np.array(Image.fromarray(frames[0]).rotate(degrees, Image.Resampling.BILINEAR))
    expected = expected[:, ::-1] if is_mirrored else expected
    assert media.compute_difference(convert_frame(frame, PixelFormat.RGB).pixels, expected) < 8


def write_joined_clips(directory, sizes, pixel_aspects):
    content = b""
    for (width, height), pixel_aspect in zip(sizes, pixel_aspects, strict=True):

        def set_pixel_aspect(_, video, pixel_aspect=pixel_aspect):
            video.codec_context.sample_aspect_ratio = pixel_aspect

        frames = [np.full((height, width, 3), 200, np.uint8)] * 20
        content += media.write_clip(
            directory / "in.ts", frames, prepare=set_pixel_aspect
        ).read_bytes()
    (directory / "in.ts").write_bytes(content)
    return directory / "in.ts"


def test_each_loss_of_resolution_is_named(tmp_path):
    sizes = [(48, 32), (96, 64), (48, 32), (96, 64), (192, 128)]
    frames, notes = inputs.read_source(write_joined_clips(tmp_path, sizes, [1] * 5))
    assert [frame.size for frame in frames] == [(48, 32)] * 100
    assert [note.split()[5] for note in notes] == ["96×64", "192×128"]
    assert notes[0].endswith("s; those frames were scaled to fit 48×32")


def test_a_change_of_pixel_aspect_ratio(tmp_path):
    path = write_joined_clips(tmp_path, [(48, 64)] * 2, [Fraction(2), Fraction(1)])
    frames, _ = inputs.read_source(path)
    assert {frame.size for frame in frames} == {(96, 64)}
    assert [frame.pixels[:, :16].mean() < 5 for frame in frames] == [False] * 20 + [True] * 20


@pytest.mark.parametrize(
    ("frame_packing", "expected"),
    [(6, []), (3, ["stereo 3D metadata left out"])],
    ids=["2D", "side by side"],
)
def test_stereo_3d_in_the_bitstream_is_named(tmp_path, frame_packing, expected):
    frames = [inputs.create_solid_frame((100, 128, 128), "yuv420p")]
    options = {"x264-params": f"frame-packing={frame_packing}"}
    path = inputs.write_frames(tmp_path / "in.mp4", frames, "libx264", options)
    assert [note.partition(":")[0] for note in inputs.read_source(path)[1]] == expected


def test_closed_captions_are_named(tmp_path):
    content = media.write_clip(tmp_path / "in.h264").read_bytes()
    # An SEI message with one pair of ATSC A/53 caption bytes, before the first slice.
    captions = b"\0\0\1\x06\x04\x0e\xb5\0\x31GA94\x03\x41\xff\xfc\xc8\xe9\xff\x80"
    start = content.index(b"\0\0\1\x65")
    (tmp_path / "in.h264").write_bytes(content[:start] + captions + content[start:])
    notes = inputs.read_source(tmp_path / "in.h264")[1]
    assert notes == ["closed captions in the video stream left out"]
