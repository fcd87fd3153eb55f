"""Curves of flicker against style distance, and their comparison at equal style distance."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from paper_rerun.results import Results

type Floats = NDArray[np.float64]

_RESAMPLE_COUNT = 2000


@dataclass(frozen=True)
class Curve:
    """One temporal loss on one network. The first point is the run with no temporal loss."""

    weights: list[float]
    values: Floats
    """(weight_count, clip_count, 2): style distance and flicker, averaged over seeds."""


def build_curves(results: Results, group: str, network: str) -> dict[str, Curve]:
    """Return the curves by temporal loss: none until the run with no temporal loss is measured."""
    points: dict[str, dict[float, list[list[list[float]]]]] = defaultdict(lambda: defaultdict(list))
    for record in results.values():
        if (record.get("group"), record.get("network")) == (group, network):
            loss = record["temporal_loss"]
            weight = 0 if loss == "none" else record["temporal_weight"]
            points[loss][weight].append(
                [[clip["style_distance"], clip["flicker"]] for clip in record["clips"].values()]
            )
    if not (baseline := points.pop("none", None)):
        return {}
    curves = {}
    for loss, loss_points in points.items():
        seeds_by_weight = dict(sorted((baseline | loss_points).items()))
        values = np.array([np.mean(seeds, 0) for seeds in seeds_by_weight.values()])
        curves[loss] = Curve(list(seeds_by_weight), values)
    return curves


def interpolate_flicker(points: Floats, distance_increase: float) -> float:
    """The least flicker on the polyline through (weight_count, 2) `points` where style distance
    exceeds the first point's by at most `distance_increase`. Nothing is extrapolated."""
    max_distance = points[0, 0] + distance_increase
    candidates = [flicker for distance, flicker in points if distance <= max_distance]
    for start, end in pairwise(points):
        if (start[0] <= max_distance) != (end[0] <= max_distance):
            fraction = (max_distance - start[0]) / (end[0] - start[0])
            candidates.append(start[1] + fraction * (end[1] - start[1]))
    return float(min(candidates))


def compute_difference_interval(first: Curve, second: Curve, distance_increase: float) -> Floats:
    """The 95% interval of `first`'s interpolated flicker minus `second`'s, by a paired bootstrap
    over clips. It does not include the variance between seeds."""
    clip_count = first.values.shape[1]
    differences = [
        interpolate_flicker(first.values[:, indices].mean(1), distance_increase)
        - interpolate_flicker(second.values[:, indices].mean(1), distance_increase)
        for indices in np.random.default_rng(0).integers(
            clip_count, size=(_RESAMPLE_COUNT, clip_count)
        )
    ]
    return np.percentile(differences, [2.5, 97.5])
