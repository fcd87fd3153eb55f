import pytest

from steadybrush.pipeline.jobs.live.statistics import FrameStatistics


def test_frame_rate_and_latency_quantiles():
    statistics = FrameStatistics()
    for index in range(100):
        statistics.add_sample(arrival_time=index / 20 - (index + 1) / 1000, output_time=index / 20)
    assert (
        statistics.fps,
        statistics.compute_latency_ms(0.5),
        statistics.compute_latency_ms(0.95),
    ) == pytest.approx((20, 50, 95))
