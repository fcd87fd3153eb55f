"""Color conversion in torch. Values are in 0..1, and YUV is BT.709 in its limited range."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

BT601_LUMA_WEIGHTS = (0.299, 0.587, 0.114)
BT709_LUMA_WEIGHTS = (0.2126, 0.7152, 0.0722)
LUMA_SPAN, CHROMA_SPAN = 219 / 255, 224 / 255
BLACK_LUMA, GRAY_CHROMA = 16 / 255, 128 / 255
BLACK_YUV = (BLACK_LUMA, GRAY_CHROMA, GRAY_CHROMA)


def _create_yuv_matrix() -> Tensor:
    luma, (red, _, blue) = torch.tensor(BT709_LUMA_WEIGHTS), torch.eye(3)
    u = CHROMA_SPAN * (blue - luma) / (2 - 2 * BT709_LUMA_WEIGHTS[2])
    v = CHROMA_SPAN * (red - luma) / (2 - 2 * BT709_LUMA_WEIGHTS[0])
    return torch.stack([LUMA_SPAN * luma, u, v])


RGB_TO_YUV = _create_yuv_matrix()
"""yuv = RGB_TO_YUV @ rgb + BLACK_YUV."""
_YUV_TO_RGB = RGB_TO_YUV.inverse().tolist()


def compute_luma(rgb: Tensor) -> Tensor:
    """Return the full-range BT.601 luma of (N, 3, H, W) RGB, for which the losses are tuned."""
    return _mix_channels(rgb.chunk(3, 1), BT601_LUMA_WEIGHTS)


def convert_yuv_to_rgb(yuv: Tensor) -> Tensor:
    """Both are (N, 3, H, W)."""
    centered = [channel - black for channel, black in zip(yuv.chunk(3, 1), BLACK_YUV, strict=True)]
    return torch.cat([_mix_channels(centered, weights) for weights in _YUV_TO_RGB], 1)


def _mix_channels(channels: Sequence[Tensor], weights: Sequence[float]) -> Tensor:
    first, second, third = channels
    return (weights[0] * first).add(second, alpha=weights[1]).add(third, alpha=weights[2])


class Nv12Planes(NamedTuple):
    luma: Tensor
    """(N, H, W)."""
    chroma: Tensor
    """(N, H / 2, W): interleaved U and V, one pair for each 2×2 pixels."""


class RgbToNv12(nn.Module):
    luma_kernel: Tensor
    chroma_kernel: Tensor

    def __init__(self) -> None:
        super().__init__()
        kernels = RGB_TO_YUV[..., None, None]
        self.register_buffer("luma_kernel", kernels[:1].clone(), persistent=False)
        self.register_buffer("chroma_kernel", kernels[1:].repeat(1, 1, 2, 2) / 4, persistent=False)

    def forward(self, rgb: Tensor) -> Nv12Planes:
        """`rgb` is (N, 3, H, W) with even H and W."""
        luma = F.conv2d(rgb, self.luma_kernel) + BLACK_LUMA
        chroma = F.conv2d(rgb, self.chroma_kernel, stride=2) + GRAY_CHROMA
        return Nv12Planes(luma.flatten(1, 2), chroma.permute(0, 2, 3, 1).flatten(2))


def pad_planes(planes: Nv12Planes, padding: tuple[int, int, int, int]) -> Nv12Planes:
    """Replicate the edges by an even number of pixels: left, right, top and bottom."""
    pairs = torch.unflatten(planes.chroma, 2, (-1, 2))
    return Nv12Planes(
        F.pad(planes.luma[None], padding, mode="replicate")[0],
        F.pad(pairs, (0, 0, *(size // 2 for size in padding)), mode="replicate").flatten(2),
    )
