"""SMPTE timecode arithmetic."""

import re
from fractions import Fraction

_TIMECODE = re.compile(r"(\d+):(\d\d):(\d\d)([:;.])(\d+)")
# QuickTime stores the frame rate of a timecode in one byte.
_MAX_FRAME_RATE = 255


def shift_timecode(timecode: str, frame_count: int, frame_rate: Fraction) -> str | None:
    """Return the timecode `frame_count` frames later, or None if it is invalid at `frame_rate`."""
    match, rate = _TIMECODE.fullmatch(timecode), round(frame_rate)
    if not match or not 1 <= rate <= _MAX_FRAME_RATE:
        return None
    hours, minutes, seconds, frames = map(int, match.group(1, 2, 3, 5))
    is_drop_frame = match[4] != ":"
    if is_drop_frame and rate % 30:
        return None
    # Drop-frame timecode skips this many labels at the start of each minute but every tenth.
    skip_count = rate // 15 if is_drop_frame else 0
    minutes += 60 * hours
    index = (60 * minutes + seconds) * rate + frames - skip_count * (minutes - minutes // 10)
    tens, remainder = divmod(index + frame_count, 600 * rate - 9 * skip_count)
    skipping_minutes = 9 * tens + max(0, remainder - skip_count) // (60 * rate - skip_count)
    seconds, frames = divmod(index + frame_count + skip_count * skipping_minutes, rate)
    separator = ";" if is_drop_frame else ":"
    return (
        f"{seconds // 3600 % 24:02}:{seconds // 60 % 60:02}:{seconds % 60:02}{separator}{frames:02}"
    )
