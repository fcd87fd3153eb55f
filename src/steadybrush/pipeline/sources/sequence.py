"""Read an image sequence as a video."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from fractions import Fraction
from functools import cache
from itertools import pairwise
from pathlib import Path

from steadybrush.common.errors import InputError
from steadybrush.common.notes import NoteCallback
from steadybrush.pipeline.media.excerpt import Excerpt
from steadybrush.pipeline.media.frame import Frame, PixelFormat
from steadybrush.pipeline.media.metadata import Metadata
from steadybrush.pipeline.media.sequences import FRAME_NUMBER
from steadybrush.pipeline.media.stream import SourceInfo

_MAX_LISTED_GAPS = 5


class SequenceSource:
    def __init__(
        self,
        pattern: Path,
        excerpt: Excerpt,
        numbered_files: list[tuple[int, Path]],
        read_image: Callable[[Path, Excerpt, PixelFormat, NoteCallback], Frame],
        read_metadata: Callable[[Path], Metadata],
        on_note: NoteCallback,
    ) -> None:
        # Every image would repeat the same notes.
        self._read_image, self._on_note = read_image, cache(on_note)
        files = [file for _, file in numbered_files]
        if note := _describe_gaps([number for number, _ in numbered_files]):
            on_note(note)
        frame_rate = Fraction(excerpt.frame_rate).limit_denominator(1001)
        self.info = SourceInfo(
            name=str(pattern),
            stem=FRAME_NUMBER.sub("", pattern.stem).strip("-_. ") or pattern.resolve().parent.name,
            files=files,
            excerpt=excerpt,
            frame_rate=frame_rate,
            time_base=1 / frame_rate,
            duration_seconds=float(len(files) / frame_rate),
            read_metadata=lambda: read_metadata(files[0]),
        )

    def read(self, pixel_format: PixelFormat) -> Iterator[Frame]:
        excerpt, duration, size = self.info.excerpt, self.info.time_base, None
        for index, file in enumerate(self.info.files):
            seconds = index * duration
            if seconds < excerpt.start or excerpt.is_past_end(seconds):
                continue
            frame = self._read_image(
                file, Excerpt(max_side=excerpt.max_side), PixelFormat.RGB, self._on_note
            )
            if frame.size != (size := size or frame.size):
                raise InputError(
                    f"{file} differs in size from the frames before it; resize them to one size"
                )
            yield replace(frame, time_seconds=seconds - excerpt.start, duration_seconds=duration)

    def close(self) -> None:
        """Each image is closed as soon as it has been read."""


def _describe_gaps(numbers: list[int]) -> str | None:
    gaps = [range(left + 1, right) for left, right in pairwise(numbers) if right > left + 1]
    if not gaps:
        return None
    labels = [
        str(gap[0]) if gap[0] == gap[-1] else f"{gap[0]}-{gap[-1]}"
        for gap in gaps[:_MAX_LISTED_GAPS]
    ]
    if len(gaps) > _MAX_LISTED_GAPS:
        labels.append(f"and {len(gaps) - _MAX_LISTED_GAPS} more gaps")
    return (
        f"frames missing from the sequence: {', '.join(labels)}; the others were joined with no gap"
    )
