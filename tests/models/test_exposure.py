"""Exposure normalization and the fade gain."""

import pytest
import torch

from steadybrush.models.color import GRAY_CHROMA, LUMA_SPAN
from steadybrush.models.exposure import compute_fade_gain, estimate_exposure, normalize_exposure


def test_rgb_loses_its_mean_luma_and_half_of_its_color_cast():
    rgb = torch.tensor([0.6, 0.4, 0.4]).view(1, 3, 1, 1).repeat(1, 1, 8, 8)
    expected = (rgb - (0.4 + 0.299 * 0.2)) / 2 / 0.08
    torch.testing.assert_close(normalize_exposure(rgb), expected)


def test_yuv_loses_its_mean_luma_and_half_of_its_color_cast():
    yuv = torch.tensor([[0.2, 0.6], [0.7, 0.7], [0.3, 0.3]]).view(1, 3, 1, 2)
    offset, gain = estimate_exposure(yuv, is_yuv=True)
    expected_offset = [0.4, (0.7 + GRAY_CHROMA) / 2, (0.3 + GRAY_CHROMA) / 2]
    assert offset.flatten().tolist() == pytest.approx(expected_offset)
    assert gain.item() == pytest.approx((0.2**2 + (0.08 * LUMA_SPAN) ** 2) ** -0.5)


@pytest.mark.parametrize(("level", "expected"), [(0, 0), (0.075, 0.5), (0.15, 1), (0.9, 1)])
def test_fade_gain_is_proportional_below_full_exposure(level, expected):
    thumbnail = torch.full((1, 3, 4, 4), float(level))
    assert compute_fade_gain(thumbnail).item() == pytest.approx(expected, abs=1e-5)
