"""What a source gives to a sink: a stream of items, and the properties of that stream."""

from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
import av.container

from steadybrush.pipeline.media.excerpt import Excerpt
from steadybrush.pipeline.media.frame import Frame
from steadybrush.pipeline.media.metadata import Metadata

type Packet = av.Packet[Any]
type MediaItem = Frame | Packet | av.AudioFrame
"""A video frame, an encoded audio or subtitle packet of a file, or decoded live audio."""


@dataclass(frozen=True, kw_only=True)
class SourceInfo:
    name: str
    """For messages. It never contains credentials."""
    stem: str
    """The base of the default output name."""
    files: list[Path]
    """Every file that the source reads, none of which may be overwritten."""
    excerpt: Excerpt
    is_still: bool = False
    has_audio: bool = False
    frame_rate: Fraction = Fraction(25)
    time_base: Fraction = Fraction(1, 1000)
    duration_seconds: float | None = None
    """Of the entire input, if it declares one."""
    container: av.container.InputContainer | None = None
    """The container that the source's packets belong to."""
    video_stream: av.VideoStream | None = None
    """The stream of `container` that the frames are from."""
    read_metadata: Callable[[], Metadata] = Metadata
    """Call it while the source is open and no other thread reads from it. It is a function
    because a PNG may store its metadata after its pixels."""

    def estimate_frame_count(self) -> int | None:
        if self.duration_seconds is None:
            return None
        end_seconds = min(self.duration_seconds, self.excerpt.end_seconds or self.duration_seconds)
        return round((end_seconds - self.excerpt.start_seconds) * self.frame_rate)
