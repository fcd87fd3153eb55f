"""Calibration for int8."""

import pytest
import torch

from steadybrush import load_style
from steadybrush.export.calibration import calibrate_ranges, round_with_compensation
from steadybrush.graph.int8 import MAX_WEIGHT_STEP
from steadybrush.models.architectures import ARCHITECTURES
from steadybrush.models.loading import load_network


@pytest.mark.parametrize("name", ["udnie", "starry-night-sfn", "starry-night-rnn"])
def test_ranges_have_the_stored_keys(name):
    style = load_style(name)
    policy = ARCHITECTURES[style.network].calibration
    ranges = calibrate_ranges(load_network(style), [torch.rand(1, 3, 32, 32)], policy)
    assert ranges.keys() == style.int8_ranges.keys()


def test_compensated_rounding_has_less_error_and_is_stable_under_rounding_to_nearest():
    torch.manual_seed(0)
    inputs = torch.randn(72, 6) @ torch.randn(6, 2000) + 0.05 * torch.randn(72, 2000)
    weight = torch.randn(12, 72)

    def round_to_nearest(values):
        step = values.abs().amax(1, keepdim=True) / MAX_WEIGHT_STEP
        return (values / step).round() * step

    rounded = round_with_compensation(weight, inputs.cov())
    nearest_error = ((round_to_nearest(weight) - weight) @ inputs).std()
    assert ((rounded - weight) @ inputs).std() < 0.4 * nearest_error
    torch.testing.assert_close(round_to_nearest(rounded), rounded)
