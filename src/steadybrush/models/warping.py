"""Backward warping. A flow is (N, 2, H, W): the offsets dx and dy to sample from, in pixels."""

import torch
import torch.nn.functional as F
from torch import Tensor

from steadybrush.models.operations import named_operation


def warp(images: Tensor, flow: Tensor, *, padding: str = "border") -> Tensor:
    """Sample (N, C, H, W) `images` bilinearly at each pixel plus its flow."""
    grid = compute_sampling_grid(flow)
    return F.grid_sample(images, grid, padding_mode=padding, align_corners=False)


def compute_source_coordinates(flow: Tensor) -> tuple[Tensor, Tensor]:
    """Return the x and the y that each pixel samples from, each (N, H, W)."""
    y, x = (torch.arange(size, device=flow.device) for size in flow.shape[2:])
    return flow[:, 0] + x, flow[:, 1] + y[:, None]


@named_operation("SamplingGrid")
def compute_sampling_grid(flow: Tensor) -> Tensor:
    """Return the (N, H, W, 2) source coordinates, scaled so that the image spans -1..1."""
    (x, y), (height, width) = compute_source_coordinates(flow), flow.shape[2:]
    return torch.stack([(2 * x + 1) / width - 1, (2 * y + 1) / height - 1], 3)
