"""Optical flow and its occlusion mask, for the optical-flow-based (OFB) loss."""

from typing import Any

import cv2
import torch
from torch import Tensor

from steadybrush.models.color import compute_luma
from steadybrush.models.filters import convolve, create_gradient_kernels
from steadybrush.models.warping import compute_source_coordinates, warp


def compute_confidence(backward_flow: Tensor, forward_flow: Tensor) -> Tensor:
    """Return 0 where a pixel is occluded, out of bounds or on a motion boundary, and 1 elsewhere.

    The thresholds are those of Sundaram, Brox and Keutzer (2010), as Ruder et al. use them.
    """
    warped_flow = warp(forward_flow, backward_flow)
    squared_magnitude = _compute_squared_norm(backward_flow)
    tolerance = 0.01 * (squared_magnitude + _compute_squared_norm(warped_flow)) + 0.5
    is_consistent = _compute_squared_norm(backward_flow + warped_flow) <= tolerance
    gradients = convolve(backward_flow, create_gradient_kernels().to(backward_flow))
    is_smooth = _compute_squared_norm(gradients) <= 0.01 * squared_magnitude + 0.002
    height, width = backward_flow.shape[2:]
    coordinates = torch.stack(compute_source_coordinates(backward_flow), 1)
    max_coordinates = backward_flow.new_tensor([width - 1, height - 1]).view(2, 1, 1)
    is_in_bounds = ((coordinates >= 0) & (coordinates <= max_coordinates)).all(1, keepdim=True)
    return (is_consistent & is_smooth & is_in_bounds).float()


def estimate_flow(sequences: Tensor) -> tuple[Tensor, Tensor]:
    """Return the (T - 1, N, 2, H, W) backward flow of (T, N, 3, H, W) frames and its confidence."""
    luma = compute_luma(sequences.flatten(0, 1))[:, 0]
    luma_levels = (luma * 255).round().clamp(0, 255).byte().cpu().numpy()
    batch_size = sequences.shape[1]
    previous_frames, next_frames = luma_levels[:-batch_size], luma_levels[batch_size:]
    deep_flow: Any = cv2.optflow.createOptFlow_DeepFlow()
    backward_flow, forward_flow = (
        torch.stack([torch.tensor(deep_flow.calc(*pair, None)) for pair in pairs])
        .movedim(3, 1)
        .to(sequences.device)
        for pairs in (
            zip(next_frames, previous_frames, strict=True),
            zip(previous_frames, next_frames, strict=True),
        )
    )
    confidence = compute_confidence(backward_flow, forward_flow)
    shape = (-1, batch_size)
    return torch.unflatten(backward_flow, 0, shape), torch.unflatten(confidence, 0, shape)


def _compute_squared_norm(vectors: Tensor) -> Tensor:
    return vectors.square().sum(1, keepdim=True)
