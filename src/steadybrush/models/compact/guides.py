"""Stroke guides: fixed filters that give the compact network oriented stripes to stylize.

Without them, a small network converges on one or two stroke directions and leaves flat regions
untextured. The stripes follow the scene's contours and have the same contrast everywhere.
"""

import math
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from steadybrush.models.filters import (
    blur,
    compute_gradients,
    convolve,
    create_gaussian_kernel,
    create_gradient_kernels,
    upsample,
)
from steadybrush.models.operations import named_operation

NOISE_TEXTURE_SIZE = 160
"""The period of the noise texture, in cells."""
ORIENTATION_COUNT = 8
GUIDE_CHANNELS = 8

# Amplitudes are in 8-bit levels. The noise texture is weaker than visible texture and stronger
# than sensor noise, so it dominates only where the scene is flat.
_FINE_NOISE_LEVELS = 2.0
_COARSE_NOISE_LEVELS = 2.0
_MIN_RMS_LEVELS = 0.4


class Guides(NamedTuple):
    channels: Tensor
    """(N, GUIDE_CHANNELS, h, w), each of about unit variance."""
    strokes: Tensor
    """(N, 1, h, w): the fine stripes alone."""
    direction: Tensor
    """(N, 2, h / 4, w / 4): cosine and sine of twice the angle of the strokes' normal."""


class StrokeGuides(nn.Module):
    noise_texture: Tensor
    gabor_kernels: Tensor
    steering_kernels: Tensor
    gradient_kernels: Tensor
    smoothing_kernel: Tensor
    blob_kernel: Tensor

    def __init__(self) -> None:
        super().__init__()
        doubled = torch.arange(ORIENTATION_COUNT) * 2 * math.pi / ORIENTATION_COUNT
        narrow, wide = (create_gaussian_kernel(sigma, radius=3) for sigma in (0.5, 1.4))
        buffers = {
            "noise_texture": _create_noise_texture(),
            "gabor_kernels": torch.stack([_create_gabor_kernel(angle / 2) for angle in doubled]),
            "steering_kernels": 8 * torch.stack([doubled.cos(), doubled.sin()], 1)[..., None, None],
            "gradient_kernels": create_gradient_kernels(),
            "smoothing_kernel": create_gaussian_kernel(1.0, radius=2),
            "blob_kernel": narrow - wide,
        }
        for name, buffer in buffers.items():
            self.register_buffer(name, buffer, persistent=False)

    def forward(self, luma: Tensor, noise_texture: Tensor) -> Guides:
        """`luma` is (N, 1, h, w) and `noise_texture` (1 or N, 2, h, w), in 8-bit levels."""
        fine = luma + noise_texture[:, :1]
        direction = self._estimate_direction(F.avg_pool2d(luma + noise_texture[:, 1:], 2))
        steering = F.conv2d(direction, self.steering_kernels).softmax(1)
        edges, strokes, contrast = self._compute_strokes(fine, upsample(steering, 4))

        coarse = F.avg_pool2d(fine, 2)
        coarse_edges, coarse_strokes, _ = self._compute_strokes(coarse, upsample(steering, 2))
        blobs = convolve(coarse, self.blob_kernel)
        blobs = blobs / self._compute_local_rms(blobs)
        half_size = torch.cat([coarse_edges, coarse_strokes, blobs, upsample(direction / 2, 2)], 1)
        channels = torch.cat([edges, strokes, (contrast / 8).log() / 2, upsample(half_size, 2)], 1)
        return Guides(channels, strokes, direction)

    def tile_noise_texture(self, height: int, width: int) -> Tensor:
        """Return the noise texture, repeated to (1, 2, `height`, `width`)."""
        rows, columns = (
            torch.arange(size, device=self.noise_texture.device) % NOISE_TEXTURE_SIZE
            for size in (height, width)
        )
        return self.noise_texture.index_select(2, rows).index_select(3, columns)

    def _compute_strokes(self, luma: Tensor, steering: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Return the contrast-normalized edges, the stripes along them, and the local contrast."""
        edges = sum_weighted_channels(convolve(luma, self.gabor_kernels), steering)
        contrast = self._compute_local_rms(edges)
        edges = edges / contrast
        # A second pass extends the stripes into the band that normalization flattens beside a
        # strong edge.
        strokes = sum_weighted_channels(convolve(edges, self.gabor_kernels), steering)
        return edges, strokes / self._compute_local_rms(strokes), contrast

    def _estimate_direction(self, luma: Tensor) -> Tensor:
        """The smoothed structure tensor. With doubled angles, opposite gradients do not cancel."""
        dx, dy = compute_gradients(luma, self.gradient_kernels)
        doubled = torch.cat([dx * dx - dy * dy, 2 * dx * dy], 1) / (dx * dx + dy * dy + 1).sqrt()
        field = convolve(F.avg_pool2d(doubled, 2), self.smoothing_kernel)
        return field / ((field * field).sum(1, keepdim=True) + 0.03**2).sqrt()

    def _compute_local_rms(self, images: Tensor) -> Tensor:
        power = convolve(F.avg_pool2d(images * images, 2), self.smoothing_kernel)
        return upsample(power + _MIN_RMS_LEVELS**2, 2).sqrt()


@named_operation("WeightedChannelSum")
def sum_weighted_channels(values: Tensor, weights: Tensor) -> Tensor:
    """Reduce two (N, C, h, w) tensors to (N, 1, h, w)."""
    return (values * weights).sum(1, keepdim=True)


def _create_gabor_kernel(angle: Tensor) -> Tensor:
    """A zero-mean (1, 9, 9) kernel with a period of four cells, twice as long as it is wide."""
    y, x = torch.meshgrid(torch.arange(-4.0, 5), torch.arange(-4.0, 5), indexing="ij")
    normal = x * angle.cos() + y * angle.sin()
    tangent = y * angle.cos() - x * angle.sin()
    envelope = torch.exp(-((normal / 1.3) ** 2 + (tangent / 2.8) ** 2) / 2)
    carrier = torch.cos(normal * math.pi / 2)
    kernel = envelope * (carrier - (envelope * carrier).sum() / envelope.sum())
    return kernel[None] / kernel.square().sum().sqrt()


def _create_noise_texture() -> Tensor:
    """Two seamless channels: fine noise that seeds strokes, and coarse noise that orients them."""
    shape = (1, 1, NOISE_TEXTURE_SIZE, NOISE_TEXTURE_SIZE)
    noise = torch.randn(shape, generator=torch.Generator().manual_seed(0))
    fine, coarse = (blur(noise, sigma, padding="circular") for sigma in (0.7, 5.0))
    return torch.cat(
        [fine * _FINE_NOISE_LEVELS / fine.std(), coarse * _COARSE_NOISE_LEVELS / coarse.std()], 1
    )
