"""The loss terms that are computed on a VGG window: content, style and temporal."""

import torch
from torch import Tensor

from steadybrush.training import losses
from steadybrush.training.flow import estimate_flow
from steadybrush.training.painting import PaintingStatistics
from steadybrush.training.recipe import Recipe
from steadybrush.training.vgg import LAYERS, LossNetwork

_F_FDB_LAYER_INDEX = LAYERS.index("relu2_2")
# Pixels in 0..20 have frame differences of the same magnitude as VGG's features.
_TEMPORAL_PIXEL_SCALE = 20
_MAX_BOLDNESS = 3
_MIN_GRAM_ENERGY = 1e-5


class FeatureTerms:
    def __init__(
        self, recipe: Recipe, painting: PaintingStatistics, loss_network: LossNetwork
    ) -> None:
        self._recipe, self._painting, self._loss_network = recipe, painting, loss_network
        self._layer_weights = painting.pixels.new_tensor(recipe.style_layer_weights)
        # Normalized by the loss of all-zero features, so one `style_weight` suits any painting.
        energy = sum(float(_compute_gram_loss(gram * 0, gram)) for gram in painting.grams)
        self._style_scale = recipe.style_weight / max(energy, _MIN_GRAM_ENERGY)

    def compute(
        self, output: Tensor, source: Tensor, *, sequence_length: int, style_ramp: Tensor
    ) -> dict[str, Tensor]:
        """Return the weighted terms for (T·N, 3, H, W) windows, where T is `sequence_length`."""
        recipe, content_index = self._recipe, LAYERS.index(self._recipe.content_layer)
        depth = max(content_index + 1, len(recipe.style_layer_weights))
        output_features = self._loss_network(output, depth)
        source_features = self._loss_network(source, content_index + 1)
        content = losses.content_loss(
            output_features[content_index], source_features[content_index]
        )
        terms = {
            "content": recipe.content_weight * content,
            "style": style_ramp * self._compute_style_term(output_features),
        }
        if sequence_length > 1 and recipe.temporal_loss != "none":
            features = (output_features[_F_FDB_LAYER_INDEX], source_features[_F_FDB_LAYER_INDEX])
            sequences = [
                batch.unflatten(0, (sequence_length, -1)) for batch in (output, source, *features)
            ]
            temporal = self._compute_temporal_loss(*sequences)
            terms[recipe.temporal_loss] = recipe.temporal_weight * temporal
        return terms

    def compute_texture_loss(self, image: Tensor) -> float:
        """Return the style loss of `image` after a color transfer from the painting."""
        recolored = self._painting.transfer_colors(image.to(self._painting.pixels)).clamp(0, 1)
        features = self._loss_network(recolored, len(self._painting.grams))
        return float(self._compute_style_term(features))

    def _compute_style_term(self, features: list[Tensor]) -> Tensor:
        layer_losses = [
            _compute_gram_loss(self._rescale_gram(losses.compute_gram(layer), target), target)
            for layer, target in zip(features, self._painting.grams, strict=False)
        ]
        return self._style_scale * torch.stack(layer_losses) @ self._layer_weights

    def _rescale_gram(self, gram: Tensor, target: Tensor) -> Tensor:
        """Divide `gram` by its projection onto `target`, clamped to `boldness`..3.

        A detailed window, such as a face, may then exceed the painting's mean contrast.
        """
        if self._recipe.boldness is None:
            return gram
        inner_product = (gram.detach() * target).sum((1, 2), keepdim=True)
        scale = inner_product / target.square().sum().clamp(min=_MIN_GRAM_ENERGY)
        return gram / scale.clamp(self._recipe.boldness, _MAX_BOLDNESS)

    def _compute_temporal_loss(self, output: Tensor, source: Tensor, *features: Tensor) -> Tensor:
        pixels = (output * _TEMPORAL_PIXEL_SCALE, source * _TEMPORAL_PIXEL_SCALE)
        match self._recipe.temporal_loss:
            case "ofb":
                return losses.optical_flow_loss(pixels[0], *estimate_flow(source))
            case "p-fdb":
                return losses.frame_difference_loss(*pixels)
            case "f-fdb":
                return losses.frame_difference_loss(*features)
            case _:
                return losses.combined_frame_difference_loss(*pixels, *features)


def _compute_gram_loss(gram: Tensor, target: Tensor) -> Tensor:
    # Johnson et al. also divide by the channel count, which emphasizes the early layers.
    return losses.style_loss(gram, target) / len(target) ** 2
