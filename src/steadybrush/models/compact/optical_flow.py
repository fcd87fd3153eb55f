"""Pyramidal Lucas-Kanade optical flow."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from steadybrush.models.filters import (
    compute_gradients,
    convolve,
    create_gaussian_kernel,
    create_gradient_kernels,
    upsample,
)
from steadybrush.models.warping import warp

_COARSEST_LEVEL = 3
# The levels below this one solve at half resolution, which gives a wider window for less work.
_POOLED_LEVEL_COUNT = 2
_DAMPING = 0.2
_NOISE_LEVELS = 3.0


class LucasKanade(nn.Module):
    gradient_kernels: Tensor
    smoothing_kernel: Tensor
    window_kernel: Tensor
    pyramid_kernel: Tensor

    def __init__(self) -> None:
        super().__init__()
        taps = torch.tensor([1.0, 3, 3, 1]) / 8
        buffers = {
            "gradient_kernels": create_gradient_kernels(),
            "smoothing_kernel": create_gaussian_kernel(1.0, radius=2),
            "window_kernel": create_gaussian_kernel(1.5, radius=2),
            "pyramid_kernel": torch.outer(taps, taps)[None, None],
        }
        for name, buffer in buffers.items():
            self.register_buffer(name, buffer, persistent=False)

    def forward(self, current: Tensor, previous: Tensor) -> Tensor:
        """Return the (1, 2, h, w) backward flow between two (1, 1, h, w) images in 8-bit levels.

        h and w are multiples of 4.
        """
        pyramid = [(current, previous)]
        for _ in range(_COARSEST_LEVEL):
            pyramid.append((self._downsample(pyramid[-1][0]), self._downsample(pyramid[-1][1])))
        flow = self._solve(*pyramid[-1], pooled=False)
        for level in reversed(range(_COARSEST_LEVEL + 1)):
            current, previous = pyramid[level]
            if level < _COARSEST_LEVEL:
                flow = convolve(flow, self.smoothing_kernel)
                flow = 2 * F.interpolate(flow, current.shape[2:], mode="bilinear")
            warped = warp(previous, flow)
            flow = flow + self._solve(current, warped, pooled=level < _POOLED_LEVEL_COUNT)
        return flow

    def _downsample(self, image: Tensor) -> Tensor:
        return F.conv2d(F.pad(image, (1, 2, 1, 2), mode="replicate"), self.pyramid_kernel, stride=2)

    def _solve(self, current: Tensor, previous: Tensor, *, pooled: bool) -> Tensor:
        """Return the flow update of one damped least-squares step."""
        dx, dy = compute_gradients((current + previous) / 2, self.gradient_kernels)
        dt = current - previous
        # Keeps one strong edge or disocclusion from dominating its window.
        scale = (dx * dx + dy * dy + dt * dt + _NOISE_LEVELS**2).sqrt()
        x, y = dx / scale, dy / scale
        products = torch.cat([x * dx, x * dy, y * dy, x * dt, y * dt], 1)
        if pooled:
            products = F.avg_pool2d(products, 2)
        sums = convolve(products, self.window_kernel, padding="zeros")
        xx, xy, yy, xt, yt = torch.split(sums, 1, 1)
        xx, yy = xx + _DAMPING, yy + _DAMPING
        update = torch.cat([yy * xt - xy * yt, xx * yt - xy * xt], 1) / (xx * yy - xy * xy)
        return upsample(update, 2) if pooled else update
