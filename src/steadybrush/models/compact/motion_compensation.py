"""Blend the coarse output with its motion-compensated predecessor."""

import torch
import torch.nn.functional as F
from torch import Tensor

from steadybrush.models.operations import named_operation
from steadybrush.models.warping import compute_source_coordinates, warp

# Halfway between pixels, 0.5 matches the Catmull-Rom cubic and 0.75 matches torch's bicubic.
_SHARPENING = 0.75


@named_operation("MotionCompensatedBlend")
def blend_with_previous(current: Tensor, previous: Tensor, flow: Tensor, weight: Tensor) -> Tensor:
    """Return `weight` of the warped `previous` plus 1 - `weight` of `current`.

    `current`, `previous` and the result are (1, 16, h, w) uint8: four channels with 2×2 pixels in
    each cell, before the pixel shuffle. `flow` is (1, 2, h, w) in cells, and `weight` (1, 1, h, w).
    """
    shift = 2 * F.interpolate(_clamp_to_frame(flow), scale_factor=2)
    warped = warp(F.pixel_shuffle(previous.float(), 2), shift).round()
    sharpened = F.pixel_unshuffle(_undo_bilinear_blur(warped, shift), 2)
    blended = current.float() + weight * (sharpened - current.float())
    return blended.round().clamp(0, 255).to(torch.uint8)


def _clamp_to_frame(flow: Tensor) -> Tensor:
    """Shorten `flow` so that every cell samples a complete cell of the frame."""
    (x, y), (height, width) = compute_source_coordinates(flow), flow.shape[2:]
    return flow + torch.stack([x.clamp(0, width - 1) - x, y.clamp(0, height - 1) - y], 1)


def _undo_bilinear_blur(warped: Tensor, shift: Tensor) -> Tensor:
    """A bilinear sample at a fraction f of a pixel blurs with a variance of f·(1 - f). Sharpening
    in proportion approximates bicubic sampling."""
    fraction = shift - shift.floor()
    gain = _SHARPENING * fraction * (1 - fraction)
    padded = F.pad(warped, (1, 1, 1, 1), mode="replicate")
    detail_x = 2 * warped - padded[..., 1:-1, :-2] - padded[..., 1:-1, 2:]
    detail_y = 2 * warped - padded[..., :-2, 1:-1] - padded[..., 2:, 1:-1]
    return warped + gain[:, :1] * detail_x + gain[:, 1:] * detail_y
