"""Motion compensation of the coarse output."""

import math

import pytest
import torch
import torch.nn.functional as F

from steadybrush.models.compact.motion_compensation import blend_with_previous


def compensate_motion(image, flow):
    previous = F.pixel_unshuffle(image, 2).to(torch.uint8)
    weight = torch.ones_like(flow[:, :1])
    return F.pixel_shuffle(blend_with_previous(0 * previous, previous, flow, weight), 2)


@pytest.mark.parametrize(("dx", "dy"), [(0, 0), (1, 0), (0, -1), (-3, 5), (4, 2)])
def test_integer_shift_is_exact(dx, dy):
    image = torch.randint(256, (1, 4, 24, 40), generator=torch.Generator().manual_seed(0))
    flow = torch.tensor([dx / 2, dy / 2]).view(1, 2, 1, 1).repeat(1, 1, 12, 20)
    interior = (..., slice(6, -6), slice(6, -6)) if dx or dy else ...
    expected = image.roll((-dy, -dx), (2, 3)).byte()
    assert torch.equal(compensate_motion(image, flow)[interior], expected[interior])


@pytest.mark.parametrize("axis", [0, 1], ids=["x", "y"])
def test_half_pixel_shift_keeps_contrast(axis):
    def create_stripes(offset):
        wave = torch.sin((torch.arange(32) + offset) * 2 * math.pi / 6).expand(1, 4, 32, 32)
        return 128 + 100 * (wave.mT if axis else wave)

    flow = torch.zeros(1, 2, 16, 16)
    flow[:, axis] = 0.25
    actual = compensate_motion(create_stripes(0).round(), flow)
    # Bilinear sampling alone is off by 1 - cos(30°), or 13 levels.
    assert (actual - create_stripes(0.5))[..., 4:-4, 4:-4].abs().max() < 4
