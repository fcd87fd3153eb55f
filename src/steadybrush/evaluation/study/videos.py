"""Check that a browser can play a study's video, by decoding all of it."""

from dataclasses import dataclass
from pathlib import Path

from steadybrush.common.errors import InputError
from steadybrush.pipeline.media.excerpt import Excerpt
from steadybrush.pipeline.sources.base import create_no_frames_error, read_frames
from steadybrush.pipeline.sources.containers import select_video_stream
from steadybrush.pipeline.sources.files import open_source

BROWSER_SUFFIXES = (".mp4", ".m4v", ".webm")
_BROWSER_CONTAINERS = {"mp4", "webm"}
_BROWSER_CODECS = ("h264", "vp8", "vp9", "av1")
# The pixels are discarded, so the smallest size makes the color conversion cheapest.
_PROBE_EXCERPT = Excerpt(max_side=16)


@dataclass(frozen=True)
class Video:
    path: Path
    last_frame_seconds: float
    """The presentation time of the last frame."""
    duration_seconds: float


def probe_video(path: Path) -> Video:
    """Raises InputError if the file is damaged, or has a format that some browser lacks."""
    if path.suffix.lower() not in BROWSER_SUFFIXES:
        raise InputError(f"{path} is not MP4 or WebM; convert it to H.264 in MP4")
    notes: list[str] = []
    with open_source(path, _PROBE_EXCERPT, on_note=notes.append) as source:
        container = source.info.container
        if container is None or _BROWSER_CONTAINERS.isdisjoint(container.format.name.split(",")):
            raise InputError(f"{path} is not MP4 or WebM inside; convert it to H.264 in MP4")
        codec = select_video_stream(container, path).codec_context.codec.canonical_name
        if codec not in _BROWSER_CODECS:
            raise InputError(f"{path} is {codec}, which not all browsers play; convert it to H.264")
        last_frame = max(read_frames(source), key=lambda frame: frame.time_seconds, default=None)
        if last_frame is None:
            raise create_no_frames_error(source)
    if any(note.startswith("damaged") for note in notes):
        raise InputError(f"{path} has damaged video packets; copy or export it again")
    end_seconds = last_frame.time_seconds + last_frame.duration_seconds
    return Video(path, float(last_frame.time_seconds), float(end_seconds))
