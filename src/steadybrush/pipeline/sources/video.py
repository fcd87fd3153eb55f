"""Read a video file with FFmpeg."""

from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction
from itertools import chain
from pathlib import Path

import av

from steadybrush.common.errors import InputError, format_error
from steadybrush.common.notes import NoteCallback
from steadybrush.pipeline.media.excerpt import Excerpt
from steadybrush.pipeline.media.frame import Frame, PixelFormat
from steadybrush.pipeline.media.stream import Packet, SourceInfo
from steadybrush.pipeline.media.timestamps import Timeline, shift_packet, to_fraction
from steadybrush.pipeline.sources.container_metadata import read_container_metadata
from steadybrush.pipeline.sources.containers import (
    count_video_packets,
    list_audio_streams,
    list_video_streams,
    open_container,
    select_video_stream,
)
from steadybrush.pipeline.sources.decoder import VideoDecoder
from steadybrush.pipeline.sources.limits import check_video_length
from steadybrush.pipeline.sources.truncation import PacketExtent, is_truncated

# The maximum timestamp difference between packets that a muxer stores next to each other.
_INTERLEAVE_SECONDS = 2
_AUDIO_PRIMING_SECONDS = Fraction(1, 5)


class VideoSource:
    def __init__(
        self, path: Path, excerpt: Excerpt, *, device_index: int | None, on_note: NoteCallback
    ) -> None:
        self._path, self._excerpt, self._on_note = path, excerpt, on_note
        self._container = container = open_container(path, device_index)
        try:
            self._stream = stream = select_video_stream(container, path)
        except InputError:
            self.close()
            raise
        if other_stream_count := len(list_video_streams(container)) - 1:
            on_note(f"further video tracks left out: {other_stream_count}")
        self._timeline = Timeline(container)
        self._last_pts: int | None = None
        self.info = SourceInfo(
            name=str(path),
            stem=path.stem,
            files=[path],
            excerpt=excerpt,
            is_still=self._is_still(),
            has_audio=bool(list_audio_streams(container)),
            frame_rate=to_fraction(stream.guessed_rate, default=SourceInfo.frame_rate),
            time_base=to_fraction(stream.time_base, default=SourceInfo.time_base),
            duration_seconds=container.duration / av.time_base if container.duration else None,
            container=container,
            video_stream=stream,
            read_metadata=lambda: read_container_metadata(container, stream),
        )

    def read(self, pixel_format: PixelFormat) -> Iterator[Frame | Packet]:
        decoder = VideoDecoder(
            name=self.info.name,
            max_side=self._excerpt.max_side,
            pixel_format=pixel_format,
            on_note=self._on_note,
        )
        check_video_length(self._path, self._stream, self._excerpt)
        # Packets that precede the first frame are held back until it has been yielded.
        held_packets: list[Packet] | None = []
        try:
            decoder.open_stream(self._stream)
            for item in self._read_items(decoder):
                if held_packets is None or isinstance(item, Frame):
                    yield from [item, *(held_packets or ())]
                    held_packets = None
                else:
                    held_packets.append(item)
        except av.FFmpegError as error:
            raise InputError(
                f"{self._path} is damaged ({format_error(error)}); copy or export it again"
            ) from error
        decoder.check_decodable()
        if count := decoder.damaged_packet_count:
            self._on_note(f"damaged video packets skipped or patched: {count}")

    def close(self) -> None:
        self._container.close()

    def _is_still(self) -> bool:
        demuxer = self._container.format.name
        # FFmpeg's image demuxers count no frames, and also read concatenated images.
        if demuxer in ("image2", "ico") or demuxer.endswith("_pipe"):
            return count_video_packets(self._path, self._stream.index, max_count=2) == 1
        return self._stream.frames == 1 and not self._container.duration

    def _read_items(self, decoder: VideoDecoder) -> Iterator[Frame | Packet]:
        start = self._excerpt.start
        for packet in chain(self._demux_packets(), [None]):
            if packet is None or packet.stream_index == self._stream.index:
                for frame in decoder.decode(packet, self._retime_frame):
                    yield replace(frame, time_seconds=frame.time_seconds - start)
            elif packet.pts is not None and self._is_in_excerpt(packet.pts * packet.time_base):
                shift_packet(packet, -start)
                yield packet

    def _demux_packets(self) -> Iterator[Packet]:
        """Yield the packets up to the end of the excerpt, with repaired timestamps."""
        container, excerpt = self._container, self._excerpt
        if excerpt.start and not self._timeline.allows_discontinuities:
            seconds = excerpt.start + self._timeline.origin_seconds
            container.seek(max(0, int((seconds - _INTERLEAVE_SECONDS) * av.time_base)))
        end_seconds, last_packet = Fraction(0), None
        streams = (self._stream, *container.streams.audio, *container.streams.subtitles)
        for packet in container.demux(streams):
            if not packet.size:
                continue
            self._timeline.retime_packet(packet)
            last_packet = PacketExtent(packet.pos, packet.size, packet.is_corrupt)
            if (timestamp := packet.dts if packet.pts is None else packet.pts) is not None:
                time_base = packet.time_base
                if excerpt.is_past_end(timestamp * time_base - _INTERLEAVE_SECONDS):
                    return
                end_seconds = max(end_seconds, (timestamp + (packet.duration or 0)) * time_base)
            yield packet
        if not excerpt.is_past_end(end_seconds) and is_truncated(
            self._path, container, last_packet
        ):
            raise InputError(
                f"{self._path} is truncated: it stops at {float(end_seconds):.2f} s, before its "
                f"end; copy it again, or pass `end_seconds={int(end_seconds * 10) / 10}` "
                "to stylize the part that exists"
            )

    def _is_in_excerpt(self, packet_seconds: Fraction) -> bool:
        # Audio from just before zero is kept, to prime the decoder.
        start = self._excerpt.start or -_AUDIO_PRIMING_SECONDS
        return packet_seconds >= start and not self._excerpt.is_past_end(packet_seconds)

    def _retime_frame(self, frame: av.VideoFrame) -> bool:
        """Give `frame` a strictly increasing `pts`, and return whether it is in the excerpt."""
        time_base = self.info.time_base
        nominal_duration = max(1, round(1 / self.info.frame_rate / time_base))
        pts, previous_pts = frame.pts, self._last_pts
        # AVI stores no presentation times, and FFmpeg's guesses are out of order around B-frames.
        if self._container.format.name == "avi":
            reorder_delay = self._stream.codec_context.reorder_depth * nominal_duration
            pts = None if frame.dts is None else max(0, frame.dts - reorder_delay)
        if pts is None:
            pts = 0 if previous_pts is None else previous_pts + nominal_duration
        frame.pts = self._last_pts = pts if previous_pts is None else max(pts, previous_pts + 1)
        frame.time_base, frame.duration = time_base, frame.duration or nominal_duration
        seconds, start = self._last_pts * time_base, self._excerpt.start
        return not (start and seconds < start) and not self._excerpt.is_past_end(seconds)
