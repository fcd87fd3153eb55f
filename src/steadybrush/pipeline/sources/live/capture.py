"""The source of a live job: the latest video frame, and audio."""

import math
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing

from steadybrush.common.errors import DeviceError
from steadybrush.common.notes import NoteCallback
from steadybrush.pipeline.media.excerpt import Excerpt
from steadybrush.pipeline.media.frame import Frame, PixelFormat
from steadybrush.pipeline.media.stream import MediaItem, SourceInfo
from steadybrush.pipeline.sources.decoder import VideoDecoder
from steadybrush.pipeline.sources.files import read_first_frame
from steadybrush.pipeline.sources.live.buffer import CaptureBuffer
from steadybrush.pipeline.sources.live.inputs import LiveInput
from steadybrush.pipeline.sources.live.reader import InputReader

_POLL_SECONDS = 0.1
_FIRST_FRAME_TIMEOUT_SECONDS = 15


class CaptureSource:
    """Drops the frames that its consumer is too slow for. `microphone` replaces the audio of
    `camera`. Reading ends with the video, after `duration_seconds`, or when `stop` is set."""

    def __init__(
        self,
        camera: LiveInput,
        microphone: LiveInput | None,
        *,
        excerpt: Excerpt,
        loop: bool,
        duration_seconds: float | None,
        stop: threading.Event,
        on_note: NoteCallback,
    ) -> None:
        self._camera, self._duration_seconds, self._stop = camera, duration_seconds, stop
        self._microphone, self._on_note = microphone, on_note
        self._loop, self._readers = loop, ExitStack()
        self._open_video()
        self.info = SourceInfo(
            name=camera.name,
            stem="steadybrush",
            files=camera.files + (microphone.files if microphone else []),
            excerpt=excerpt,
            has_audio=bool(microphone) or self._video_reader.has_audio,
            frame_rate=camera.frame_rate,
        )

    @property
    def is_connected(self) -> bool:
        return self._video_reader.is_connected

    @property
    def dropped_count(self) -> int:
        return self._buffer.dropped_count

    def probe_frame(self, pixel_format: PixelFormat) -> Frame:
        """Return a frame with the size and format that `read` will yield, to compile for.

        A file or a recording at a URL plays from `read`, so that none of it is dropped meanwhile.
        """
        if self._camera.is_file:
            return read_first_frame(self._camera.files[0], self.info.excerpt, pixel_format)
        self._start_readers(pixel_format)
        if not (frame := self._buffer.take_frame(_FIRST_FRAME_TIMEOUT_SECONDS)):
            raise DeviceError(
                f"{self.info.name} opened but sent no frame; check that it works in a player"
            )
        if self._camera.is_finite:
            self._readers.close()
            self._open_video()
        return frame

    def read(self, pixel_format: PixelFormat) -> Iterator[MediaItem]:
        # Frames that arrived since `probe_frame` were not offered to the consumer.
        self._buffer.dropped_count = 0
        self._start_readers(pixel_format)
        deadline = time.monotonic() + (self._duration_seconds or math.inf)
        while not self._stop.is_set() and time.monotonic() < deadline:
            has_ended = self._buffer.has_ended
            frame = self._buffer.take_frame(_POLL_SECONDS)
            yield from self._buffer.take_audio()
            if frame:
                yield frame
            elif has_ended:
                return
        yield from self._buffer.take_audio()

    def close(self) -> None:
        self._readers.close()

    def _open_video(self) -> None:
        self._buffer, self._is_started = CaptureBuffer(), False
        self._video_reader = self._open_reader(self._camera, reads_audio=not self._microphone)

    def _open_reader(self, live_input: LiveInput, *, reads_audio: bool) -> InputReader:
        reader = InputReader(
            live_input,
            self._buffer,
            loop=self._loop,
            reads_audio=reads_audio,
            on_note=self._on_note,
        )
        return self._readers.enter_context(closing(reader))

    def _start_readers(self, pixel_format: PixelFormat) -> None:
        if self._is_started:
            return
        self._is_started, origin_time = True, time.monotonic()
        decoder = VideoDecoder(
            name=self.info.name,
            max_side=self.info.excerpt.max_side,
            pixel_format=pixel_format,
            on_note=self._on_note,
        )
        self._video_reader.start(origin_time, decoder)
        if self._microphone:
            # Opened only now: audio that the driver had buffered would make its clock late.
            self._open_reader(self._microphone, reads_audio=True).start(origin_time, None)
