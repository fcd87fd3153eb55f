import math

import numpy as np
import pytest
from support import media

from steadybrush.evaluation import metrics


def test_palette_distance_of_a_shift_along_one_axis():
    black = np.zeros((8, 8, 3), np.uint8)
    # The mean absolute value of a random unit vector's component is 0.5.
    assert metrics.compute_palette_distance(black + np.uint8([100, 0, 0]), black) == pytest.approx(
        50, abs=2
    )


def test_lattice_is_high_for_a_grid_and_low_for_noise():
    rng = np.random.default_rng(0)
    noise = rng.integers(0, 256, (256, 256, 3), np.uint8)
    assert metrics.compute_lattice(noise) == pytest.approx(1 / 16, abs=0.01)
    assert metrics.compute_lattice(np.tile(noise[:8, :8], (32, 32, 1))) > 0.9


def test_structure_is_a_correlation():
    frame = media.create_scene(128, 128)
    assert metrics.compute_structure(frame, frame // 2) == pytest.approx(1, abs=0.01)
    assert metrics.compute_structure(frame, 255 - frame) == pytest.approx(-1, abs=0.01)


def test_flicker_is_motion_compensated():
    previous, current = media.create_pan(2, 320, 240, step=3)
    flow = metrics.OpticalFlow(previous, current)
    assert flow.compute_flicker(previous, current) < 0.1
    assert flow.compute_flicker(previous, previous) > 0.8


@pytest.mark.parametrize("expected", [0, 0.6, 1])
def test_source_leak_is_the_correlation_of_fine_detail_alone(expected):
    source_noise, other_noise = np.random.default_rng(0).normal(0, 10, (2, 256, 256))
    output_noise = expected * source_noise + math.sqrt(1 - expected**2) * other_noise
    # Shared by both images, and coarse enough that only a wider blur would count it as detail.
    waves = 128 + 20 * np.sin(np.arange(256) * 2 * np.pi / 48)
    source, output = (
        np.dstack([(waves + noise).round().astype(np.uint8)] * 3)
        for noise in (source_noise, output_noise)
    )
    assert metrics.compute_source_leak(source, output) == pytest.approx(expected, abs=0.02)


def test_source_leak_of_a_constant_output_is_undefined():
    source = media.create_scene(64, 64)
    assert math.isnan(metrics.compute_source_leak(source, np.full_like(source, 128)))


@pytest.mark.parametrize(("amplitude", "expected_fraction"), [(2, 1), (4, 0)])
def test_flat_pixels_have_under_three_levels_of_detail(amplitude, expected_fraction):
    checkerboard = 128 + amplitude * (-1) ** np.indices((64, 64)).sum(0)
    mask = metrics.compute_flat_mask(np.dstack([checkerboard.astype(np.uint8)] * 3))
    assert mask.mean() == expected_fraction
