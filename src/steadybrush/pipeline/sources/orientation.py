"""Turn a display matrix into FFmpeg filters."""

import math
import struct
from typing import NamedTuple

from steadybrush.pipeline.media.filters import FilterSpec

# FFmpeg's own tools treat an angle within this of a right angle as that angle.
_TOLERANCE_DEGREES = 1


class Orientation(NamedTuple):
    filters: list[FilterSpec]
    """A transposition and flips, which are lossless."""
    is_transposed: bool = False
    clockwise_radians: float = 0
    """The rotation that follows `filters`, if the matrix is not at a right angle."""


def parse_display_matrix(matrix: bytes | None) -> Orientation:
    if not matrix:
        return Orientation([])
    # The matrix maps (x, y) to (a·x + c·y, b·x + d·y).
    a, b, _, c, d = struct.unpack_from("=5i", matrix)
    radians = math.atan2(b, a)
    if abs(math.remainder(math.degrees(radians), 90)) > _TOLERANCE_DEGREES:
        return Orientation([("vflip", {})] if a * d < b * c else [], clockwise_radians=radians)
    is_transposed = abs(b) > abs(a)
    filters: list[FilterSpec] = [("transpose", {"dir": "cclock_flip"})] if is_transposed else []
    x_sign, y_sign = (c, b) if is_transposed else (a, d)
    flips = (("hflip", x_sign), ("vflip", y_sign))
    return Orientation(filters + [(name, {}) for name, sign in flips if sign < 0], is_transposed)
