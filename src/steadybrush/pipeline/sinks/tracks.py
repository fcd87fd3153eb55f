"""Copy or transcode the source's audio, subtitles and chapters into the output."""

import math
from collections.abc import Iterator
from fractions import Fraction
from typing import Any, cast

import av
import av.container
import av.stream
from av.subtitles.stream import SubtitleStream

from steadybrush.common.notes import NoteCallback
from steadybrush.pipeline.media.formats import VideoContainer
from steadybrush.pipeline.media.stream import Packet, SourceInfo
from steadybrush.pipeline.media.timestamps import to_fraction
from steadybrush.pipeline.sinks.audio_encoder import AudioEncoder
from steadybrush.pipeline.sinks.metadata import copy_track_tags

# An encoder's own delay is shorter than this. A longer one is audio that an edit list hides.
_MAX_ENCODER_DELAY_SECONDS = Fraction(1, 10)
# MPEG-2.5 is not part of the standard, and FFmpeg refuses it in MP4.
_MIN_MP3_SAMPLE_RATE = 16_000
_TEXT_SUBTITLES = ("subrip", "ass", "mov_text", "webvtt", "text")


class _CopiedTrack:
    def __init__(self, source: av.stream.Stream, output: av.container.OutputContainer) -> None:
        self.stream: av.stream.Stream = output.add_stream_from_template(source)
        self._last_dts: int | None = None
        self._min_pts = -math.inf
        if isinstance(source, av.AudioStream) and isinstance(self.stream, av.AudioStream):
            self._shorten_lead_in(source, self.stream.codec_context)

    def _shorten_lead_in(self, source: av.AudioStream, codec: av.AudioCodecContext) -> None:
        """Of the audio before a lossless cut, keep only the packet that primes the decoder.

        Matroska tells a player to skip `initial_padding` samples, whichever packets follow.
        """
        if codec.initial_padding <= _MAX_ENCODER_DELAY_SECONDS * codec.sample_rate:
            return
        packet_samples = codec.frame_size
        padding = packet_samples and packet_samples + codec.initial_padding % packet_samples
        codec.initial_padding = padding
        # The margin of half a packet allows for rounded timestamps.
        seconds = (padding + packet_samples / 2) / codec.sample_rate
        self._min_pts = -seconds / to_fraction(source.time_base)

    def convert_packet(self, packet: Packet | None) -> Iterator[Packet]:
        if packet is None or packet.pts is None or packet.pts < self._min_pts:
            return
        timestamp = packet.pts
        if self._last_dts is not None and timestamp <= self._last_dts:
            # Muxers require strictly increasing timestamps in their own, coarser time base.
            timestamp = self._last_dts + math.ceil(Fraction(1, 1000) / packet.time_base)
        packet.pts = packet.dts = self._last_dts = timestamp
        packet.stream = self.stream
        yield packet


class _TranscodedAudio:
    def __init__(
        self, source: av.AudioStream, output: av.container.OutputContainer, encoder: str
    ) -> None:
        self._decoder = source.codec_context
        self._encoder = AudioEncoder(output, encoder, self._decoder.channels)
        self.stream = self._encoder.stream
        self.description = self.stream.codec_context.codec.canonical_name
        if self.stream.codec_context.channels != self._decoder.channels:
            self.description += f", from {self._decoder.channels} channels to stereo"
        self.damaged_packet_count = 0

    def convert_packet(self, packet: Packet | None) -> Iterator[Packet]:
        try:
            frames: list[av.AudioFrame | None] = list(self._decoder.decode(packet))
        except av.FFmpegError:
            self.damaged_packet_count += 1
            frames = []
        for frame in frames if packet else [*frames, None]:
            yield from self._encoder.encode(frame)


