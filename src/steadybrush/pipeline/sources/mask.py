"""Read a mask from an image or a video."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from fractions import Fraction
from pathlib import Path

import numpy as np
from PIL import Image

from steadybrush.common.files import StrPath
from steadybrush.pipeline.media.excerpt import Excerpt
from steadybrush.pipeline.media.frame import Frame, Pixels
from steadybrush.pipeline.sources.base import Source, create_no_frames_error, read_frames
from steadybrush.pipeline.sources.files import open_source

# Containers round timestamps differently, so a mask frame may be just after its video frame.
_TIME_TOLERANCE_SECONDS = Fraction(1, 250)


class MaskReader:
    """White, or the opaque part of a frame with alpha, is stylized. The last frame repeats."""

    def __init__(self, source: Source, start_seconds: Fraction) -> None:
        self.files = source.info.files
        self._frames, self._start_seconds = read_frames(source), start_seconds
        if not (first := next(self._frames, None)):
            raise create_no_frames_error(source)
        self._current, self._next = first, next(self._frames, None)
        self._mask: Pixels | None = None

    def read_mask(self, frame: Frame) -> Pixels:
        """Return the (H, W) mask at the time and size of `frame`. Times must not decrease."""
        seconds = frame.time_seconds + self._start_seconds + _TIME_TOLERANCE_SECONDS
        while self._next and self._next.time_seconds <= seconds:
            self._current, self._next, self._mask = self._next, next(self._frames, None), None
        if self._mask is None:
            mask = _extract_mask(self._current).resize(frame.size, Image.Resampling.BILINEAR)
            self._mask = np.asarray(mask)
        return self._mask


@contextmanager
def open_mask(path: StrPath | None, excerpt: Excerpt) -> Iterator[MaskReader | None]:
    if path is None:
        yield None
        return
    # Read from zero: the mask frame in effect at the start may have a much earlier timestamp.
    with open_source(Path(path), replace(excerpt, start_seconds=0, end_seconds=None)) as source:
        yield MaskReader(source, excerpt.start)


def _extract_mask(frame: Frame) -> Image.Image:
    if frame.alpha is not None and frame.alpha.min() < 255:
        return Image.fromarray(frame.alpha)
    return Image.fromarray(frame.pixels).convert("L")
