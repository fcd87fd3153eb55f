"""The loss functions. Equation numbers are those of Xu, Xiong and Hu.

`output` is the style network's output, and `source` is its input.
"""

import torch
import torch.nn.functional as F
from torch import Tensor

from steadybrush.models.color import compute_luma
from steadybrush.models.filters import blur, blur_downsampled, crop
from steadybrush.models.warping import warp

C_FDB_PIXEL_WEIGHT = 1 / 40
# RMS source detail, in standard deviations, at which the edge loss has half its weight.
_EDGE_THRESHOLD = 0.35
# RMS source detail, in standard deviations, at which the calm loss has half its weight.
_FLAT_THRESHOLD = 0.15
_CHROMA_DETAIL_WEIGHT = 2
_STAIN_THRESHOLD = 0.08
_RANGE_MARGIN = 0.02
# Aliasing has a low amplitude, but it is what causes visible grid artifacts.
_SHIFT_HIGH_FREQUENCY_WEIGHT = 16


def content_loss(output_features: Tensor, source_features: Tensor) -> Tensor:
    """Equation 1: ‖f(output) - f(source)‖² / (2·C·H·W), averaged over the batch."""
    return _compute_half_mean_square(output_features - source_features)


def compute_gram(features: Tensor) -> Tensor:
    """Return each image's Gram matrix, F·Fᵀ / (H·W).

    The paper omits the divisor, which makes its loss depend on the image size.
    """
    vectors = features.permute(0, 2, 3, 1).flatten(1, 2)
    return _promote_to_float32(vectors.mT @ vectors) / vectors.shape[1]


def style_loss(output_gram: Tensor, painting_gram: Tensor) -> Tensor:
    """Equation 2: ‖G(output) - G(painting)‖² / (2·C²), averaged over the batch."""
    return _compute_half_mean_square(output_gram - painting_gram)


def frame_difference_loss(output: Tensor, source: Tensor) -> Tensor:
    """Equations 5 to 7 on (T, N, C, H, W): P-FDB on pixels, F-FDB on feature maps.

    The mean of (Δoutput - Δsource)² / 2, where Δ is the difference between consecutive frames.
    """
    return _compute_half_mean_square((output - source).diff(dim=0))


def combined_frame_difference_loss(
    output: Tensor, source: Tensor, output_features: Tensor, source_features: Tensor
) -> Tensor:
    """C-FDB, from section 4.2: P-FDB / 40 + F-FDB, with the features taken at relu2_2."""
    pixel_term = frame_difference_loss(output, source)
    feature_term = frame_difference_loss(output_features, source_features)
    return C_FDB_PIXEL_WEIGHT * pixel_term + feature_term


def optical_flow_loss(output: Tensor, flow: Tensor, confidence: Tensor) -> Tensor:
    """Equation 9, OFB: the mean of (confidence·(frame - warped previous frame))² / 2.

    `flow` and `confidence` have one entry for each of the T - 1 pairs in (T, N, C, H, W).
    """
    warped = warp(output[:-1].flatten(0, 1), flow.flatten(0, 1))
    return _compute_half_mean_square(confidence * (output[1:] - warped.view_as(output[1:])))


def shift_loss(
    output: Tensor, shifted_output: Tensor, offset: Tensor, *, max_offset: int
) -> Tensor:
    """The translation equivariance error.

    `shifted_output` is the output for a source crop whose origin is moved by `offset`, (y, x).
    """
    size = output.shape[-1] - 2 * max_offset
    error = crop(output, max_offset, size) - crop(shifted_output, max_offset - offset, size)
    high_frequency_error = error[..., 1:-1, 1:-1] - F.avg_pool2d(error, 3, stride=1)
    # Near a border the two passes have different context, so only high frequencies count there.
    interior_error = error[..., 12:-12, 12:-12]
    return (
        interior_error.square().mean()
        + _SHIFT_HIGH_FREQUENCY_WEIGHT * high_frequency_error.square().mean()
    )


