"""The sink that a live job's recordings are started and stopped on."""

import threading
from collections import deque
from pathlib import Path

import av

from steadybrush.common.notes import NoteCallback
from steadybrush.pipeline.media.formats import Encoding
from steadybrush.pipeline.media.frame import Frame
from steadybrush.pipeline.media.stream import MediaItem, SourceInfo
from steadybrush.pipeline.sinks.recorder import Recorder

# Audio arrives before the stylized frame of the same time, so a new recording needs recent audio.
_RECENT_AUDIO_FRAMES = 150


class RecordingSink:
    """`start_recording` and `stop_recording` may be called from any thread.

    With `is_only_output`, `write` raises a recording's error. Otherwise the other outputs continue.
    """

    def __init__(
        self, source: SourceInfo, encoding: Encoding, on_note: NoteCallback, *, is_only_output: bool
    ) -> None:
        self.encoding = encoding
        self.recorders: list[Recorder] = []
        """One for each recording so far."""
        self._source, self._on_note, self._is_only_output = source, on_note, is_only_output
        self._active: Recorder | None = None
        self._is_closed = False
        self._recent_audio: deque[av.AudioFrame] = deque(maxlen=_RECENT_AUDIO_FRAMES)
        self._lock = threading.Lock()

    @property
    def is_recording(self) -> bool:
        return self._active is not None

    def write(self, item: MediaItem) -> None:
        with self._lock:
            if (recorder := self._active) and isinstance(item, Frame | av.AudioFrame):
                recorder.enqueue(item)
            elif isinstance(item, av.AudioFrame):
                self._recent_audio.append(item)
        if recorder and recorder.error:
            if self._is_only_output:
                raise recorder.error
            self._on_note(str(recorder.error))
            self.stop_recording()

    def start_recording(self, path: Path, *, overwrite: bool = False) -> None:
        with self._lock:
            if self._active or self._is_closed:
                return
            self._active = recorder = Recorder(
                path, self._source, self.encoding, overwrite=overwrite, on_note=self._on_note
            )
            while self._recent_audio:
                recorder.enqueue(self._recent_audio.popleft())
            self.recorders.append(recorder)
        self._on_note(f"recording to {path}")

    def stop_recording(self) -> None:
        with self._lock:
            recorder, self._active = self._active, None
        if not recorder:
            return
        recorder.close()
        if warning := recorder.warning:
            self._on_note(warning)

    def close(self) -> None:
        """Also wait for a recording that another thread is stopping."""
        self._is_closed = True
        self.stop_recording()
        for recorder in self.recorders:
            recorder.close()
