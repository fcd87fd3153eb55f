"""Rational times, and the repair of a container's timestamps."""

from collections import defaultdict
from fractions import Fraction

import av
import av.container
from av.rational import AVRational

from steadybrush.pipeline.media.stream import Packet

# A later start time is a broadcast or recorder clock, not an intended delay.
_MAX_START_SECONDS = 1
_AVFMT_TS_DISCONT = 0x200
_MAX_BACKWARD_GAP_SECONDS = Fraction(1, 2)
_MAX_FORWARD_GAP_SECONDS = 10


def to_fraction(ratio: AVRational | Fraction, *, default: Fraction = Fraction(1)) -> Fraction:
    """FFmpeg reports an undeclared frame rate, time base or aspect ratio as zero."""
    return Fraction(ratio.numerator, ratio.denominator) if ratio else default


def shift_packet(packet: Packet, seconds: Fraction) -> None:
    tick_count = round(seconds / packet.time_base)
    if packet.pts is not None:
        packet.pts += tick_count
    if packet.dts is not None:
        packet.dts += tick_count


class Timeline:
    """Makes timestamps start near zero, and removes the discontinuities of concatenated
    recordings with the same offset in every stream."""

    def __init__(self, container: av.container.InputContainer) -> None:
        start_seconds = Fraction(container.start_time or 0, av.time_base)
        self.origin_seconds = start_seconds if start_seconds > _MAX_START_SECONDS else Fraction(0)
        self.allows_discontinuities = bool(container.format.flags & _AVFMT_TS_DISCONT)
        self._subtitle_indices = {stream.index for stream in container.streams.subtitles}
        self._end_seconds = Fraction(0)
        self._segment_offsets = [-self.origin_seconds]
        # Both are keyed by stream index.
        self._segment_index: dict[int, int] = defaultdict(int)
        self._expected_seconds: dict[int, Fraction] = {}

    def retime_packet(self, packet: Packet) -> None:
        index = packet.stream_index
        timestamp = packet.pts if packet.dts is None else packet.dts
        if timestamp is None:
            return
        time_base = packet.time_base
        decode_seconds = timestamp * time_base
        presentation_seconds = decode_seconds if packet.pts is None else packet.pts * time_base
        if index in self._subtitle_indices:
            self._segment_index[index] = len(self._segment_offsets) - 1
        elif self.allows_discontinuities and index in self._expected_seconds:
            gap = decode_seconds - self._expected_seconds[index]
            if not -_MAX_BACKWARD_GAP_SECONDS <= gap <= _MAX_FORWARD_GAP_SECONDS:
                self._segment_index[index] += 1
                if self._segment_index[index] == len(self._segment_offsets):
                    self._segment_offsets.append(self._end_seconds - presentation_seconds)
        offset = self._segment_offsets[self._segment_index[index]]
        duration = (packet.duration or 0) * time_base
        self._expected_seconds[index] = decode_seconds + duration
        self._end_seconds = max(self._end_seconds, presentation_seconds + offset + duration)
        shift_packet(packet, offset)
