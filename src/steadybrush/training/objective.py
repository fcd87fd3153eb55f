"""The objective of one training step: sample a batch, run the network, compute the loss terms."""

import random

import torch
import torch.nn.functional as F
from torch import Tensor

from steadybrush.models.base import StyleNetwork, TrainingOutput
from steadybrush.models.color import compute_luma
from steadybrush.models.compact.backbone import CELL_SIZE
from steadybrush.models.compact.guides import NOISE_TEXTURE_SIZE, StrokeGuides
from steadybrush.models.exposure import normalize_exposure
from steadybrush.models.filters import crop, upsample
from steadybrush.training import losses
from steadybrush.training.contrast import enhance_local_contrast
from steadybrush.training.dataset import Dataset
from steadybrush.training.feature_terms import FeatureTerms
from steadybrush.training.painting import PaintingStatistics, preprocess_painting
from steadybrush.training.pixel_terms import apply_fixed_exposure, create_pixel_terms
from steadybrush.training.recipe import Recipe
from steadybrush.training.steps import Stage
from steadybrush.training.vgg import LossNetwork

type Terms = dict[str, Tensor]

SHIFT_PROBABILITY = 0.5
"""The fraction of steps that run the second forward pass for the shift loss."""
# VGG's window has a random offset in the crop. A pooling grid aligned with the network's cells
# would reward a lattice, and fixed borders would let the network choose colors by position.
_MAX_WINDOW_OFFSET = 32
_MAX_SHIFT = CELL_SIZE
_MAX_NOISE_LEVELS = 2.5
# In pixels of the coarse output: from a still image to the temporal filter's blur during a pan.
_BLUR_SIGMA_RANGE = (0.2, 0.52)
_WARM_UP_WEIGHT = 30


class Objective:
    def __init__(
        self, recipe: Recipe, painting: Tensor, dataset: Dataset, loss_network: LossNetwork
    ) -> None:
        self._recipe, self._dataset = recipe, dataset
        batch_size, window_size = (8, 192) if painting.is_cuda else (1, 160)
        self._batch_size = recipe.batch or batch_size
        self._temporal_batch_size = recipe.temporal_batch or batch_size
        self._window_size = min(recipe.window or window_size, recipe.painting_side // 16 * 16)
        self._crop_size = self._window_size + _MAX_WINDOW_OFFSET
        self._guides = StrokeGuides().to(painting.device)
        self._painting = PaintingStatistics(
            preprocess_painting(painting, gain=recipe.painting_gain, crispness=recipe.crispness),
            loss_network,
            window_size=self._window_size,
            depth=len(recipe.style_layer_weights),
        )
        self.feature_terms = FeatureTerms(recipe, self._painting, loss_network)

    def sample_batch(self, network: StyleNetwork, stage: Stage, rng: random.Random) -> Tensor:
        """Return (T, N, 3, H, W) frames, large enough for every crop in `compute_terms`."""
        if stage is Stage.TEMPORAL:
            length, batch_size = network.sequence_length, self._temporal_batch_size
        else:
            length, batch_size = 1, self._batch_size
        size = self._crop_size + 2 * (network.margin + _MAX_SHIFT)
        sequences = [self._dataset.sample_sequence(length, size, rng) for _ in range(batch_size)]
        return torch.stack(sequences, 1)

    def needs_host_transfer(self, stage: Stage) -> bool:
        """Whether `compute_terms` copies data to the host, which only optical flow requires."""
        return stage is Stage.TEMPORAL and self._recipe.temporal_loss == "ofb"

    def compute_terms(
        self,
        network: StyleNetwork,
        stage: Stage,
        batch: Tensor,
        *,
        style_ramp: Tensor,
        with_shift_loss: bool,
    ) -> Terms:
        """Return the weighted terms for a `batch` from `sample_batch`. Their sum is the loss."""
        recipe, margin, device = self._recipe, network.margin, batch.device
        sequence_length, batch_size = batch.shape[:2]
        noise_texture = self._sample_noise_texture(batch.shape[-1])
        blur_sigma = batch.new_empty(()).uniform_(*_BLUR_SIGMA_RANGE)

        def run_network(sequences: Tensor, offset: int | Tensor) -> TrainingOutput:
            region = (_MAX_SHIFT + offset, self._crop_size + 2 * margin)
            sequences = crop(sequences, *region)
            if recipe.augment:
                noise_std = sequences.new_empty(()).uniform_(0, _MAX_NOISE_LEVELS / 255)
                sequences = sequences + torch.randn_like(sequences[:, :, :1]) * noise_std
            result = network.forward_training(
                sequences, noise_texture=crop(noise_texture, *region), blur_sigma=blur_sigma
            )
            return result._replace(stylized=crop(result.stylized, margin, self._crop_size))

        result = run_network(batch, 0)
        output = result.stylized
        source = crop(batch.flatten(0, 1), _MAX_SHIFT + margin, self._crop_size)
        if result.guides is None and recipe.contour_weight:
            luma = F.avg_pool2d(compute_luma(source), CELL_SIZE) * 255
            result = result._replace(guides=self._guides(luma, 0 * luma.repeat(1, 2, 1, 1)))
        if stage is Stage.WARM_UP:
            target = self._create_warm_up_target(result, source)
            return {"warm-up": _WARM_UP_WEIGHT * F.l1_loss(output, target)}

        def compute_shift_loss() -> Tensor:
            offset = torch.randint(-_MAX_SHIFT, _MAX_SHIFT + 1, (2,), device=device)
            shifted_output = run_network(batch[:1], offset).stylized
            return losses.shift_loss(
                output[:batch_size], shifted_output, offset, max_offset=_MAX_SHIFT
            )

        normalized_source = enhance_local_contrast(normalize_exposure(source), recipe.clarity)
        lazy_terms = create_pixel_terms(recipe, self._painting, result, source, normalized_source)
        if with_shift_loss:
            lazy_terms["shift"] = (recipe.shift_weight / SHIFT_PROBABILITY, compute_shift_loss)
        content_target = apply_fixed_exposure(normalized_source) if recipe.augment else source
        window_origin = torch.randint(_MAX_WINDOW_OFFSET + 1, (2,), device=device)
        terms = self.feature_terms.compute(
            crop(output, window_origin, self._window_size),
            crop(content_target, window_origin, self._window_size),
            sequence_length=sequence_length,
            style_ramp=style_ramp,
        )
        return terms | {
            name: weight * compute_loss()
            for name, (weight, compute_loss) in lazy_terms.items()
            if weight
        }

    def _sample_noise_texture(self, size: int) -> Tensor:
        """Return a random crop of the stroke guides' noise texture, `size` pixels square."""
        cell_count = size // CELL_SIZE
        texture = self._guides.tile_noise_texture(*[NOISE_TEXTURE_SIZE + cell_count] * 2)
        origin = torch.randint(NOISE_TEXTURE_SIZE, (2,), device=texture.device)
        return F.interpolate(
            crop(texture, origin, cell_count), scale_factor=CELL_SIZE, mode="bicubic"
        )

    def _create_warm_up_target(self, result: TrainingOutput, source: Tensor) -> Tensor:
        """Return `source` in the painting's colors, plus the stroke guides if there are any."""
        target = self._painting.transfer_colors(source)
        if result.guides is None:
            return target
        return target + 0.3 * self._painting.luma_std * upsample(result.guides.strokes, CELL_SIZE)
