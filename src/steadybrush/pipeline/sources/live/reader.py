"""Decode one live input in a thread, and reconnect when it is lost."""

import math
import threading
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import replace
from fractions import Fraction
from functools import partial
from typing import cast

import av
import av.container
import av.stream

from steadybrush.common.errors import InputError, SteadybrushError, format_error
from steadybrush.common.notes import NoteCallback
from steadybrush.pipeline.media.frame import Frame
from steadybrush.pipeline.media.stream import Packet
from steadybrush.pipeline.sources.containers import list_audio_streams, select_video_stream
from steadybrush.pipeline.sources.decoder import VideoDecoder
from steadybrush.pipeline.sources.live.buffer import CaptureBuffer
from steadybrush.pipeline.sources.live.connection import (
    OPEN_TIMEOUT_SECONDS,
    Connection,
    ReceivedPacket,
)
from steadybrush.pipeline.sources.live.inputs import LiveInput
from steadybrush.pipeline.sources.truncation import PacketExtent, is_truncated

_RETRY_SECONDS = 0.5
# A decoder that lags by more than this skips to the next keyframe.
_MAX_LAG_SECONDS = 0.5
_TIME_BASE = Fraction(1, 10**6)


class InputReader:
    """Creating one opens `live_input`. After `start`, it fills `buffer` until it is closed."""

    def __init__(
        self,
        live_input: LiveInput,
        buffer: CaptureBuffer,
        *,
        loop: bool,
        reads_audio: bool,
        on_note: NoteCallback,
    ) -> None:
        self._input, self._buffer, self._on_note = live_input, buffer, on_note
        self._loop, self._reads_audio = loop, reads_audio
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._run, name="steadybrush-reader")
        self._connect(OPEN_TIMEOUT_SECONDS)
        self.has_audio = reads_audio and bool(list_audio_streams(self._connection.container))

    def start(self, origin_time: float, decoder: VideoDecoder | None) -> None:
        """Timestamps count from `origin_time`, a `time.monotonic`. Audio needs no `decoder`."""
        self._origin_time, self._decoder = origin_time, decoder
        self._thread.start()

    def close(self) -> None:
        self._stop.set()
        # Every wait in that thread ends with `_stop`.
        if self._thread.is_alive():
            self._thread.join()
        self._connection.close()

    def _connect(self, timeout_seconds: float) -> None:
        self._connection = Connection(self._input, self._stop)
        try:
            self._connection.wait_until_open(timeout_seconds)
        except BaseException:
            self._connection.close()
            raise
        self.is_connected = True

    def _run(self) -> None:
        failure = None
        try:
            while True:
                with closing(self._connection):
                    self._read_connection()
                if not self._reopen_input():
                    break
        except BaseException as error:
            failure = error
        if self._decoder or failure:
            self._buffer.end_capture(failure)

    def _reopen_input(self) -> bool:
        name = self._input.name
        if self._stop.is_set():
            return False
        if self._input.is_file or (self._input.is_finite and not self._connection.error):
            self._check_finite_input()
            if self._loop:
                self._connect(OPEN_TIMEOUT_SECONDS)
            return self._loop
        self.is_connected = False
        self._on_note(f"lost {name}; reconnecting")
        while not self._stop.wait(_RETRY_SECONDS):
            with suppress(SteadybrushError):
                # With a timeout, each attempt on a silent device would leave a blocked thread.
                self._connect(math.inf)
                self._on_note(f"reconnected to {name}")
                return True
        return False

    def _check_finite_input(self) -> None:
        name, decoder = self._input.name, self._decoder
        if error := self._connection.error:
            raise InputError(
                f"cannot read {name} to its end: {format_error(error)}; check that it plays"
            )
        if decoder and not decoder.has_decoded_frame:
            decoder.check_decodable()
            raise InputError(f"{name} has no readable frames; check that it plays")
        if decoder and decoder.damaged_packet_count:
            self._on_note(f"{name} is damaged; some frames are missing or wrong")
            decoder.damaged_packet_count = 0

    def _read_connection(self) -> None:
        container = self._connection.container
        streams: list[av.stream.Stream] = []
        if self._decoder:
            streams.append(video := select_video_stream(container, self._input.name))
            self._decoder.open_stream(video)
        if self._reads_audio:
            streams += list_audio_streams(container)[:1]
        last = self._decode_packets(self._connection.receive_packets(streams))
        if self._input.is_file and not self._stop.is_set():
            extent = None if last is None else PacketExtent(last.pos, last.size, last.is_corrupt)
            if is_truncated(self._input.files[0], container, extent):
                raise InputError(f"{self._input.name} is truncated; copy it again")

    def _decode_packets(self, packets: Iterator[ReceivedPacket]) -> Packet | None:
        """Return the last packet."""
        decoder, is_skipping, packet, last_video = self._decoder, False, None, None
        for received in packets:
            packet, retime_frame = received.packet, partial(self._retime_frame, received)
            with suppress(av.FFmpegError):
                if not decoder or isinstance(packet.stream, av.AudioStream):
                    for audio in filter(retime_frame, packet.decode()):
                        self._buffer.put_audio(cast(av.AudioFrame, audio))
                    continue
                last_video = received
                lag_seconds = time.monotonic() - received.arrival_time
                is_late = lag_seconds > _MAX_LAG_SECONDS and not received.is_preroll
                if is_skipping := is_late or (is_skipping and not packet.is_keyframe):
                    self._buffer.count_dropped_frame()
                    continue
                for frame in decoder.decode(packet, retime_frame):
                    self._put_frame(frame, received.arrival_time)
        if decoder and last_video and self._input.is_finite:
            self._flush_decoder(decoder, last_video)
        return packet

    def _flush_decoder(self, decoder: VideoDecoder, last_video: ReceivedPacket) -> None:
        """Play the frames that the decoder holds for reordering, at the file's frame rate."""
        frame_seconds = float(1 / self._input.frame_rate)
        with suppress(av.FFmpegError):
            for frame in decoder.decode(None, partial(self._retime_frame, last_video)):
                if not self._stop.wait(frame_seconds):
                    self._put_frame(frame, time.monotonic())
        self._stop.wait(frame_seconds)

    def _retime_frame(self, received: ReceivedPacket, frame: av.VideoFrame | av.AudioFrame) -> bool:
        seconds = received.arrival_time
        if frame.pts is not None:
            stream_seconds = float(frame.pts * received.packet.time_base)
            if stream_seconds < self._connection.start_seconds:
                return False
            if received.clock_offset_seconds is not None:
                seconds = stream_seconds + received.clock_offset_seconds
        frame.pts, frame.time_base = round((seconds - self._origin_time) / _TIME_BASE), _TIME_BASE
        return True

    def _put_frame(self, frame: Frame, arrival_time: float) -> None:
        self._buffer.put_frame(
            replace(
                frame,
                pixels=frame.flatten_alpha(),
                alpha=None,
                duration_seconds=1 / self._input.frame_rate,
                arrival_time=arrival_time,
            )
        )
