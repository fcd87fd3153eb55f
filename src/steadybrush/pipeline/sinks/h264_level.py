"""Make the level of an H.264 file cover its bit rate.

x264 selects the level from the frame size and rate alone. It limits the bit rate only under rate
control, which costs a lookahead pass and the quality of busy frames. So the bit rate is measured,
and the level is raised in the finished file.
"""

import mmap
import re
from collections import deque
from pathlib import Path

from steadybrush.pipeline.media.stream import Packet

# MaxBR of table A-1 in ITU-T H.264, in kbit/s, by level_idc.
_MAX_KILOBITS = {
    10: 64,
    11: 192,
    12: 384,
    13: 768,
    20: 2000,
    21: 4000,
    22: 4000,
    30: 10_000,
    31: 14_000,
    32: 20_000,
    40: 20_000,
    41: 50_000,
    42: 50_000,
    50: 135_000,
    51: 240_000,
    52: 240_000,
    60: 240_000,
    61: 480_000,
    62: 800_000,
}
_HIGH_PROFILE, _HIGH_PROFILE_FACTOR = 100, 1.25
# A sequence parameter set (SPS) starts with its NAL header, profile, constraint flags and level.
_SPS = re.compile(rb"\x00\x00\x01(\x67.+?)(?:\x00{2,}\x01|\Z)", re.DOTALL)
_PROFILE_OFFSET, _LEVEL_OFFSET = 1, 3
# The container's configuration record repeats the level, this far before its SPS.
_RECORD_LEVEL_OFFSET = -5
_HEADER_BYTES = 2**16


class BitRateMeter:
    """Measures the highest bit rate of any one second."""

    def __init__(self) -> None:
        self._window: deque[tuple[float, int]] = deque()
        self._window_bytes = self._peak_bytes = 0
        self._duration_seconds = 0.0

    def add_packet(self, packet: Packet) -> None:
        tick_seconds = float(packet.time_base)
        seconds = (packet.dts or 0) * tick_seconds
        self._duration_seconds += (packet.duration or 0) * tick_seconds
        self._window.append((seconds, packet.size))
        self._window_bytes += packet.size
        while seconds - self._window[0][0] > 0.999:
            self._window_bytes -= self._window.popleft()[1]
        self._peak_bytes = max(self._peak_bytes, self._window_bytes)

    @property
    def peak_bits_per_second(self) -> float:
        return 8 * self._peak_bytes / min(1, self._duration_seconds or 1)


def raise_level(path: Path, extradata: bytes, bits_per_second: float) -> None:
    """Edit a closed MP4, QuickTime or Matroska file. `extradata` is the encoder's, in Annex B."""
    match = _SPS.search(extradata)
    assert match
    sps = match[1]
    factor = _HIGH_PROFILE_FACTOR if sps[_PROFILE_OFFSET] == _HIGH_PROFILE else 1
    sufficient_levels = (
        level
        for level, kilobits in _MAX_KILOBITS.items()
        if 1000 * factor * kilobits >= bits_per_second
    )
    level = next(sufficient_levels, max(_MAX_KILOBITS))
    if level <= sps[_LEVEL_OFFSET]:
        return
    with path.open("rb+") as file:
        with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
            # The record is at the start, but a fragmented recording repeats it in its final index.
            key = len(sps).to_bytes(2) + sps
            positions = {content.find(key, 0, _HEADER_BYTES)}
            if content.find(b"mvex", 0, _HEADER_BYTES) >= 0:
                positions.add(content.rfind(key))
        for position in positions - {-1}:
            for offset in (_RECORD_LEVEL_OFFSET, _LEVEL_OFFSET):
                file.seek(position + 2 + offset)
                file.write(bytes([level]))
