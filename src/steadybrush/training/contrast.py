"""Local contrast enhancement of the content target."""

import torch
from torch import Tensor

from steadybrush.models.color import compute_luma
from steadybrush.models.filters import blur, blur_downsampled


def enhance_local_contrast(normalized: Tensor, amount: float) -> Tensor:
    """Reduce the global contrast of exposure-normalized RGB, and raise its local contrast."""
    luma = compute_luma(normalized)
    # Warm colors are brightened, since skin is often darker than the background.
    warmth = blur_downsampled(normalized[:, :1] - normalized[:, 1:2], 2, 0.7)
    adjusted = luma + 0.6 * torch.tanh(warmth / 0.3).clamp(min=-0.2)
    narrow_mean, wide_mean = blur_downsampled(adjusted, 2, 2.0), blur_downsampled(adjusted, 8, 2.5)
    fine, coarse = adjusted - narrow_mean, adjusted - wide_mean
    fine_contrast = (blur_downsampled(blur(fine, 0.5).square(), 4, 2.0) + 0.1**2).sqrt()
    coarse_contrast = (blur_downsampled(coarse.square(), 8, 2.0) + 0.2**2).sqrt()
    enhanced = (
        0.3 * (fine + torch.tanh(fine / fine_contrast))
        + torch.tanh(1.3 * coarse / coarse_contrast)
        + 0.2 * narrow_mean
        + 0.4 * wide_mean
    )
    return normalized + amount * (enhanced - enhanced.mean((2, 3), keepdim=True) - luma)
