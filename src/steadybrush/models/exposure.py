"""Exposure normalization, and the gain that restores a fade to black after it."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from steadybrush.models.color import GRAY_CHROMA, LUMA_SPAN, compute_luma

# Keeps the noise of a flat frame from being amplified.
_MIN_LUMA_DEVIATION = 0.08
# The fade gain is 1 above this level.
_FULL_EXPOSURE_LEVEL = 0.15


class Exposure(NamedTuple):
    """`(image - offset) * gain` has zero mean luma, half of the color cast, and a luma deviation
    of at most one."""

    offset: Tensor
    """(N, 3, 1, 1)."""
    gain: Tensor
    """(N, 1, 1, 1)."""


def estimate_exposure(images: Tensor, *, is_yuv: bool) -> Exposure:
    """`images` is (N, 3, H, W): full-size RGB, or YUV that is already downsampled by 4."""
    luma = images[:, :1] if is_yuv else F.avg_pool2d(compute_luma(images), 4)
    mean_luma = luma.mean((2, 3), keepdim=True)
    variance = (luma - mean_luma).square().mean((2, 3), keepdim=True)
    gray = F.pad(mean_luma, (0, 0, 0, 0, 0, 2), value=GRAY_CHROMA) if is_yuv else mean_luma
    min_deviation = _MIN_LUMA_DEVIATION * (LUMA_SPAN if is_yuv else 1)
    offset = (images.mean((2, 3), keepdim=True) + gray) / 2
    return Exposure(offset, (variance + min_deviation**2).rsqrt())


def normalize_exposure(rgb: Tensor) -> Tensor:
    offset, gain = estimate_exposure(rgb, is_yuv=False)
    return (rgb - offset) * gain


def compute_fade_gain(thumbnail: Tensor) -> Tensor:
    """Return a scalar that is 1 unless the RGB `thumbnail` is almost black.

    The networks normalize exposure, so they would undo a fade if their output were not scaled.
    """
    # The 8-norm, so that a night scene with a few lamps counts as fully exposed.
    level = thumbnail.square().square().square().mean() ** (1 / 8)
    return torch.clamp(level / _FULL_EXPOSURE_LEVEL, max=1)
