"""The buffer between a live source's reader threads and its consumer."""

import threading
from collections import deque

import av

from steadybrush.pipeline.media.frame import Frame

# About 40 seconds of AAC, which outlasts any pause of the consumer for compilation.
_MAX_AUDIO_FRAMES = 2000


class CaptureBuffer:
    """Keeps only the latest video frame, and all audio."""

    def __init__(self) -> None:
        self.dropped_count = 0
        self.has_ended = False
        self._frame: Frame | None = None
        self._audio: deque[av.AudioFrame] = deque(maxlen=_MAX_AUDIO_FRAMES)
        self._error: BaseException | None = None
        self._changed = threading.Condition()

    def put_frame(self, frame: Frame) -> None:
        with self._changed:
            self.dropped_count += self._frame is not None
            self._frame = frame
            self._changed.notify_all()

    def put_audio(self, audio: av.AudioFrame) -> None:
        self._audio.append(audio)

    def count_dropped_frame(self) -> None:
        with self._changed:
            self.dropped_count += 1

    def end_capture(self, error: BaseException | None) -> None:
        with self._changed:
            self.has_ended, self._error = True, self._error or error
            self._changed.notify_all()

    def take_frame(self, timeout_seconds: float) -> Frame | None:
        """Remove and return the latest frame. Raise the error that ended the capture, if any."""
        with self._changed:
            self._changed.wait_for(lambda: self._frame or self.has_ended, timeout_seconds)
            if self._error:
                raise self._error
            frame, self._frame = self._frame, None
            return frame

    def take_audio(self) -> list[av.AudioFrame]:
        return [self._audio.popleft() for _ in range(len(self._audio))]
