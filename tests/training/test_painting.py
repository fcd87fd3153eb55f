import pytest
import torch

from steadybrush.common.samples import SAMPLES_DIRECTORY
from steadybrush.training.images import read_image
from steadybrush.training.painting import PaintingStatistics, preprocess_painting
from steadybrush.training.vgg import LossNetwork

CPU = torch.device("cpu")


@pytest.mark.parametrize("is_gray", [False, True])
def test_color_transfer_matches_mean_and_covariance(vgg, is_gray):
    image = read_image(SAMPLES_DIRECTORY / "coffee.jpg", 64)
    image = image[:, :1].repeat(1, 3, 1, 1) if is_gray else image
    statistics = PaintingStatistics(image, LossNetwork(vgg, device=CPU), window_size=48, depth=1)
    pixels = statistics.transfer_colors(torch.rand(1, 3, 64, 64))[0].flatten(1)
    torch.testing.assert_close(pixels.mean(1, keepdim=True), statistics.mean)
    # The regularizer reduces the variance by 2% here.
    torch.testing.assert_close(pixels.cov(), statistics.covariance, rtol=0.03, atol=0)


def test_preprocessing_removes_noise_and_keeps_edges():
    edge = (torch.arange(64) >= 32).float().expand(1, 3, 64, 64) * 0.6 + 0.2
    checkerboard = 0.008 * (-1) ** (torch.arange(64)[:, None] + torch.arange(64))
    result = preprocess_painting(edge + checkerboard, gain=1, crispness=1)
    assert result[..., 8:-8, 8:24].std() < 0.002
    assert (result[..., 32] - result[..., 31]).mean() > 0.55
