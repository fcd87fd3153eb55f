import pytest
import torch

from steadybrush.training.winograd import WinogradConv


@pytest.mark.parametrize("size", [(1, 1), (9, 14), (70, 64)])
def test_winograd_matches_direct_convolution(size):
    torch.manual_seed(0)
    direct = torch.nn.Conv2d(5, 7, 3, padding=1)
    features = torch.randn(2, 5, *size, requires_grad=True)
    output_gradient = torch.randn(2, 7, *size)
    outputs = [layer(features) for layer in (direct, WinogradConv(direct))]
    gradients = [torch.autograd.grad(output, features, output_gradient)[0] for output in outputs]
    torch.testing.assert_close(*outputs, atol=1e-4, rtol=0)
    torch.testing.assert_close(*gradients, atol=1e-4, rtol=0)
