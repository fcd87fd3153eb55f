"""Write the source's metadata into a container, and name what it cannot hold."""

from collections.abc import Iterable

import av
import av.container
import av.stream
from av.stream import Disposition

from steadybrush.common.notes import NoteCallback
from steadybrush.pipeline.media.attachments import list_fonts
from steadybrush.pipeline.media.formats import VideoContainer
from steadybrush.pipeline.media.frame import Frame
from steadybrush.pipeline.media.metadata import Metadata
from steadybrush.pipeline.media.stream import SourceInfo
from steadybrush.pipeline.media.timecode import shift_timecode

_TRACK_FLAGS = (
    Disposition.forced
    | Disposition.comment
    | Disposition.dub
    | Disposition.original
    | Disposition.hearing_impaired
    | Disposition.visual_impaired
)
_MAX_LOOP_COUNT = 65_535


def create_loop_options(metadata: Metadata, container_format: VideoContainer) -> dict[str, str]:
    """Return the muxer's options. An animation that is made from a video loops forever."""
    if not container_format.is_animation:
        return {}
    loop = metadata.play_count or 0
    if loop and container_format.muxer == "gif":
        # GIF counts the repetitions after the first play, and -1 selects none.
        loop = loop - 1 or -1
    return {"loop": str(min(loop, _MAX_LOOP_COUNT))}


def write_metadata(
    output: av.container.OutputContainer,
    container_format: VideoContainer,
    source: SourceInfo,
    metadata: Metadata,
    first: Frame,
) -> list[str]:
    """Call after the video stream has been added. Return the names of what was left out."""
    supported_tags, is_animation = container_format.tags, container_format.is_animation
    output.metadata.update(
        {name: tag for name, tag in metadata.tags.items() if name in supported_tags}
    )
    omitted = [name for name in metadata.tags if name not in supported_tags]
    if metadata.creation_time and is_animation:
        omitted.append("creation time")
    elif metadata.creation_time:
        output.metadata["creation_time"] = metadata.creation_time.isoformat()
    if metadata.timecode:
        start = source.excerpt.start
        frame_count = round((start + first.time_seconds) * source.frame_rate) if start else 0
        timecode = shift_timecode(metadata.timecode, frame_count, source.frame_rate)
        if timecode and not is_animation:
            output.streams.video[0].metadata["timecode"] = timecode
        else:
            omitted.append("timecode")
    if metadata.play_count not in (None, 1) and not is_animation:
        omitted.append("looping")
    if source.video_stream and not is_animation:
        copy_track_tags(source.video_stream, output.streams.video[0])
    if source.container and (fonts := list_fonts(source.container)):
        if container_format.holds_attachments:
            for font in fonts:
                output.add_attachment(font.name or "font", font.mimetype or "font/ttf", font.data)
        else:
            omitted.append("subtitle fonts")
    for stream in output.streams:
        lost_flags = stream.disposition & _TRACK_FLAGS & ~container_format.track_flags
        omitted += [f"{flag.name} track flag" for flag in lost_flags]
    return [*omitted, *metadata.omitted]


def copy_track_tags(source: av.stream.Stream, target: av.stream.Stream) -> None:
    """Copy the name and the language. Other tags can reveal a recording's location or device."""
    tags = {name.lower(): value for name, value in source.metadata.items()}
    # FFmpeg reads the title of an MP4 track as `name`.
    if title := tags.get("title") or tags.get("name"):
        target.metadata["title"] = title
    if language := tags.get("language"):
        target.metadata["language"] = language
    # Some programs store a track's name only here.
    if "handler_name" in tags and target.container.format.name in ("mp4", "mov"):
        target.metadata["handler_name"] = tags["handler_name"]


def note_omitted_metadata(names: Iterable[str], on_note: NoteCallback) -> None:
    if labels := dict.fromkeys(name.replace("_", " ") for name in names):
        on_note(f"metadata left out: {', '.join(labels)}")
