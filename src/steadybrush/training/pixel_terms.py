"""The loss terms that are computed on pixels, without the loss network."""

from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor

from steadybrush.models.base import TrainingOutput
from steadybrush.models.color import compute_luma
from steadybrush.models.compact.backbone import CELL_SIZE
from steadybrush.models.filters import upsample
from steadybrush.training import losses
from steadybrush.training.painting import PaintingStatistics
from steadybrush.training.recipe import Recipe

type LazyTerms = dict[str, tuple[float, Callable[[], Tensor]]]
"""Each term's weight and loss function. A term with a weight of 0 need not be computed."""

_PALETTE_SAMPLE_COUNT = 2048


def create_pixel_terms(
    recipe: Recipe,
    painting: PaintingStatistics,
    result: TrainingOutput,
    source: Tensor,
    normalized_source: Tensor,
) -> LazyTerms:
    """`source` is in 0..1, and `normalized_source` is in standard deviations."""
    output = result.stylized
    colors, palette = _sample_pixels(output.flatten(2)), _sample_pixels(painting.pixels)
    # Biased away from the gray axis, since uniform random directions mostly compare luma.
    directions = torch.randn(16, 3, device=output.device)
    directions = F.normalize(directions - 0.7 * directions.mean(1, keepdim=True))

    output_luma, source_luma = compute_luma(output), compute_luma(normalized_source)
    contrast = painting.luma_std
    luma_error = F.avg_pool2d(output_luma - painting.luma_mean - contrast * source_luma, 8)
    color_target = painting.transfer_colors(F.avg_pool2d(source, 8))
    source_colors = apply_fixed_exposure(F.avg_pool2d(normalized_source, 8))
    color_target = color_target.lerp(source_colors, recipe.scene_colour)
    color_error = F.avg_pool2d(output, 8) - color_target
    chroma_error = color_error - color_error.mean(1, keepdim=True)
    terms: LazyTerms = {
        "palette": (
            recipe.palette_weight,
            lambda: losses.palette_loss(colors, palette, directions),
        ),
        "gamut": (
            recipe.gamut_weight,
            lambda: losses.gamut_loss(colors[..., :1024], palette[:, :512]),
        ),
        "brightness": (recipe.brightness_weight, lambda: luma_error.abs().mean()),
        "colour": (recipe.colour_weight, lambda: chroma_error.abs().mean()),
        "grid": (recipe.grid_weight, lambda: losses.grid_loss(output)),
        "stain": (recipe.stain_weight, lambda: losses.stain_loss(chroma_error)),
        "calm": (
            recipe.calm_weight,
            lambda: losses.calm_loss(output, normalized_source, contrast=contrast),
        ),
        "edge": (
            recipe.edge_weight,
            lambda: losses.edge_loss(output_luma, source_luma, contrast=contrast),
        ),
    }
    if result.guides is not None:
        direction = upsample(result.guides.direction, 4 * CELL_SIZE)
        terms["contour"] = (
            recipe.contour_weight,
            lambda: losses.contour_loss(output_luma, direction),
        )
    if (coarse_output := result.coarse) is not None:
        terms["range"] = (
            recipe.range_weight,
            lambda: losses.range_loss(output) + losses.range_loss(coarse_output),
        )
    return terms


def apply_fixed_exposure(normalized: Tensor) -> Tensor:
    """Map standard deviations to about 0..1, so that dark frames keep their detail too.

    The contrast is slightly high, because a network attenuates detail that it predicts poorly.
    """
    return 0.45 + 0.3 * normalized


def _sample_pixels(pixels: Tensor) -> Tensor:
    indices = torch.randint(pixels.shape[-1], (_PALETTE_SAMPLE_COUNT,), device=pixels.device)
    return pixels.index_select(-1, indices)
