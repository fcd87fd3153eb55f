"""Opening any path ends, reads no other file, and names the cause of a refusal."""

import os
import struct

import av
import numpy as np
import pytest
from PIL import Image
from support import inputs, media

from steadybrush import SteadybrushError
from steadybrush.common.files import list_glob_files, list_visible_files
from steadybrush.pipeline.sources.files import open_source, read_first_frame

needs_fifos = pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="no FIFOs on this system")


@needs_fifos
@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("live.m3u8", "#EXTM3U\n#EXT-X-TARGETDURATION:6\n#EXTINF:6,\npart.ts\n"),
        ("list.mp4", "ffconcat version 1.0\nfile part.ts\n"),
        ("part.idx", "# VobSub index file, v7 (do not modify this line!)\n"),
        ("call.sdp", "v=0\nc=IN IP4 127.0.0.1\nm=video 0 RTP/AVP 96\n"),
        ("notes.txt", "Some text.\n" * 200),
    ],
)
def test_a_playlist_is_refused_before_its_entries_are_opened(tmp_path, name, text):
    # Opening either of these would block.
    os.mkfifo(tmp_path / "part.ts")
    os.mkfifo(tmp_path / "part.sub")
    (tmp_path / name).write_text(text)
    with pytest.raises(SteadybrushError, match="is text or a playlist"):
        open_source(tmp_path / name)


@needs_fifos
@pytest.mark.parametrize("name", ["1.png", "%d.png", os.devnull])
def test_a_fifo_or_a_device_is_refused(tmp_path, name):
    os.mkfifo(tmp_path / "1.png")
    with pytest.raises(SteadybrushError, match="a pipe or a device"):
        inputs.read_source(tmp_path / name)


@needs_fifos
def test_a_scan_ends_despite_links_and_fifos(tmp_path):
    root = tmp_path / "root"
    for path in (root / "a/1.png", root / ".hidden/2.png", root / ".3.png", tmp_path / "b/4.png"):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
    for name, target in {"a/up": "..", "a/here": ".", "self": "self", "linked": "../b"}.items():
        (root / name).symlink_to(target)
    os.mkfifo(root / "pipe.mp4")
    assert list_visible_files(root) == [root / "a/1.png", root / "linked/4.png"]
    assert list_glob_files(root / "**/1.*", root) == [root / "a/1.png"]
    assert list_glob_files(root / "**/linked", root) == [root / "linked/4.png"]
    with pytest.raises(SteadybrushError, match="cannot read"):
        open_source(root / "self")


def write_sparse_gif(path, size, frame_count):
    """Each frame replaces one pixel."""
    header = b"GIF89a" + struct.pack("<HH3B", *size, 0x80, 0, 0) + bytes(3) + b"\xff" * 3
    frame = b"," + struct.pack("<4HB", 0, 0, 1, 1, 0) + b"\x02\x02\x44\x01\0"
    path.write_bytes(header + frame * frame_count + b";")
    return path


def test_an_animation_that_expands_too_far_is_refused(tmp_path):
    path = write_sparse_gif(tmp_path / "a.gif", (8000, 8000), 1000)
    with pytest.raises(SteadybrushError, match=r"limit of 314 frames of 8000×8000.*`end_seconds`"):
        read_first_frame(path)


def test_a_long_animation_of_ordinary_size_is_accepted(tmp_path):
    path = write_sparse_gif(tmp_path / "a.gif", (1920, 1080), 9000)
    assert read_first_frame(path).size == (1920, 1080)


def test_the_end_of_an_excerpt_lifts_the_limit(tmp_path):
    path = write_sparse_gif(tmp_path / "a.gif", (1920, 1080), 20_000)
    assert len(inputs.read_source(path, end_seconds=0.2, max_side=16)[0]) == 2


@pytest.mark.parametrize(("size", "is_refused"), [((8000, 8000), True), ((4096, 2160), False)])
def test_only_video_above_4k_has_a_length_limit(tmp_path, size, is_refused):
    """In QuickTime Animation, a packet of under 8 bytes repeats the previous frame."""
    with av.open(tmp_path / "a.mov", "w") as output:
        stream = output.add_stream("qtrle", 25, width=16, height=16, pix_fmt="rgb24")
        output.mux(stream.encode(av.VideoFrame.from_ndarray(np.zeros((16, 16, 3), np.uint8))))
        for index in range(1, 10_000):
            packet = av.Packet(b"\0")
            packet.stream, packet.time_base = stream, stream.codec_context.time_base
            packet.pts = packet.dts = index
            output.mux(packet)
    content = bytearray((tmp_path / "a.mov").read_bytes())
    struct.pack_into(">HH", content, content.index(b"rle ") + 28, *size)
    (tmp_path / "a.mov").write_bytes(content)
    if is_refused:
        with pytest.raises(SteadybrushError, match="frames of 8000×8000 for a file of its size"):
            read_first_frame(tmp_path / "a.mov")
    else:
        assert read_first_frame(tmp_path / "a.mov").size[1] == size[1]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("size", [(100_001, 1), (10_000, 10_000)], ids=str)
def test_an_oversized_image_is_refused_with_no_warning(tmp_path, size):
    Image.new("1", size).save(tmp_path / "a.png")
    with pytest.raises(SteadybrushError, match="past the limit"):
        open_source(tmp_path / "a.png")


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("suffix", [".gif", ".tif"])
def test_an_image_truncated_at_any_byte_raises_only_input_errors(tmp_path, suffix):
    first, second = (Image.new("L", (2, 2), level) for level in (0, 255))
    first.save(path := tmp_path / f"a{suffix}", save_all=True, append_images=[second], duration=40)
    content, error_count = path.read_bytes(), 0
    for size in range(len(content)):
        path.write_bytes(content[:size])
        try:
            inputs.read_source(path)
        except SteadybrushError:
            error_count += 1
    assert error_count > len(content) // 4


def test_an_undecodable_stream_names_its_codec(tmp_path):
    path = media.write_clip(tmp_path / "in.mp4")
    content = bytearray(path.read_bytes())
    start, end = content.index(b"mdat") + 4, content.rindex(b"moov") - 4
    content[start:end] = b"\xff" * (end - start)
    path.write_bytes(content)
    with pytest.raises(SteadybrushError, match="no readable frames: its h264 data"):
        inputs.read_source(path)


def test_hevc_with_an_undecodable_second_layer_is_named(tmp_path):
    path = media.write_clip(tmp_path / "in.mp4", codec="libx265")
    # Declare two layers, with an invalid number of sub-layers.
    content = path.read_bytes().replace(b"\x40\x01\x0c\x01\xff\xff", b"\x40\x01\x0c\x1f\xff\xff")
    path.write_bytes(content)
    with pytest.raises(SteadybrushError, match="HEVC with a second layer, such as alpha"):
        inputs.read_source(path)


def test_encrypted_video_is_named(tmp_path):
    options = {
        "encryption_scheme": "cenc-aes-ctr",
        "encryption_key": "00" * 16,
        "encryption_kid": "00" * 16,
    }
    with pytest.raises(SteadybrushError, match="is encrypted"):
        inputs.read_source(media.write_clip(tmp_path / "in.mp4", container_options=options))
