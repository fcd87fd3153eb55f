"""Frozen 3×3 convolutions by Winograd's F(4×4, 3×3), after Lavin and Gray (2016).

It needs a quarter of the multiplications. VGG-16 is most of a training step, and torch's own CPU
convolution is the direct one.
"""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

_INPUT_TRANSFORM = torch.tensor([
    [4.0, 0, -5, 0, 1, 0], [0, -4, -4, 1, 1, 0], [0, 4, -4, -1, 1, 0],
    [0, -2, -1, 2, 1, 0], [0, 2, -1, -2, 1, 0], [0, 4, 0, -5, 0, 1],
])  # fmt: skip
_KERNEL_TRANSFORM = (
    torch.tensor([[6, 0, 0], [-4, -4, -4], [-4, 4, -4], [1, 2, 4], [1, -2, 4], [0, 0, 24]]) / 24
)
_OUTPUT_TRANSFORM = torch.tensor(
    [[1.0, 1, 1, 1, 1, 0], [0, 1, -1, 2, -2, 0], [0, 1, 1, 4, 4, 0], [0, 1, -1, 8, -8, 1]]
)
_INPUT_TRANSFORM_2D = torch.kron(_INPUT_TRANSFORM, _INPUT_TRANSFORM)
_OUTPUT_TRANSFORM_2D = torch.kron(_OUTPUT_TRANSFORM, _OUTPUT_TRANSFORM)
# Few enough that a strip's intermediate products stay in the cache.
_TILES_PER_STRIP = 192


class WinogradConv(nn.Module):
    """Replaces a zero-padded 3×3 `nn.Conv2d` on the CPU; only its input gets a gradient."""

    def __init__(self, conv: nn.Conv2d) -> None:
        super().__init__()
        assert conv.bias is not None
        weight = conv.weight.detach()
        self.kernels = _transform_kernels(weight)
        self.gradient_kernels = _transform_kernels(weight.flip(2, 3).transpose(0, 1))
        self.bias = conv.bias.detach().view(-1, 1, 1)

    def forward(self, features: Tensor) -> Tensor:
        result: Tensor = _WinogradFunction.apply(features, self)
        return result


class _WinogradFunction(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, features: Tensor, layer: WinogradConv) -> Tensor:
        ctx.layer = layer
        return _convolve(features, layer.kernels) + layer.bias

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return _convolve(gradient, ctx.layer.gradient_kernels), None


def _transform_kernels(weight: Tensor) -> Tensor:
    return (
        torch.einsum("ai,ocij,bj->abco", _KERNEL_TRANSFORM, weight, _KERNEL_TRANSFORM)
        .flatten(0, 1)
        .contiguous()
    )


def _convolve(features: Tensor, kernels: Tensor) -> Tensor:
    batch_size, channels, height, width = features.shape
    rows, columns = -(-height // 4), -(-width // 4)
    padding = (0, 0, 1, 1 + 4 * columns - width, 1, 1 + 4 * rows - height)
    padded = F.pad(features.permute(0, 2, 3, 1), padding)
    tiles = padded.unfold(1, 6, 4).unfold(2, 6, 4).permute(0, 4, 5, 1, 2, 3)
    result = features.new_empty(batch_size, rows, 4, columns, 4, kernels.shape[2])
    rows_per_strip = max(1, _TILES_PER_STRIP // columns)
    for batch_index in range(batch_size):
        for row in range(0, rows, rows_per_strip):
            strip = slice(row, row + rows_per_strip)
            transformed = _INPUT_TRANSFORM_2D @ tiles[batch_index, :, :, strip].reshape(36, -1)
            products = torch.bmm(transformed.view(36, -1, channels), kernels)
            pixels = (_OUTPUT_TRANSFORM_2D @ products.view(36, -1)).view(
                4, 4, -1, columns, kernels.shape[2]
            )
            result[batch_index, strip] = pixels.permute(2, 0, 3, 1, 4)
    return result.view(batch_size, 4 * rows, 4 * columns, -1)[:, :height, :width].permute(
        0, 3, 1, 2
    )
