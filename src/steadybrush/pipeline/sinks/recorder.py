"""Record live video and audio to a file that stays playable if the process is killed."""

import queue
import threading
from contextlib import ExitStack
from dataclasses import replace
from fractions import Fraction
from itertools import chain
from pathlib import Path

import av
import av.container

from steadybrush.common.errors import OutputError, format_error
from steadybrush.common.files import check_output
from steadybrush.common.locks import lock_output
from steadybrush.common.notes import NoteCallback
from steadybrush.pipeline.media.formats import Encoding, VideoCodec, VideoContainer
from steadybrush.pipeline.media.frame import Frame
from steadybrush.pipeline.media.stream import SourceInfo
from steadybrush.pipeline.sinks.audio_encoder import AudioEncoder
from steadybrush.pipeline.sinks.video_encoder import VideoEncoder

_TIME_BASE = Fraction(1, 1000)
_MAX_QUEUED_FRAMES = 30
_MAX_LEADING_AUDIO_FRAMES = 200
_OWNER_ONLY = 0o600
# Self-contained fragments of half a second each. On closing, `hybrid_fragmented` indexes them as a
# regular MP4 or MOV, which editors need.
_FRAGMENT_OPTIONS = {
    "mp4": {
        "movflags": "+hybrid_fragmented+empty_moov+default_base_moof",
        "frag_duration": "500000",
    },
    "mov": {"movflags": "+hybrid_fragmented+empty_moov", "frag_duration": "500000"},
    # `VideoEncoder.correct_level` edits the header, which would invalidate its checksum.
    "matroska": {"cluster_time_limit": "500", "write_crc32": "0"},
    "webm": {"cluster_time_limit": "500"},
}
_LOW_LATENCY_MUXER_OPTIONS = {"flush_packets": "1", "max_interleave_delta": "500000"}
_LOW_LATENCY_CODEC_OPTIONS = {
    "libx264": {"tune": "zerolatency", "g": "60"},
    "libvpx-vp9": {"lag-in-frames": "0", "g": "60"},
}


def select_recording_format(path: Path, encoding: Encoding) -> tuple[VideoContainer, VideoCodec]:
    container_format, codec = encoding.select_format(path)
    if container_format.muxer not in _FRAGMENT_OPTIONS:
        raise OutputError(f"cannot record to {path}; end the name in .mp4, .mov, .mkv or .webm")
    options = codec.options | _LOW_LATENCY_CODEC_OPTIONS.get(codec.encoder, {})
    return container_format, replace(codec, options=options)


class Recorder:
    """Encodes one recording in its own thread, and drops frames instead of blocking the caller.

    It locks `path` at once, but creates or replaces the file only for the first frame.
    """

    def __init__(
        self,
        path: Path,
        source: SourceInfo,
        encoding: Encoding,
        *,
        overwrite: bool,
        on_note: NoteCallback,
    ) -> None:
        self.path, self.dropped_count, self.is_empty = path, 0, True
        self.error: Exception | None = None
        self._source, self._overwrite, self._on_note = source, overwrite, on_note
        self._container_format, self._codec = select_recording_format(path, encoding)
        self._queue: queue.SimpleQueue[Frame | av.AudioFrame | None] = queue.SimpleQueue()
        self._free_slots = threading.Semaphore(_MAX_QUEUED_FRAMES)
        with ExitStack() as stack:
            stack.enter_context(lock_output(path))
            check_output(path, overwrite=overwrite)
            self._lock = stack.pop_all()
        self._thread = threading.Thread(target=self._run, name="steadybrush-recorder")
        self._thread.start()

    @property
    def warning(self) -> str | None:
        """What a closed recording lacks."""
        if self.is_empty and not self.error:
            return f"{self.path} was not written: no frame arrived"
        if self.dropped_count and not self.error:
            return f"{self.path} lacks {self.dropped_count} frames: the encoder fell behind"
        return None

    def enqueue(self, item: Frame | av.AudioFrame) -> None:
        if self.error:
            return
        if not isinstance(item, Frame):
            self._queue.put(item)
        elif self._free_slots.acquire(blocking=False):
            self.is_empty = False
            self._queue.put(replace(item, original=None))
        else:
            self.dropped_count += 1

    def close(self) -> None:
        """Wait for the queued frames, of which there are at most `_MAX_QUEUED_FRAMES`."""
        self._queue.put(None)
        self._thread.join()

    def _run(self) -> None:
        try:
            with self._lock:
                self._write_file()
        except FileExistsError:
            self.error = OutputError(
                f"{self.path} already exists: another process created it; choose another name"
            )
        except (av.FFmpegError, OSError) as error:
            self.error = OutputError(
                f"recording to {self.path} stopped: {format_error(error)}; "
                "free some space or choose another directory"
            )
        except Exception as error:
            self.error = error

    def _write_file(self) -> None:
        leading_audio: list[av.AudioFrame] = []
        while isinstance(first := self._queue.get(), av.AudioFrame):
            leading_audio = [*leading_audio[-_MAX_LEADING_AUDIO_FRAMES:], first]
        if not first:
            return
        muxer, target = self._container_format.muxer, self.path.resolve()
        options = _FRAGMENT_OPTIONS[muxer] | _LOW_LATENCY_MUXER_OPTIONS
        target.touch(_OWNER_ONLY, exist_ok=self._overwrite)
        try:
            # FFmpeg truncates the file only once the encoders have opened.
            with av.open(f"file:{target}", "w", muxer, container_options=options) as output:
                video = self._encode_items(output, first, leading_audio)
            video.correct_level(target)
        finally:
            if target.is_file() and not target.stat().st_size:
                target.unlink()

    def _encode_items(
        self, output: av.container.OutputContainer, first: Frame, leading_audio: list[av.AudioFrame]
    ) -> VideoEncoder:
        start = first.time_seconds
        video = VideoEncoder(
            output,
            self._codec,
            first,
            frame_rate=self._source.frame_rate,
            time_base=_TIME_BASE,
            on_note=self._on_note,
        )
        audio_codec = self._source.has_audio and self._container_format.audio_encoder
        audio = AudioEncoder(output, audio_codec, 2, pad_start=True) if audio_codec else None
        for item in chain([first], leading_audio, iter(self._queue.get, None)):
            if isinstance(item, Frame):
                video.write(replace(item, time_seconds=item.time_seconds - start))
                self._free_slots.release()
            elif audio and item.pts is not None:
                item.pts -= round(start / item.time_base)
                if item.pts >= 0:
                    output.mux(list(audio.encode(item)))
        video.flush()
        if audio:
            output.mux(list(audio.encode(None)))
        return video
