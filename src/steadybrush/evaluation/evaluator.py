"""Compute every metric for a sequence of frames, against one painting."""

import math
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from steadybrush.evaluation import metrics
from steadybrush.pipeline.media.frame import Pixels
from steadybrush.training.images import read_image
from steadybrush.training.losses import compute_gram
from steadybrush.training.vgg import LossNetwork

METRIC_NAMES = (
    "style_distance",
    "palette_distance",
    "lattice",
    "structure",
    "source_leak",
    "flicker",
)
type Series = dict[str, list[float]]
"""For each of `METRIC_NAMES`, one value per frame; NaN where the metric was not computed."""

_PAINTING_SIZES = (256, 384, 512, 768)
# The style distance needs VGG and the source leak the full resolution, and both change slowly.
_SLOW_METRIC_INTERVAL_FRAMES = 24


class Evaluator:
    def __init__(self, painting: Path, vgg: Path | None = None, *, use_vgg: bool = True) -> None:
        """Without `use_vgg`, the style distance is NaN."""
        images = [read_image(painting, size) for size in _PAINTING_SIZES]
        self._painting_pixels = (images[-1][0] * 255).round().byte().permute(1, 2, 0).numpy()
        self._device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        self._use_vgg = use_vgg
        if use_vgg:
            self._loss_network = LossNetwork(vgg, device=self._device, average_pooling=True)
            self._target_grams = [self._compute_grams(image) for image in images]

    def compute_style_distance(self, frame: Pixels) -> float:
        if not self._use_vgg:
            return math.nan
        grams = self._compute_grams(torch.tensor(frame).permute(2, 0, 1)[None] / 255)
        return min(
            float(
                np.mean(
                    [_compute_relative_error(*pair) for pair in zip(grams, target, strict=True)]
                )
            )
            for target in self._target_grams
        )

    def measure(self, rows: Iterable[list[Pixels]], *, with_source: bool = True) -> list[Series]:
        """Return one series per column. Each row is a source frame, then its stylized versions."""
        results: list[Series] = []
        previous_row: list[Pixels] = []
        for index, frames in enumerate(rows):
            row = [metrics.resize_for_metrics(frame) for frame in frames]
            results = results or [{name: [] for name in METRIC_NAMES} for _ in row]
            flow = metrics.OpticalFlow(previous_row[0], row[0]) if previous_row else None
            is_sampled = index % _SLOW_METRIC_INTERVAL_FRAMES == 0
            for column, (frame, series) in enumerate(zip(row, results, strict=True)):
                if not column and not with_source:
                    continue
                values = (
                    self.compute_style_distance(frame) if is_sampled else math.nan,
                    metrics.compute_palette_distance(frame, self._painting_pixels),
                    metrics.compute_lattice(frame),
                    metrics.compute_structure(row[0], frame),
                    metrics.compute_source_leak(frames[0], frames[column])
                    if is_sampled
                    else math.nan,
                    flow.compute_flicker(previous_row[column], frame) if flow else math.nan,
                )
                for name, value in zip(METRIC_NAMES, values, strict=True):
                    series[name].append(value)
            previous_row = row
        return results if with_source else results[1:]

    def _compute_grams(self, image: Tensor) -> list[Tensor]:
        return [compute_gram(features) for features in self._loss_network(image.to(self._device))]


def compute_means(series: Series) -> dict[str, float]:
    """Omit a metric that is NaN in every frame, such as the flicker of a still image."""
    return {
        name: float(np.nanmean(values))
        for name, values in series.items()
        if np.isfinite(values).any()
    }


def _compute_relative_error(gram: Tensor, target: Tensor) -> float:
    return float((gram - target).square().sum() / target.square().sum())
