"""The stage between a source and its sinks, which file, batch and live jobs share."""

from collections import deque
from collections.abc import Iterable, Iterator

from steadybrush.pipeline.media.frame import Frame, stack_horizontally
from steadybrush.pipeline.media.stream import MediaItem
from steadybrush.pipeline.sources.mask import MaskReader
from steadybrush.pipeline.stylizer.stylizer import FrameStylizer, PendingFrame


def stylize_items(
    items: Iterable[MediaItem],
    stylizer: FrameStylizer,
    *,
    mask_reader: MaskReader | None,
    side_by_side: bool,
    still: bool = False,
) -> Iterator[MediaItem]:
    """Yield `items` in order, with each frame stylized. Up to `stylizer.depth` are in flight."""
    in_flight: deque[tuple[MediaItem, PendingFrame | None]] = deque()

    def collect_item() -> MediaItem:
        item, pending = in_flight.popleft()
        if not (pending and isinstance(item, Frame)):
            return item
        return stack_horizontally(item, pending()) if side_by_side else pending()

    for item in items:
        pending = None
        if isinstance(item, Frame):
            mask = mask_reader.read_mask(item) if mask_reader else None
            pending = stylizer.submit_frame(item, mask, still=still)
        in_flight.append((item, pending))
        while len(in_flight) >= stylizer.depth:
            yield collect_item()
    while in_flight:
        yield collect_item()
