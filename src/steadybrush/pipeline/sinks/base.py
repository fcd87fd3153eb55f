"""The interface of every sink."""

from typing import Protocol

from steadybrush.pipeline.media.stream import MediaItem


class Sink(Protocol):
    """An open output. The context manager that opened it finalizes it, or discards it on error."""

    def write(self, item: MediaItem) -> None:
        """Consume a frame of any pixel format, or another item that the sink may ignore.

        A sink of a live job must return without blocking.
        """
        ...
