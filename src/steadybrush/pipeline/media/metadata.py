"""What a file declares about playback, editing and sorting, independent of its format.

It never holds a location or identifies a device, so no sink can write those.
"""

from dataclasses import dataclass, field
from datetime import datetime

# Tags have FFmpeg's names.
BASIC_TAGS = ("title", "artist", "album", "genre", "date", "copyright")
ITUNES_TAGS = (
    *BASIC_TAGS,
    *("description", "synopsis", "album_artist", "composer", "grouping", "track", "disc"),
    *("show", "network", "season_number", "episode_id", "episode_sort"),
)
ALL_TAGS = (*ITUNES_TAGS, "rating", "sort_name", "sort_artist", "sort_album", "sort_show")


@dataclass(frozen=True, kw_only=True)
class Metadata:
    creation_time: datetime | None = None
    """Naive if the file declares no time zone."""
    tags: dict[str, str] = field(default_factory=dict)
    """The keys are from `ALL_TAGS`."""
    timecode: str | None = None
    """Of the input's first frame."""
    dpi: tuple[float, float] | None = None
    play_count: int | None = None
    """How often an animation plays, where 0 is forever. None if the file does not declare it."""
    omitted: tuple[str, ...] = ()
    """For a note: what else the file holds, which no output receives."""


def parse_datetime(text: str) -> datetime | None:
    """Parse ISO 8601. Devices without a clock write zeros or blanks, for which this is None."""
    try:
        return datetime.fromisoformat(text.strip())
    except ValueError:
        return None
