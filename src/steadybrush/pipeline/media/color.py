"""Conversions between pixel formats, and between RGB and luma."""

from dataclasses import replace

import av
import numpy as np
from av.video.reformatter import ColorRange, Colorspace, Interpolation, VideoReformatter
from PIL import Image

from steadybrush.pipeline.media.frame import Frame, PixelFormat, Pixels

BT709 = 1
"""FFmpeg's code for the BT.709 matrix, primaries and transfer function alike."""

# The scaler's fast rounding is one level too dark.
_ACCURATE = Interpolation.BILINEAR | Interpolation.ACCURATE_RND | Interpolation.FULL_CHR_H_INT


def convert_frame(frame: Frame, pixel_format: PixelFormat) -> Frame:
    if frame.pixel_format is pixel_format:
        return frame
    source = wrap_pixels(frame.pixels, frame.pixel_format)
    if pixel_format is PixelFormat.RGB:
        pixels = _convert_to_rgb(VideoReformatter(), source)
    else:
        pixels = get_pixels(convert_to_yuv(VideoReformatter(), source, "nv12"))
    return replace(frame, pixels=pixels, pixel_format=pixel_format)


def convert_to_yuv(
    reformatter: VideoReformatter, rgb: av.VideoFrame, ffmpeg_format: str
) -> av.VideoFrame:
    """Convert to limited-range BT.709."""
    return reformatter.reformat(
        rgb,
        format=ffmpeg_format,
        dst_colorspace=Colorspace.ITU709,
        dst_color_range=ColorRange.MPEG,
        # The scaler is vectorized only for full-width chroma.
        interpolation=Interpolation.BILINEAR | Interpolation.FULL_CHR_H_INP,
        threads=1,
    )


def subsample_to_rgb(reformatter: VideoReformatter, frame: Frame, step: int) -> Pixels:
    """Return one RGB pixel for each `step`×`step` block of `frame`. `step` must be even."""
    if frame.pixel_format is PixelFormat.RGB:
        return frame.pixels[::step, ::step]
    _, height = frame.size
    luma, chroma = frame.pixels[:height:step], frame.pixels[height :: step // 2]
    planes = np.stack([luma[:, ::step], chroma[:, ::step], chroma[:, 1::step]])
    return _convert_to_rgb(reformatter, av.VideoFrame.from_ndarray(planes, "yuv444p"))


def combine_luma_and_chroma(luma_source: Frame, chroma_source: Frame) -> Pixels:
    """Both frames have the same size and pixel format, which the result also has."""
    if luma_source.pixel_format is PixelFormat.NV12:
        _, height = luma_source.size
        return np.vstack([luma_source.pixels[:height], chroma_source.pixels[height:]])
    luma = Image.fromarray(luma_source.pixels).convert("L")
    _, *chroma = Image.fromarray(chroma_source.pixels).convert("YCbCr").split()
    return np.array(Image.merge("YCbCr", [luma, *chroma]).convert("RGB"))


def wrap_pixels(pixels: Pixels, ffmpeg_format: str) -> av.VideoFrame:
    """Return an FFmpeg frame that shares the memory of `pixels` if they are contiguous."""
    return av.VideoFrame.from_numpy_buffer(np.ascontiguousarray(pixels), str(ffmpeg_format))


def get_pixels(frame: av.VideoFrame) -> Pixels:
    return np.asarray(frame.to_ndarray(), np.uint8)


def _convert_to_rgb(reformatter: VideoReformatter, yuv: av.VideoFrame) -> Pixels:
    # The scaler's accurate rounding is vectorized only for planar output.
    planar = reformatter.reformat(
        yuv,
        format="gbrp",
        src_colorspace=Colorspace.ITU709,
        src_color_range=ColorRange.MPEG,
        interpolation=_ACCURATE,
        threads=1,
    )
    return get_pixels(planar.reformat(format="rgb24", threads=1))
