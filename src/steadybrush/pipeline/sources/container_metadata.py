"""Read the metadata of a file that FFmpeg has opened."""

import sys
from typing import Literal

import av
import av.container
from av.stream import Discard, Disposition

from steadybrush.pipeline.media.attachments import list_fonts
from steadybrush.pipeline.media.metadata import ALL_TAGS, Metadata, parse_datetime

# Apple's tag is the time of capture, which an export does not reset as it does `creation_time`.
_TIME_TAGS = ("com.apple.quicktime.creationdate", "creation_time", "modification_date")
# Cameras write their settings and position into these.
_OMITTED_TAGS = ("comment", "keywords", "lyrics")
_AV_STEREO3D_2D, _AV_SPHERICAL_RECTILINEAR = 0, 4


def read_container_metadata(
    container: av.container.InputContainer, video: av.VideoStream
) -> Metadata:
    streams = container.streams
    tags = _normalize_tags(container.metadata)
    times = (parse_datetime(tags.get(name, "")) for name in _TIME_TAGS)
    timecodes = (
        _normalize_tags(metadata).get("timecode")
        for metadata in (video.metadata, tags, *(stream.metadata for stream in streams.data))
    )
    is_present = {
        # It would show the source as the thumbnail of the output.
        "cover art": any(stream.disposition & Disposition.attached_pic for stream in streams.video),
        # QuickTime also stores timecode in a data track, and chapters in a discarded one.
        "data tracks": any(
            stream.discard != Discard.all and (stream.name or "timecode" not in stream.metadata)
            for stream in streams.data
        ),
        "attachments": len(streams.attachments) > len(list_fonts(container)),
        **{name: name in tags for name in _OMITTED_TAGS},
        "360° projection": _read_enum(video, "spherical") not in (None, _AV_SPHERICAL_RECTILINEAR),
        "stereoscopic layout": _read_enum(video, "stereo_3d") not in (None, _AV_STEREO3D_2D),
    }
    return Metadata(
        creation_time=next(filter(None, times), None),
        tags={name: tags[name] for name in ALL_TAGS if name in tags},
        timecode=next(filter(None, timecodes), None),
        omitted=tuple(name for name, present in is_present.items() if present),
    )


def _read_enum(video: av.VideoStream, name: Literal["spherical", "stereo_3d"]) -> int | None:
    """Return the first field of the side data's C struct, which is its projection or layout."""
    content = video.codec_context.coded_side_data.get(name)
    return int.from_bytes(content[:4], sys.byteorder) if content else None


def _normalize_tags(tags: dict[str, str]) -> dict[str, str]:
    """Matroska's names are in upper case. Bytes in a legacy encoding become U+FFFD."""
    return {
        name.lower(): value.encode(errors="surrogateescape").decode(errors="replace")
        for name, value in tags.items()
        if value.strip()
    }
