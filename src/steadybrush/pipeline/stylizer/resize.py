"""Resize a frame to the network's working size, and its result back."""

import math
from dataclasses import replace
from functools import partial

import av
import numpy as np
from av.video.reformatter import VideoReformatter

from steadybrush.pipeline.media.color import get_pixels, wrap_pixels
from steadybrush.pipeline.media.frame import Frame, PixelFormat, Pixels, Size, scale_size

# Strokes have a fixed size in working pixels. Above this short side they would shrink to a
# texture, so the network runs at this size, and the source's fine detail is added back.
MAX_WORKING_SHORT_SIDE = 720
# The network's memory grows with its area. Only a panorama, or a small brush on a very wide frame,
# reaches these. The side is limited too, since the network pads a thin frame.
MAX_WORKING_PIXELS = 5_000_000
MAX_WORKING_LONG_SIDE = 16_384
_STRIP_ROW_COUNT = 16


def compute_working_size(size: Size, *, brush_size: float, resolution: float = 1) -> Size:
    scale = resolution * min(
        min(1, MAX_WORKING_SHORT_SIDE / min(size)) / brush_size,
        math.sqrt(MAX_WORKING_PIXELS / math.prod(size)),
        MAX_WORKING_LONG_SIDE / max(size),
    )
    return size if scale == 1 else scale_size(size, scale)


class Resizer:
    def __init__(self) -> None:
        # One for each direction, because a reformatter reinitializes when its sizes change.
        self._input_reformatter, self._output_reformatter = VideoReformatter(), VideoReformatter()

    def resize_input(self, source: Frame, size: Size) -> Frame:
        return replace(source, pixels=_resize_frame(self._input_reformatter, source, size))

    def resize_output(self, stylized: Pixels, working: Frame, source: Frame) -> Pixels:
        """Resize `stylized`, the network's output for `working`, to the size of `source`."""
        resize = partial(_resize_frame, self._output_reformatter, size=source.size)
        if working.pixels.size >= source.pixels.size:
            return resize(replace(working, pixels=stylized))
        # Only the residual is upsampled, so edges stay as sharp as the source's. It is offset by
        # 256 and halved to fit in a byte.
        residual = ((stylized.astype(np.int16) - working.pixels + 256) >> 1).astype(np.uint8)
        residual, result = resize(replace(working, pixels=residual)), np.empty_like(source.pixels)
        # In strips that fit in the CPU cache. The cast to uint8 removes the offset.
        for top in range(0, len(result), _STRIP_ROW_COUNT):
            strip = np.s_[top : top + _STRIP_ROW_COUNT]
            levels = residual[strip].astype(np.int16)
            levels += levels
            levels += source.pixels[strip]
            result[strip] = levels.clip(np.int16(256), np.int16(511), out=levels)
        return result


def _resize_frame(reformatter: VideoReformatter, frame: Frame, size: Size) -> Pixels:
    if frame.size == size:
        return frame.pixels
    resize = partial(
        reformatter.reformat, width=size[0], height=size[1], interpolation="BICUBIC", threads=1
    )
    if frame.pixel_format is PixelFormat.NV12:
        return get_pixels(resize(wrap_pixels(frame.pixels, frame.pixel_format)))
    # FFmpeg would scale RGB through YUV. Declaring the three planes as YUV is twice as fast.
    planes = np.ascontiguousarray(frame.pixels.transpose(2, 0, 1))
    return np.stack(list(get_pixels(resize(av.VideoFrame.from_ndarray(planes, "yuv444p")))), 2)
