"""Open and demux a live input in a thread, and record the arrival time of each packet."""

import math
import queue
import threading
import time
from collections.abc import Iterator
from concurrent.futures import Future, wait
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction

import av
import av.container
import av.stream

from steadybrush.common.errors import DeviceError
from steadybrush.pipeline.media.stream import Packet
from steadybrush.pipeline.sources.live.inputs import LiveInput
from steadybrush.pipeline.sources.live.streams import READ_TIMEOUT_SECONDS

# Long enough to answer the operating system's permission prompt.
OPEN_TIMEOUT_SECONDS = 30
_CLOSE_TIMEOUT_SECONDS = 1
_POLL_SECONDS = 0.1
_RETRY_SECONDS = 0.002
# A stream clock that drifts this far from the system clock is resynchronized.
_MAX_DRIFT_SECONDS = 1.0
# Prerecorded media arrives in bursts, so it is allowed more.
_MAX_PRERECORDED_DRIFT_SECONDS = 5.0
_MAX_QUEUED_PREROLL_COUNT = 32
_SEGMENTED_DEMUXERS = ("hls", "dash")


@dataclass(frozen=True)
class ReceivedPacket:
    packet: Packet
    arrival_time: float
    """From `time.monotonic`."""
    clock_offset_seconds: float | None
    """`time.monotonic` minus the stream's clock, or None if that clock is unreliable."""
    is_preroll: bool = False
    """It precedes the start time, and is decoded only because later frames refer to it."""


class Connection:
    """One opening of `live_input`, which is abandoned when `stop` is set.

    FFmpeg cannot interrupt a call to a device, which blocks while the device is silent. So a daemon
    thread owns the container, and closes it whenever that call returns.
    """

    def __init__(self, live_input: LiveInput, stop: threading.Event) -> None:
        self.error: av.FFmpegError | None = None
        """What ended the packets before the end of the input."""
        self.start_seconds = -math.inf
        """On the stream's clock. Earlier frames are not shown."""
        self._input, self._stop = live_input, stop
        self._container: Future[av.container.InputContainer] = Future()
        self._selected_streams: queue.SimpleQueue[list[av.stream.Stream]] = queue.SimpleQueue()
        self._received: queue.SimpleQueue[ReceivedPacket | Exception | None] = queue.SimpleQueue()
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._run, name="steadybrush-demuxer", daemon=True)
        self._thread.start()

    @property
    def container(self) -> av.container.InputContainer:
        return self._container.result(0)

    def wait_until_open(self, timeout_seconds: float) -> None:
        deadline = time.monotonic() + timeout_seconds
        while wait([self._container], _POLL_SECONDS).not_done:
            if self._stop.is_set() or time.monotonic() > deadline:
                raise DeviceError(
                    f"cannot open {self._input.name}: no answer; "
                    "check that it is on and works in another program"
                )
        self._container.result()

    def receive_packets(self, streams: list[av.stream.Stream]) -> Iterator[ReceivedPacket]:
        """`streams[0]` drives the clock. Ends with the input, its first error or its timeout."""
        self._selected_streams.put(streams)
        # FFmpeg itself times out a network read.
        timeout_seconds = READ_TIMEOUT_SECONDS if self._input.is_device else math.inf
        last_time = time.monotonic()
        while not self._stop.is_set():
            try:
                received = self._received.get(timeout=_POLL_SECONDS)
            except queue.Empty:
                if time.monotonic() - last_time > timeout_seconds:
                    return
                continue
            if isinstance(received, av.FFmpegError):
                self.error = received
            elif isinstance(received, Exception):
                raise received
            if not isinstance(received, ReceivedPacket):
                return
            last_time = received.arrival_time
            yield received

    def close(self) -> None:
        """No packet or stream of the container may be used afterward."""
        if not self._closing.is_set():
            self._closing.set()
            self._selected_streams.put([])
            self._thread.join(_CLOSE_TIMEOUT_SECONDS)

    def _run(self) -> None:
        try:
            container = self._input.open()
        except Exception as error:
            self._container.set_exception(error)
            return
        with container:
            self._container.set_result(container)
            try:
                if streams := self._selected_streams.get():
                    self._queue_packets(streams)
                self._received.put(None)
            except Exception as error:
                self._received.put(error)
            self._closing.wait()

    def _queue_packets(self, streams: list[av.stream.Stream]) -> None:
        """It never waits for the decoder, so that no buffer hides latency."""
        # Prerecorded media, local or remote, is throttled to real time.
        is_prerecorded = self._input.is_finite or self.container.format.name in _SEGMENTED_DEMUXERS
        # With no audio to synchronize with, arrival times are better: HTTP MJPEG has no clock.
        uses_stream_clock = is_prerecorded or any(stream.type == "audio" for stream in streams)
        max_drift = _MAX_PRERECORDED_DRIFT_SECONDS if is_prerecorded else _MAX_DRIFT_SECONDS
        offset, due_time = None, 0.0
        for packet in self._seek_to_start(self._demux_packets(streams)):
            now, drives_clock = time.monotonic(), packet.stream_index == streams[0].index
            if (timestamp := packet.pts if packet.dts is None else packet.dts) is None:
                due_time = max(due_time + float(1 / self._input.frame_rate), now)
            else:
                seconds = float(timestamp * packet.time_base)
                if offset is None or (drives_clock and abs(seconds + offset - now) > max_drift):
                    offset = now - seconds
                due_time = seconds + offset
            if is_prerecorded and drives_clock:
                self._closing.wait(max(0, due_time - now))
            clock_offset = offset if uses_stream_clock else None
            self._received.put(ReceivedPacket(packet, time.monotonic(), clock_offset))

    def _seek_to_start(self, packets: Iterator[Packet]) -> Iterator[Packet]:
        """Queue the packets between a keyframe and the start time as preroll. Yield the rest."""
        if self._input.is_finite and self._input.start_seconds:
            origin = Fraction(self.container.start_time or 0, av.time_base)
            self.start_seconds = float(origin + self._input.start_seconds)
            # A raw stream or a server without range requests is read from its beginning.
            with suppress(av.FFmpegError):
                self.container.seek(int(self.start_seconds * av.time_base))
            for packet in packets:
                if packet.pts is None or float(packet.pts * packet.time_base) >= self.start_seconds:
                    # The clock starts only once the decoder has caught up.
                    self._wait_for_decoder(max_queued_count=0)
                    yield packet
                    break
                self._received.put(ReceivedPacket(packet, time.monotonic(), None, is_preroll=True))
                self._wait_for_decoder(max_queued_count=_MAX_QUEUED_PREROLL_COUNT)
        yield from packets

    def _wait_for_decoder(self, *, max_queued_count: int) -> None:
        while self._received.qsize() > max_queued_count and not self._closing.is_set():
            time.sleep(_RETRY_SECONDS)

    def _demux_packets(self, streams: list[av.stream.Stream]) -> Iterator[Packet]:
        while not self._closing.is_set():
            try:
                for packet in self.container.demux(*streams):
                    if self._closing.is_set():
                        return
                    if packet.size:
                        yield packet
                return
            except BlockingIOError:
                # A device may return EAGAIN between packets.
                time.sleep(_RETRY_SECONDS)
