"""The interface of every source."""

from collections.abc import Iterator
from typing import Protocol

from steadybrush.common.errors import InputError
from steadybrush.pipeline.media.frame import Frame, PixelFormat
from steadybrush.pipeline.media.stream import MediaItem, SourceInfo


class Source(Protocol):
    """An open input, which can be read once."""

    info: SourceInfo

    def read(self, pixel_format: PixelFormat) -> Iterator[MediaItem]:
        """Yield frames of one size and format. No packet precedes the first frame.

        `pixel_format` is a preference. Images, and video with alpha or odd dimensions, are RGB.
        """
        ...

    def close(self) -> None: ...


def read_frames(source: Source, pixel_format: PixelFormat = PixelFormat.RGB) -> Iterator[Frame]:
    return (item for item in source.read(pixel_format) if isinstance(item, Frame))


def create_no_frames_error(source: Source) -> InputError:
    name, excerpt = source.info.name, source.info.excerpt
    if excerpt.start or excerpt.end_seconds:
        return InputError(
            f"{name} has no frames in that time range; check `start_seconds` and `end_seconds`"
        )
    return InputError(f"{name} has no readable frames; check that it opens in a player")
