"""Refuse a small file that expands to an enormous number of pixels."""

from pathlib import Path

import av

from steadybrush.common.errors import InputError
from steadybrush.pipeline.media.excerpt import Excerpt
from steadybrush.pipeline.media.frame import Size
from steadybrush.pipeline.sources.containers import count_video_packets

# Any file may have this many pixels in all its frames, which is five minutes of 1080p at 30 fps.
_BASE_PIXEL_COUNT = 20 * 10**9
# A larger file may have more. Even a static screen recording compresses less than this.
_ANIMATION_PIXELS_PER_BYTE = 10**4
_VIDEO_PIXELS_PER_BYTE = 10**6
# Video up to this frame area or from this file size has no limit, and its packets are not counted.
_UNLIMITED_FRAME_PIXELS = 4096 * 2304
_UNLIMITED_FILE_BYTES = 100 * 10**6


def check_animation_length(path: Path, size: Size, frame_count: int) -> None:
    max_count = _compute_max_frame_count(path, size, _ANIMATION_PIXELS_PER_BYTE)
    if frame_count > max_count:
        raise _create_length_error(path, size, max_count)


def check_video_length(path: Path, stream: av.VideoStream, excerpt: Excerpt) -> None:
    """A caller that sets the end of `excerpt` has chosen the amount of work."""
    size = width, height = stream.codec_context.width, stream.codec_context.height
    if (
        excerpt.end_seconds is not None
        or width * height <= _UNLIMITED_FRAME_PIXELS
        or path.stat().st_size >= _UNLIMITED_FILE_BYTES
    ):
        return
    max_count = _compute_max_frame_count(path, size, _VIDEO_PIXELS_PER_BYTE)
    if count_video_packets(path, stream.index, max_count=max_count + 1) > max_count:
        raise _create_length_error(path, size, max_count)


def _compute_max_frame_count(path: Path, size: Size, pixels_per_byte: int) -> int:
    return (_BASE_PIXEL_COUNT + pixels_per_byte * path.stat().st_size) // (size[0] * size[1])


def _create_length_error(path: Path, size: Size, max_count: int) -> InputError:
    return InputError(
        f"{path} is past the limit of {max_count:,} frames of {size[0]}×{size[1]} for a file of "
        "its size; pass `end_seconds` to stylize a part of it"
    )
