"""Initial weights of the compact network.

Random stem and head kernels alias, and a short run never removes the resulting grid pattern.
"""

import torch
import torch.nn.functional as F
from torch import nn

from steadybrush.models.color import Nv12Planes
from steadybrush.models.compact.backbone import (
    CELL_SIZE,
    COARSE_CHANNELS,
    Backbone,
    interleave_bands,
)
from steadybrush.models.compact.refinement import RefinementHead
from steadybrush.models.filters import blur


@torch.no_grad()
def initialize_weights(backbone: Backbone, refinement: RefinementHead) -> None:
    for layer in (*backbone.modules(), *refinement.modules()):
        if isinstance(layer, nn.Conv2d):
            nn.init.kaiming_normal_(layer.weight, nonlinearity="linear")
            if layer.bias is not None:
                layer.bias.zero_()

    # The stem is a bank of smooth, windowed filters.
    window = torch.hann_window(2 * CELL_SIZE + 2, periodic=False)[1:-1]
    yuv = torch.randn(backbone.stem.out_channels, 3, 2 * CELL_SIZE, 2 * CELL_SIZE)
    yuv = blur(yuv, 1.0) * torch.outer(window, window) / 7
    chroma = (4 * F.avg_pool2d(yuv[:, 1:], 2)).permute(0, 2, 3, 1).flatten(2)
    backbone.stem.weight.copy_(interleave_bands(Nv12Planes(yuv[:, 0], chroma)))

    # The coarse head mixes features and upsamples them bilinearly.
    taps = torch.tensor([[0.25, 0.75, 0], [0, 0.75, 0.25]])
    bilinear = torch.einsum("ai,bj->abij", taps, taps).flatten(0, 1)
    colors = 0.03 * torch.randn(COARSE_CHANNELS, 1, backbone.head.in_channels, 1, 1)
    backbone.head.weight.copy_((colors * bilinear[:, None]).flatten(0, 1))

    # The refinement head upsamples the colors, thresholds the fourth channel into edges, and adds
    # the source's finest detail.
    stem, head = refinement.stem.weight, refinement.rgb_head.weight.view(4, 3, -1, 3, 3)
    stem -= stem.mean((2, 3), keepdim=True)
    stem *= 4
    stem[:11] = head[:] = 0
    for color in range(3):
        stem[color, color, 1, 1] = 1
        head[:, color, color] = 2 * bilinear
    for pixel in range(4):
        stem[3 + pixel, 3] = 8 * bilinear[pixel]
        stem[7 + pixel, COARSE_CHANNELS:] = -2 * bilinear[pixel]
        stem[7 + pixel, COARSE_CHANNELS + pixel, 1, 1] += 8
        head[pixel, :, 3 + pixel, 1, 1] = 0.15
        head[pixel, :, 7 + pixel, 1, 1] = 0.3
