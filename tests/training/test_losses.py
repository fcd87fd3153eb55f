"""Each loss against its formula, evaluated by hand."""

import pytest
import torch

from steadybrush.training import losses


def create_frames(*rows):
    """Return (T, 1, 1, 1, W)."""
    return torch.tensor(rows, dtype=torch.float32)[:, None, None, None]


def test_content_loss():
    assert losses.content_loss(create_frames([1, 2])[0], create_frames([0, 5])[0]) == (1 + 9) / (
        2 * 2
    )


def test_gram_and_style():
    gram = losses.compute_gram(torch.tensor([[[[1.0, 2]], [[3, 4]]]]))
    assert gram.tolist() == [[[5 / 2, 11 / 2], [11 / 2, 25 / 2]]]
    assert losses.style_loss(gram, gram[0] - 3 * torch.eye(2)) == (9 + 9) / (2 * 2**2)


def test_frame_difference():
    output, source = create_frames([0, 0], [1, 3], [1, 1]), create_frames([5, 5], [5, 6], [7, 6])
    # Δoutput is (1, 3), (0, -2), and Δsource is (0, 1), (2, 0).
    assert losses.frame_difference_loss(output, source) == (1 + 4 + 4 + 4) / (2 * 2 * 2)
    assert losses.frame_difference_loss(source + create_frames([4, -2]), source) == 0


def test_combined_frame_difference():
    constant = create_frames([0], [0])
    loss = losses.combined_frame_difference_loss(
        create_frames([0], [4]), constant, create_frames([0], [2]), constant
    )
    assert loss == pytest.approx(16 / 2 / 40 + 4 / 2)


def test_optical_flow():
    output, flow = create_frames([1, 2, 4], [3, 3, 9]), torch.zeros(1, 1, 2, 1, 3)
    flow[:, :, 0] = torch.tensor([1, 0.5, 0])
    # The first frame warps to (2, 3, 4), and the last pixel is occluded.
    loss = losses.optical_flow_loss(output, flow, create_frames([1, 1, 0]))
    assert loss == pytest.approx((1 + 0 + 0) / (2 * 3))


def test_shift_loss_is_zero_for_equivariant_output():
    image = torch.rand(1, 3, 44, 44)
    output, shifted_output = image[..., 2:42, 2:42], image[..., 3:43, :40]
    assert losses.shift_loss(output, shifted_output, torch.tensor([1, -2]), max_offset=2) == 0
    assert losses.shift_loss(output, output, torch.tensor([1, -2]), max_offset=2) > 0.1


def test_grid_loss_penalizes_only_a_period_of_4():
    period_4, other_period = (
        torch.arange(64.0).mul(2 * torch.pi / period).cos().expand(1, 3, 64, 64)
        for period in (4, 5.3)
    )
    assert losses.grid_loss(period_4) > 5 * losses.grid_loss(other_period)


def test_calm_loss_ignores_textured_regions():
    torch.manual_seed(0)
    textured, contrast = 4 * torch.randn(1, 3, 32, 32), torch.tensor(1.0)
    flat_loss, textured_loss = (
        losses.calm_loss(textured, source, contrast=contrast) for source in (0 * textured, textured)
    )
    assert flat_loss > 20 * textured_loss > 0


def test_palette_loss_ignores_pixel_order():
    colors = torch.rand(3, 50)
    assert losses.palette_loss(colors.flip(1), colors, torch.eye(3)) == 0
    assert losses.palette_loss(colors + 0.25, colors, torch.eye(3)) == pytest.approx(0.25)


def test_gamut_loss_is_distance_to_nearest_color():
    palette = torch.tensor([[0.0, 0, 0], [1, 1, 1]]).T
    colors = torch.tensor([[0.3, 0.4, 0], [1, 1, 1]]).T[None]
    assert losses.gamut_loss(colors, palette) == pytest.approx(0.25)


def test_contour_loss_measures_edge_alignment():
    vertical_stripes = torch.arange(8.0).sin().expand(1, 1, 8, 8)
    direction = torch.tensor([1.0, 0]).view(1, 2, 1, 1).expand(1, 2, 8, 8)
    assert losses.contour_loss(vertical_stripes, direction) == pytest.approx(0, abs=1e-5)
    assert losses.contour_loss(vertical_stripes.mT, direction) == pytest.approx(2, abs=1e-5)


def test_edge_loss_ignores_flat_regions():
    torch.manual_seed(0)
    textured, flat, contrast = (
        torch.randn(1, 1, 32, 32),
        torch.zeros(1, 1, 32, 32),
        torch.tensor(0.5),
    )
    assert losses.edge_loss(textured, flat, contrast=contrast) == 0
    assert losses.edge_loss(textured / 2, textured, contrast=contrast) == 0
    assert losses.edge_loss(flat, textured, contrast=contrast) > 0.1
