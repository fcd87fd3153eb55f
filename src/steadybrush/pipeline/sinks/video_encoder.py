"""Encode frames into one video stream of an open container."""

import math
from fractions import Fraction
from pathlib import Path

import av
import av.container
import numpy as np
from av.codec.context import Flags
from av.video.reformatter import ColorRange, VideoReformatter

from steadybrush.common.notes import NoteCallback, discard_note
from steadybrush.pipeline.media.color import BT709, convert_to_yuv, wrap_pixels
from steadybrush.pipeline.media.filters import PaletteChain
from steadybrush.pipeline.media.formats import VideoCodec
from steadybrush.pipeline.media.frame import Frame, PixelFormat, Size
from steadybrush.pipeline.sinks.h264_level import BitRateMeter, raise_level
from steadybrush.pipeline.sinks.webp import set_total_duration

_PALETTE_FORMAT = "pal8"


class VideoEncoder:
    """Every frame must have the size and pixel format of `first`."""

    def __init__(
        self,
        output: av.container.OutputContainer,
        codec: VideoCodec,
        first: Frame,
        *,
        frame_rate: Fraction,
        time_base: Fraction,
        on_note: NoteCallback = discard_note,
    ) -> None:
        self._output, self._time_base = output, codec.time_base or time_base
        self._keeps_alpha = first.alpha is not None and codec.alpha_format is not None
        self._reformatter = VideoReformatter()
        self._palette: PaletteChain | None = None
        self._on_note, self._watches_alpha = on_note, not self._keeps_alpha
        self._interval, self._min_delay = 1 / frame_rate, codec.min_delay or 1
        self._drops_frames, self._dropped_count = codec.min_delay is not None, 0
        self._last_pts: int | None = None
        self._first_pts = self._end_pts = 0
        width, height = first.size
        pixel_format, options = codec.pixel_format, codec.options
        if self._keeps_alpha and codec.alpha_format:
            pixel_format, options = codec.alpha_format, options | codec.alpha_options
        elif first.pixel_format is PixelFormat.NV12 and codec.encoder == "libx264":
            pixel_format = "nv12"
        self._padding = (height % 2, width % 2) if codec.needs_even_size else (0, 0)
        if any(self._padding):
            on_note(
                f"H.264 needs even dimensions, so the edge of {width}×{height} was repeated by "
                "a pixel; WebM, ProRes and PNG keep the size"
            )

        stream = output.add_stream(codec.encoder, frame_rate, options)
        assert isinstance(stream, av.VideoStream)
        self._stream, encoder = stream, stream.codec_context
        encoder.width, encoder.height = width + self._padding[1], height + self._padding[0]
        encoder.pix_fmt = pixel_format
        encoder.time_base = stream.time_base = self._time_base
        if pixel_format.startswith(("yuv", "nv12")):
            encoder.colorspace = encoder.color_primaries = encoder.color_trc = BT709
            encoder.color_range = ColorRange.MPEG
        encoder.thread_type = "AUTO"
        # Otherwise the last frame has the nominal duration.
        encoder.flags |= Flags.frame_duration
        self._is_webp = encoder.codec.canonical_name == "webp"
        self._meter = BitRateMeter() if encoder.codec.canonical_name == "h264" else None
        self._extradata = b""

    def write(self, frame: Frame) -> None:
        if not (timing := self._schedule_frame(frame)):
            self._dropped_count += 1
            return
        if frame.alpha is not None and self._watches_alpha and frame.alpha.min() < 255:
            self._watches_alpha = False
            self._on_note("transparency became white; WebM, ProRes and PNG keep it")
        pixels = frame.merge_alpha() if self._keeps_alpha else frame.flatten_alpha()
        if any(self._padding):
            pixels = np.pad(pixels, [(0, padding) for padding in (*self._padding, 0)], "edge")
        av_frame = wrap_pixels(pixels, "rgba" if self._keeps_alpha else frame.pixel_format)
        av_frame.time_base, (av_frame.pts, av_frame.duration) = self._time_base, timing
        for converted in self._convert_frame(av_frame):
            self._encode_frame(converted)

    def flush(self) -> None:
        for av_frame in self._palette.push(None) if self._palette else ():
            self._encode_frame(av_frame)
        self._encode_frame(None)
        self._extradata = self._stream.codec_context.extradata or b""
        if self._dropped_count:
            max_rate = math.floor(1 / (self._min_delay * self._time_base))
            self._on_note(
                f"frames left out, since browsers slow this format above {max_rate} fps: "
                f"{self._dropped_count}"
            )

    def correct_level(self, path: Path) -> None:
        """Call after `flush`, once the output has been closed as `path`."""
        if self._meter:
            raise_level(path, self._extradata, self._meter.peak_bits_per_second)

    def _schedule_frame(self, frame: Frame) -> tuple[int, int] | None:
        """Return the frame's pts and duration, or None if an animation has no time to show it."""
        start = self._round_to_ticks(frame.time_seconds)
        end = self._round_to_ticks(frame.time_seconds + (frame.duration_seconds or self._interval))
        if self._last_pts is None:
            self._first_pts = pts = start
        else:
            # A time base coarser than the source's could round two frames to one timestamp.
            pts = max(start, self._last_pts + self._min_delay)
        if self._drops_frames and pts > start and pts >= end:
            return None
        duration = max(self._min_delay, end - pts)
        self._last_pts, self._end_pts = pts, pts + duration
        return pts, duration

    def _round_to_ticks(self, seconds: Fraction) -> int:
        return math.floor(seconds / self._time_base + Fraction(1, 2))

    def _convert_frame(self, av_frame: av.VideoFrame) -> list[av.VideoFrame]:
        pixel_format = self._stream.codec_context.pix_fmt or ""
        if pixel_format == _PALETTE_FORMAT:
            self._palette = self._palette or PaletteChain(av_frame)
            return list(self._palette.push(av_frame))
        if av_frame.format.name == "nv12" or not pixel_format.startswith("yuv"):
            return [self._reformatter.reformat(av_frame, format=pixel_format)]
        converted = convert_to_yuv(self._reformatter, av_frame, pixel_format)
        # The ProRes encoder takes the tags of its frame headers from the frame.
        converted.color_primaries = converted.color_trc = BT709
        return [converted]

    def _encode_frame(self, av_frame: av.VideoFrame | None) -> None:
        for packet in self._stream.encode(av_frame):
            if self._meter:
                self._meter.add_packet(packet)
            elif self._is_webp:
                packet.update(set_total_duration(bytes(packet), self._end_pts - self._first_pts))
            self._output.mux(packet)


def can_open_encoder(codec: VideoCodec, size: Size) -> bool:
    """FFmpeg lists a hardware encoder even if no device supports it, or supports this size."""
    try:
        encoder = av.CodecContext.create(codec.encoder, "w")
        assert isinstance(encoder, av.VideoCodecContext)
        encoder.width, encoder.height = (length + length % 2 for length in size)
        encoder.pix_fmt, encoder.time_base = codec.pixel_format, Fraction(1, 25)
        encoder.options = {**codec.options}
        encoder.open()
    except av.FFmpegError, ValueError:
        return False
    return True
