"""A truncated file is an error. A complete one, or an unfinished recording, is not."""

import io
import struct

import av
import pytest
from support import inputs, media

from steadybrush import SteadybrushError

FRAME_COUNT = 50
CODECS = {
    ".ts": "libx264",
    ".m2ts": "libx264",
    ".mxf": "mpeg2video",
    ".ogv": "libvpx",
    ".flv": "libx264",
    ".wmv": "wmv2",
    ".mpg": "mpeg2video",
    ".ivf": "libvpx",
    ".y4m": "wrapped_avframe",
    ".avi": "mpeg4",
    ".mkv": "libx264",
}


@pytest.fixture(scope="module")
def frames():
    return [media.create_scene(96, 64, seed) for seed in range(FRAME_COUNT)]


def write_clip(directory, suffix, frames):
    video_frames = [av.VideoFrame.from_ndarray(rgb).reformat(format="yuv420p") for rgb in frames]
    return inputs.write_frames(directory / f"in{suffix}", video_frames, CODECS[suffix])


def truncate_file(path, size):
    path.write_bytes(path.read_bytes()[:size])


@pytest.mark.parametrize("suffix", CODECS)
def test_only_the_truncated_file_is_an_error(tmp_path, frames, suffix):
    path = write_clip(tmp_path, suffix, frames)
    complete_frames, notes = inputs.read_source(path)
    assert (len(complete_frames), notes) == (FRAME_COUNT, [])
    truncate_file(path, path.stat().st_size * 3 // 4 + 7)
    with pytest.raises(SteadybrushError, match=r"is truncated.*`end_seconds=") as error:
        inputs.read_source(path)
    end_seconds = float(str(error.value).split("`")[1].partition("=")[2])
    assert len(inputs.read_source(path, end_seconds=end_seconds)[0]) > 20


class Pipe(io.BytesIO):
    def seekable(self):
        return False


@pytest.mark.parametrize(
    ("suffix", "muxer"),
    [(".avi", "avi"), (".mkv", "matroska"), (".flv", "flv"), (".mxf", "mxf"), (".wmv", "asf")],
)
def test_a_recording_that_was_never_finalized_is_read_to_its_end(tmp_path, frames, suffix, muxer):
    with av.open(pipe := Pipe(), "w", format=muxer) as output:
        stream = output.add_stream(CODECS[suffix], 25, width=96, height=64, pix_fmt="yuv420p")
        for rgb in (*frames, None):
            output.mux(stream.encode(None if rgb is None else av.VideoFrame.from_ndarray(rgb)))
    (path := tmp_path / f"in{suffix}").write_bytes(pipe.getvalue())
    truncate_file(path, path.stat().st_size * 3 // 4)
    assert 20 < len(inputs.read_source(path)[0]) < FRAME_COUNT


def test_a_transport_stream_that_ends_between_packets_is_a_recording(tmp_path, frames):
    path = write_clip(tmp_path, ".ts", frames)
    truncate_file(path, path.stat().st_size // 376 * 188)
    assert 10 < len(inputs.read_source(path)[0]) < FRAME_COUNT


@pytest.mark.parametrize("suffix", [".ts", ".ogv", ".avi", ".mpg"])
def test_trailing_padding_is_not_truncation(tmp_path, frames, suffix):
    path = write_clip(tmp_path, suffix, frames)
    path.write_bytes(path.read_bytes() + bytes(100))
    assert len(inputs.read_source(path)[0]) == FRAME_COUNT


@pytest.mark.parametrize(
    ("declared_size", "is_truncated"), [(16, False), (2**32 - 1, False), (2**30, True)]
)
def test_the_second_riff_chunk_of_an_avi(tmp_path, frames, declared_size, is_truncated):
    path = write_clip(tmp_path, ".avi", frames)
    chunk = struct.pack("<4sI4s4sI4s", b"RIFF", declared_size, b"AVIX", b"LIST", 4, b"movi")
    path.write_bytes(path.read_bytes() + chunk)
    if is_truncated:
        with pytest.raises(SteadybrushError, match="is truncated"):
            inputs.read_source(path)
    else:
        assert len(inputs.read_source(path)[0]) == FRAME_COUNT


def test_an_avi_that_lacks_a_whole_riff_chunk(tmp_path, frames):
    path = write_clip(tmp_path, ".avi", frames)
    content = bytearray(path.read_bytes())
    # The muxer reserves a super index as a JUNK chunk, which it fills in past 1 GiB.
    start = content.index(b"JUNK")
    content[start : start + 4] = b"indx"
    struct.pack_into("<I", content, start + 12, 1)
    struct.pack_into("<QII", content, start + 32, 2**30, 1000, 100)
    path.write_bytes(content)
    with pytest.raises(SteadybrushError, match="is truncated"):
        inputs.read_source(path)
