"""Backward warping."""

import pytest
import torch

from steadybrush.models.warping import warp


@pytest.mark.parametrize(("padding", "last_value"), [("border", 7), ("zeros", 3.5)])
def test_warp_samples_at_each_pixel_plus_its_flow(padding, last_value):
    image = torch.arange(8.0).view(1, 1, 2, 4)
    flow = torch.tensor([0.5, 1]).view(1, 2, 1, 1).expand(1, 2, 2, 4)
    assert warp(image, flow, padding=padding)[0, 0, 0].tolist() == [4.5, 5.5, 6.5, last_value]
