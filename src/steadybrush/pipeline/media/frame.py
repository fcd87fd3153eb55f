"""The frame that flows from a source to a sink."""

from dataclasses import dataclass, replace
from enum import StrEnum
from fractions import Fraction
from typing import Self

import numpy as np
from numpy.typing import NDArray

from steadybrush.common.errors import InputError

type Pixels = NDArray[np.uint8]
type Size = tuple[int, int]
"""(width, height)."""

MAX_PIXELS = 8192 * 8192
MAX_SIDE = 100_000


class PixelFormat(StrEnum):
    """The values are FFmpeg's names."""

    RGB = "rgb24"
    """(H, W, 3), sRGB."""
    NV12 = "nv12"
    """(3·H / 2, W), limited-range BT.709, with even H and W: H rows of luma, then rows of
    interleaved U and V, one pair for each 2×2 pixels."""


@dataclass(frozen=True)
class Frame:
    """An upright image with square pixels, and its presentation time."""

    pixels: Pixels
    pixel_format: PixelFormat = PixelFormat.RGB
    time_seconds: Fraction = Fraction(0)
    duration_seconds: Fraction = Fraction(0)
    alpha: Pixels | None = None
    """(H, W), not premultiplied. Only an RGB frame has one."""
    arrival_time: float | None = None
    """For a live source, the `time.monotonic` at which the frame's packet was received."""
    original: Frame | None = None
    """For a stylized frame, the source frame that it was made from."""

    @classmethod
    def from_rgb_or_rgba(cls, pixels: Pixels) -> Self:
        if pixels.shape[2] == 3:
            return cls(pixels)
        return cls(pixels[..., :3], alpha=pixels[..., 3])

    @property
    def size(self) -> Size:
        row_count, width = self.pixels.shape[:2]
        return width, row_count * 2 // 3 if self.pixel_format is PixelFormat.NV12 else row_count

    def merge_alpha(self) -> Pixels:
        """Return (H, W, 4) RGBA, or `pixels` if the frame is opaque."""
        return self.pixels if self.alpha is None else np.dstack([self.pixels, self.alpha])

    def flatten_alpha(self) -> Pixels:
        """Return `pixels` composited over white."""
        if self.alpha is None:
            return self.pixels
        inverse = (255 - self.pixels) * self.alpha[..., None].astype(np.uint16)
        return (255 - (inverse + 127) // 255).astype(np.uint8)


def stack_horizontally(left: Frame, right: Frame) -> Frame:
    """Join two frames of one size, format and alpha. The result has the metadata of `right`."""
    alpha = None if right.alpha is None else np.hstack([right.alpha] * 2)
    return replace(right, pixels=np.hstack([left.pixels, right.pixels]), alpha=alpha)


def check_size(width: int, height: int, *, name: object) -> None:
    if width * height > MAX_PIXELS:
        raise InputError(
            f"{name} is {width}×{height}, past the limit of {MAX_PIXELS // 10**6} megapixels; "
            "scale it down first"
        )
    if max(width, height) > MAX_SIDE:
        raise InputError(
            f"{name} is {width}×{height}, past the limit of {MAX_SIDE:,} pixels a side; "
            "scale it down first"
        )


def limit_size(size: Size, max_side: int | None) -> Size:
    """Scale `size` down until neither dimension exceeds `max_side`."""
    if not max_side or max(size) <= max_side:
        return size
    return scale_size(size, max_side // 2 * 2 / max(size))


def scale_size(size: Size, scale: float) -> Size:
    """Round to even dimensions, which NV12 and H.264 require."""
    width, height = (max(2, 2 * round(length * scale / 2)) for length in size)
    return width, height
