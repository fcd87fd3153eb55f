"""Fixed filters on (N, C, H, W) tensors."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor


def create_gaussian_kernel(
    sigma: float | Tensor, *, radius: int | None = None, device: torch.device | None = None
) -> Tensor:
    """Return a (1, 1, K, K) kernel that sums to one."""
    radius = radius or math.ceil(2.5 * sigma)
    taps = torch.exp(-(torch.arange(-radius, radius + 1.0, device=device) ** 2) / (2 * sigma**2))
    kernel = torch.outer(taps, taps)
    return (kernel / kernel.sum())[None, None]


def create_gradient_kernels() -> Tensor:
    """Return Scharr's (2, 1, 3, 3) kernels for d/dx and d/dy, scaled to change per pixel."""
    kernel = torch.outer(torch.tensor([3.0, 10, 3]) / 32, torch.tensor([-1.0, 0, 1]))
    return torch.stack([kernel, kernel.T])[:, None]


def convolve(images: Tensor, kernels: Tensor, *, padding: str = "replicate") -> Tensor:
    """Apply each of the (M, 1, K, K) kernels to each channel, giving (N, C·M, H, W).

    `padding` is "zeros" or a mode of `F.pad`.
    """
    radius, channel_count = kernels.shape[-1] // 2, images.shape[1]
    if channel_count > 1:
        kernels = kernels.repeat(channel_count, 1, 1, 1)
    if padding == "zeros":
        return F.conv2d(images, kernels, padding=radius, groups=channel_count)
    return F.conv2d(F.pad(images, (radius,) * 4, mode=padding), kernels, groups=channel_count)


def compute_gradients(images: Tensor, kernels: Tensor) -> tuple[Tensor, Tensor]:
    """Return d/dx and d/dy. `kernels` comes from `create_gradient_kernels`."""
    return convolve(images, kernels[:1]), convolve(images, kernels[1:])


def blur(
    images: Tensor, sigma: float | Tensor, *, radius: int | None = None, padding: str = "replicate"
) -> Tensor:
    kernel = create_gaussian_kernel(sigma, radius=radius, device=images.device)
    return convolve(images, kernel.to(images.dtype), padding=padding)


def blur_downsampled(images: Tensor, factor: int, sigma: float) -> Tensor:
    """Blur at 1 / `factor` of the resolution. `sigma` is in downsampled pixels."""
    return upsample(blur(F.avg_pool2d(images, factor), sigma), factor)


def upsample(images: Tensor, factor: int) -> Tensor:
    return F.interpolate(images, scale_factor=factor, mode="bilinear")


def crop(images: Tensor, offset: int | Tensor, size: int) -> Tensor:
    """Return a square at (`offset`, `offset`), or at the (y, x) of a (2,) tensor.

    A tensor offset stays on the device, so it can change between replays of a CUDA graph.
    """
    if isinstance(offset, int):
        return images[..., offset : offset + size, offset : offset + size]
    rows, columns = offset[:, None] + torch.arange(size, device=images.device)
    return images.index_select(-2, rows).index_select(-1, columns)