class _TranscodedSubtitles:
    """Converts text subtitles to the one codec that the output supports."""

    def __init__(
        self, source: SubtitleStream, output: av.container.OutputContainer, encoder: str
    ) -> None:
        self._decoder: Any = source.codec_context
        self._decoder.open()
        self.stream: av.stream.Stream = output.add_stream(encoder)
        self._encoder = cast(Any, self.stream.codec_context)
        self._encoder.subtitle_header = self._decoder.subtitle_header
        self._encoder.time_base = source.time_base
        self._last_pts = -math.inf
        self.damaged_packet_count = 0

    def convert_packet(self, packet: Packet | None) -> Iterator[Packet]:
        if packet is None or packet.pts is None:
            return
        try:
            if not (cue := self._decoder.decode2(packet)) or not len(cue):
                return
            encoded = self._encoder.encode_subtitle(cue)
        except av.FFmpegError:
            self.damaged_packet_count += 1
            return
        encoded.pts = encoded.dts = self._last_pts = max(packet.pts, self._last_pts + 1)
        encoded.duration, encoded.time_base, encoded.stream = (
            packet.duration,
            packet.time_base,
            self.stream,
        )
        yield encoded


type _Track = _CopiedTrack | _TranscodedAudio | _TranscodedSubtitles


class TrackWriter:
    """Adds its streams to `output`, so it must be created before the first packet is muxed."""

    def __init__(
        self,
        source: SourceInfo,
        output: av.container.OutputContainer,
        container_format: VideoContainer,
        on_note: NoteCallback,
    ) -> None:
        self._output, self._on_note = output, on_note
        self._tracks: dict[int, _Track] = {}
        if not source.container:
            return
        dropped_tracks: list[str] = []
        for stream in (*source.container.streams.audio, *source.container.streams.subtitles):
            codec = stream.codec_context.codec.canonical_name if stream.codec_context else "unknown"
            track: _Track
            if _is_playable(stream, codec, container_format) and codec in output.supported_codecs:
                track = _CopiedTrack(stream, output)
            elif (
                isinstance(stream, av.AudioStream)
                and stream.codec_context
                and container_format.audio_encoder
            ):
                track = _TranscodedAudio(stream, output, container_format.audio_encoder)
                on_note(f"{codec} audio was re-encoded as {track.description}")
            elif (
                isinstance(stream, SubtitleStream)
                and codec in _TEXT_SUBTITLES
                and container_format.subtitle_encoder
            ):
                track = _TranscodedSubtitles(stream, output, container_format.subtitle_encoder)
                if codec == "ass":
                    on_note(
                        f"ass subtitles became {container_format.subtitle_encoder}, "
                        "with less styling"
                    )
            else:
                dropped_tracks.append(f"{codec} {stream.type}")
                continue
            copy_track_tags(stream, track.stream)
            track.stream.disposition = stream.disposition
            self._tracks[stream.index] = track
        for name in dict.fromkeys(dropped_tracks):
            on_note(f"{name} tracks that this format cannot hold: {dropped_tracks.count(name)}")
        if (
            chapters := list(_clip_chapters(source, source.container))
        ) and container_format.is_animation:
            on_note(f"chapters that this format cannot hold: {len(chapters)}")
        output.set_chapters(chapters)

    def write(self, packet: Packet) -> None:
        if track := self._tracks.get(packet.stream_index):
            self._output.mux(list(track.convert_packet(packet)))

    def flush(self) -> None:
        for track in self._tracks.values():
            self._output.mux(list(track.convert_packet(None)))
            if not isinstance(track, _CopiedTrack) and track.damaged_packet_count:
                self._on_note(
                    f"damaged {track.stream.type} packets skipped: {track.damaged_packet_count}"
                )


def _is_playable(stream: av.stream.Stream, codec: str, container_format: VideoContainer) -> bool:
    if not isinstance(stream, av.AudioStream) or container_format.copied_audio_codecs is None:
        return True
    if codec == "mp3" and stream.codec_context.sample_rate < _MIN_MP3_SAMPLE_RATE:
        return False
    return codec in container_format.copied_audio_codecs


def _clip_chapters(source: SourceInfo, container: av.container.InputContainer) -> Iterator[Any]:
    excerpt = source.excerpt
    for chapter in container.chapters():
        time_base = to_fraction(chapter["time_base"])
        start, end = chapter["start"] * time_base, chapter["end"] * time_base
        if end > excerpt.start and not excerpt.is_past_end(start):
            end = min(end, Fraction(excerpt.end_seconds or end))
            first, last = (
                max(0, round((time - excerpt.start) / time_base)) for time in (start, end)
            )
            yield chapter | {"start": first, "end": last}