def grid_loss(output: Tensor) -> Tensor:
    """The mean amplitude of high-frequency detail with a period of 4 px, over 16 px tiles."""
    detail = output - blur(output, 1.2)
    return F.avg_pool2d(F.pixel_unshuffle(detail, 4), 4).abs().mean()


def range_loss(values: Tensor) -> Tensor:
    """The L1 distance to 0..1, less a margin that keeps values from accumulating at 0 and 1."""
    return F.l1_loss(values, values.clamp(_RANGE_MARGIN, 1 - _RANGE_MARGIN))


def stain_loss(chroma_error: Tensor) -> Tensor:
    """The squared chroma error above a threshold: it permits a tint, but no saturated blobs."""
    return F.relu(chroma_error.abs() - _STAIN_THRESHOLD).square().mean()


def palette_loss(colors: Tensor, palette: Tensor, directions: Tensor) -> Tensor:
    """Sliced Wasserstein-1 distance between (..., 3, P) color sets, along (D, 3) directions."""
    projections, target = ((directions @ pixels).sort().values for pixels in (colors, palette))
    return (projections - target).abs().mean()


def gamut_loss(colors: Tensor, palette: Tensor) -> Tensor:
    """The mean distance from (N, 3, P) `colors` to their nearest neighbors in (3, Q) `palette`."""
    nearest_indices = torch.cdist(colors.detach().mT, palette.T[None]).argmin(2)
    distances: Tensor = (colors.mT - palette.T[nearest_indices]).norm(dim=2)
    return distances.mean()


def edge_loss(output_luma: Tensor, source_luma: Tensor, *, contrast: Tensor) -> Tensor:
    """The L1 error in luma detail, weighted toward strong source edges such as eyes.

    `source_luma` is in standard deviations, and `contrast` is that of the painting's luma.
    """
    stacked = torch.cat([output_luma, source_luma], 1)
    detail, source_detail = (stacked - blur_downsampled(stacked, 4, 1.5)).chunk(2, 1)
    power = blur_downsampled(source_detail.square(), 4, 1.2)
    return ((detail - contrast * source_detail).abs() * power / (power + _EDGE_THRESHOLD**2)).mean()


def calm_loss(output: Tensor, source: Tensor, *, contrast: Tensor) -> Tensor:
    """The power of the output's detail where the source is flat, such as on a wall.

    Luma and chroma are measured separately, and chroma has the higher weight.
    """
    stacked = F.avg_pool2d(torch.cat([output / contrast, source]), 2)
    detail = stacked - blur_downsampled(stacked, 2, 2.0)
    luma = compute_luma(detail)
    chroma_power = _CHROMA_DETAIL_WEIGHT * (detail - luma).square().mean(1, keepdim=True)
    power, source_power = F.avg_pool2d(torch.cat([luma.square(), chroma_power], 1), 2).chunk(2)
    threshold = _FLAT_THRESHOLD**2
    return (power * threshold / (blur(source_power, 1.0) + threshold)).sum(1).mean()


def contour_loss(output_luma: Tensor, direction: Tensor) -> Tensor:
    """0 if every edge is parallel to the stroke guides' `direction`, and 2 if perpendicular."""
    diagonal = output_luma[..., 1:, 1:] - output_luma[..., :-1, :-1]
    antidiagonal = output_luma[..., :-1, 1:] - output_luma[..., 1:, :-1]
    dx, dy = diagonal + antidiagonal, diagonal - antidiagonal
    alignment = torch.cat([dx * dx - dy * dy, 2 * dx * dy], 1) * direction[..., 1:, 1:]
    return 1 - alignment.sum() / ((dx * dx + dy * dy).sum() + 1e-6)


def _compute_half_mean_square(values: Tensor) -> Tensor:
    return _promote_to_float32((values * values).mean()) / 2


def _promote_to_float32(values: Tensor) -> Tensor:
    """The loss network may return bfloat16."""
    return values.to(torch.promote_types(values.dtype, torch.float32))
