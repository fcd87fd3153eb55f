"""Round-trip seeded random clips through random input and output formats."""

import random

import numpy as np
import pytest
from support import media

from steadybrush import Encoding, stylize

INPUTS = [
    (".mp4", "libx264", "aac"),
    (".mov", "libx264", "pcm_s16le"),
    (".mkv", "libx264", "flac"),
    (".ts", "libx264", "mp2"),
    (".webm", "libvpx-vp9", "libopus"),
]
OUTPUTS = [
    (".mp4", "h264"),
    (".mov", "h264"),
    (".mov", "prores"),
    (".mkv", "vp9"),
    (".webm", "vp9"),
]


@pytest.mark.parametrize("seed", range(40))
def test_size_pixels_timestamps_and_audio_are_preserved(any_identity_style, tmp_path, seed):
    rng = random.Random(seed)
    width, height = rng.randint(16, 200), rng.randint(16, 200)
    frame_rate, jitter = rng.choice([5, 12, 23.976, 29.97, 60, 120]), rng.choice([0, 0.4])
    frame_count = rng.randint(3, 9) + round(0.4 * frame_rate)
    milliseconds = [
        round(1000 * (index + rng.uniform(0, jitter)) / frame_rate) for index in range(frame_count)
    ]
    suffix, codec, audio_codec = rng.choice(INPUTS)
    output_suffix, output_codec = rng.choice(OUTPUTS)
    frames = media.create_pan(frame_count, width, height, seed=seed)
    source = media.write_clip(
        tmp_path / f"in{suffix}",
        frames,
        milliseconds=milliseconds,
        codec=codec,
        audio_codecs=[audio_codec],
    )

    output = stylize(
        source,
        tmp_path / f"out{output_suffix}",
        style=any_identity_style,
        encoding=Encoding(codec=output_codec),
    ).output
    padding = (height % 2, width % 2) if output_codec == "h264" else (0, 0)
    output_frames = np.array(media.read_frames(output))
    assert output_frames.shape == (frame_count, height + padding[0], width + padding[1], 3)
    assert media.compute_difference(output_frames[:, :height, :width], frames) < 9
    expected_times, actual_times = (
        np.array(media.read_frame_times(path)) - media.find_beep_time(path)
        for path in (source, output)
    )
    assert np.diff(actual_times) == pytest.approx(np.diff(expected_times), abs=0.002)
    assert actual_times == pytest.approx(expected_times, abs=0.012)
