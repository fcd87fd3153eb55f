"""Decode video packets into displayable frames, for file and live sources alike."""

import re
from collections.abc import Callable, Iterator
from typing import cast

import av

from steadybrush.common.errors import InputError, format_error
from steadybrush.common.notes import NoteCallback, discard_note
from steadybrush.pipeline.media.frame import MAX_PIXELS, Frame, PixelFormat
from steadybrush.pipeline.media.stream import Packet
from steadybrush.pipeline.media.timestamps import to_fraction
from steadybrush.pipeline.sources.display import DisplayConverter
from steadybrush.pipeline.sources.stream_properties import StreamProperties

# FFmpeg's native VP8 and VP9 decoders ignore the alpha side data.
_ALPHA_DECODERS = {"vp8": "libvpx", "vp9": "libvpx-vp9"}
# The start of an HEVC video parameter set whose vps_max_layers_minus1 is 1.
_TWO_LAYER_HEVC = re.compile(rb"\x40\x01\x0c[\x10-\x1f]\xff\xff")


class VideoDecoder:
    """All frames have the size of the first one, also after `open_stream` is called again."""

    def __init__(
        self,
        *,
        name: str,
        max_side: int | None,
        pixel_format: PixelFormat,
        on_note: NoteCallback = discard_note,
    ) -> None:
        self.damaged_packet_count = 0
        self._name, self._max_side, self._pixel_format = name, max_side, pixel_format
        self._on_note = on_note
        self._converter: DisplayConverter | None = None
        self._packet_count = self._frame_count = 0
        self._last_error = ""

    @property
    def has_decoded_frame(self) -> bool:
        return self._converter is not None

    def open_stream(self, stream: av.VideoStream) -> None:
        self._codec = stream.codec_context
        self._properties = StreamProperties.from_stream(stream)
        # The bitstream's pixel aspect ratio can change. A different one in the container wins.
        self._follows_codec_aspect = stream.sample_aspect_ratio == self._codec.sample_aspect_ratio
        tags = {key.lower(): value for key, value in stream.metadata.items()}
        if tags.get("alpha_mode") == "1" and self._codec.name in _ALPHA_DECODERS:
            codec = av.CodecContext.create(_ALPHA_DECODERS[self._codec.name], "r")
            self._codec = cast(av.VideoCodecContext, codec)
        # A later frame may be larger than the size in the header.
        self._codec.options = {"max_pixels": str(MAX_PIXELS)}

    def decode(
        self, packet: Packet | None, retime_frame: Callable[[av.VideoFrame], bool]
    ) -> Iterator[Frame]:
        """Yield the frames that are ready after `packet`. None flushes.

        `retime_frame` sets a decoded frame's `pts` and `time_base`, and returns False to skip it.
        """
        if packet is not None:
            self._inspect_packet(packet)
        try:
            frames = self._codec.decode(packet)
        except av.FFmpegError as error:
            self.damaged_packet_count += 1
            self._last_error, frames = format_error(error), []
        self._frame_count += len(frames)
        for frame in filter(retime_frame, frames):
            self.damaged_packet_count += frame.is_corrupt or bool(frame.decode_error_flags)
            self._properties.fill_color_tags(frame)
            converter = self._converter = self._converter or self._create_converter(frame)
            if self._follows_codec_aspect and frame.key_frame:
                aspect = self._codec.sample_aspect_ratio
                converter.pixel_aspect = to_fraction(aspect, default=converter.pixel_aspect)
            yield from converter.push(frame)
        if packet is None and self._converter:
            yield from self._converter.push(None)

    def check_decodable(self) -> None:
        """After the flush, raise InputError if there were packets and none gave a frame."""
        if self._frame_count or not self._packet_count:
            return
        codec = self._codec.codec.canonical_name
        if codec == "hevc" and _TWO_LAYER_HEVC.search(self._codec.extradata or b""):
            raise InputError(
                f"{self._name} is HEVC with a second layer, such as alpha, in a form that FFmpeg "
                "cannot decode; export it as ProRes 4444"
            )
        cause = f" ({self._last_error})" if self._last_error else ""
        raise InputError(
            f"{self._name} has no readable frames: its {codec} data is damaged, or uses a feature "
            f"that FFmpeg lacks{cause}; check that it opens in a player, "
            "and export it as H.264 or PNG"
        )

    def _inspect_packet(self, packet: Packet) -> None:
        self._packet_count += 1
        if packet.has_sidedata("encryption_info"):
            raise InputError(f"{self._name} is encrypted (DRM); give an unencrypted copy")
        if self._packet_count == 1 and self._codec.name == "exr":
            self._properties = self._properties.add_exr_header(packet)

    def _create_converter(self, first: av.VideoFrame) -> DisplayConverter:
        return DisplayConverter(
            first,
            self._properties,
            max_side=self._max_side,
            pixel_format=self._pixel_format,
            name=self._name,
            on_note=self._on_note,
        )
