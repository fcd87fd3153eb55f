"""Resolve the name of a live input to a file, a stream or a device, and open it."""

import os
from fractions import Fraction
from pathlib import Path

import av
import av.container

from steadybrush.common.errors import InputError
from steadybrush.common.urls import is_url, redact_urls
from steadybrush.pipeline.media.frame import Size
from steadybrush.pipeline.media.timestamps import to_fraction
from steadybrush.pipeline.sources.containers import open_container, select_video_stream
from steadybrush.pipeline.sources.live.devices import Device, MediaType, find_device, open_device
from steadybrush.pipeline.sources.live.streams import check_stream_url, open_stream

_DEFAULT_FRAME_RATE = Fraction(30)
# With no declared frame rate and few frames to measure, FFmpeg guesses the time base's inverse.
_MAX_LIVE_FRAME_RATE = 240


class LiveInput:
    """`source` is a URL, a file, or a device's index or part of its name."""

    def __init__(
        self,
        source: str,
        media_type: MediaType,
        *,
        camera_size: Size = (1280, 720),
        start_seconds: Fraction = Fraction(0),
    ) -> None:
        self.media_type, self.start_seconds = media_type, start_seconds
        self._source, self._camera_size = source, camera_size
        self._device: Device | None = None
        self.is_file = os.path.isfile(source)
        self.is_finite = self.is_file
        """A file, or a recording at a URL. `open` updates it."""
        self.frame_rate = _DEFAULT_FRAME_RATE
        """`open` updates it."""
        if self.is_file:
            self.name = Path(source).name
        elif is_url(source):
            check_stream_url(source)
            self.name = redact_urls(source)
        else:
            self._device = find_device(source, media_type)
            self.name = self._device.name

    @property
    def is_device(self) -> bool:
        return self._device is not None

    @property
    def files(self) -> list[Path]:
        return [Path(self._source)] if self.is_file else []

    def open(self) -> av.container.InputContainer:
        """It may block indefinitely. Use a `Connection` for a timeout."""
        if self._device:
            container = open_device(self._device, self.media_type, self._camera_size)
        elif self.is_file:
            container = open_container(Path(self._source))
        else:
            container = open_stream(self._source)
            self.is_finite = bool(container.duration)
        try:
            self._inspect_streams(container)
        except InputError:
            container.close()
            raise
        return container

    def _inspect_streams(self, container: av.container.InputContainer) -> None:
        if not any(
            stream.type == self.media_type and stream.codec_context for stream in container.streams
        ):
            raise InputError(
                f"{self.name} has no {self.media_type} that FFmpeg can read; name another"
            )
        if self.media_type == "video":
            requested = Fraction(container.options.get("framerate", _DEFAULT_FRAME_RATE))
            video = select_video_stream(container, self.name)
            guessed = to_fraction(video.guessed_rate, default=requested)
            is_plausible = self.is_finite or guessed <= _MAX_LIVE_FRAME_RATE
            self.frame_rate = guessed if is_plausible else requested
