"""The frame rate and latency of a live job."""

import time
from collections import Counter, deque
from statistics import median

from steadybrush.pipeline.media.frame import Frame
from steadybrush.pipeline.media.stream import MediaItem

_RECENT_FRAME_COUNT = 45


class FrameStatistics:
    """A sink that times the frames written to it, in constant memory."""

    def __init__(self) -> None:
        self.frame_count = 0
        self._first_time = 0.0
        self._latency_histogram: Counter[int] = Counter()
        # (output time, latency in ms)
        self._recent: deque[tuple[float, float]] = deque(maxlen=_RECENT_FRAME_COUNT)

    def write(self, item: MediaItem) -> None:
        if isinstance(item, Frame) and item.arrival_time is not None:
            self.add_sample(arrival_time=item.arrival_time, output_time=time.monotonic())

    def add_sample(self, *, arrival_time: float, output_time: float) -> None:
        self._first_time = self._first_time if self.frame_count else output_time
        self.frame_count += 1
        latency_ms = 1000 * (output_time - arrival_time)
        self._latency_histogram[round(latency_ms)] += 1
        self._recent.append((output_time, latency_ms))

    @property
    def fps(self) -> float:
        if not self.frame_count:
            return 0
        return _compute_fps(self.frame_count, self._recent[-1][0] - self._first_time)

    def compute_latency_ms(self, quantile: float) -> int:
        cumulative_count = 0
        for latency_ms, count in sorted(self._latency_histogram.items()):
            if (cumulative_count := cumulative_count + count) >= quantile * self.frame_count:
                return latency_ms
        return 0

    def summarize_recent_frames(self) -> dict[str, float]:
        if not (recent := list(self._recent)):
            return {"fps": 0, "latency_ms": 0}
        times, latencies = zip(*recent, strict=True)
        fps = _compute_fps(len(times), times[-1] - times[0])
        return {"fps": fps, "latency_ms": median(latencies)}


def _compute_fps(frame_count: int, seconds: float) -> float:
    return (frame_count - 1) / seconds if seconds > 0 else 0
