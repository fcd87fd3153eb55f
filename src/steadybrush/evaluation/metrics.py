"""The metrics that need no network, on (H, W, 3) uint8 RGB. docs/evaluation.md defines them."""

import math

import cv2
import numpy as np
from numpy.typing import NDArray

from steadybrush.pipeline.media.frame import Pixels

type FloatArray = NDArray[np.float32]

SHORT_SIZE = 480
_DETAIL_SIGMA = 4
_FINE_DETAIL_SIGMA = 1.5
_FLAT_WINDOW_SIGMA = 12
_FLAT_MAX_SQUARED_DETAIL = 9
_TILE_SIZE = 128
_CELL_SIZE = 8
_PALETTE_DIRECTION_COUNT = 32
_PALETTE_SAMPLE_COUNT = 20_000
_GOLDEN_ANGLE = math.pi * (3 - math.sqrt(5))


def resize_for_metrics(frame: Pixels) -> Pixels:
    scale = SHORT_SIZE / min(frame.shape[:2])
    method = cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC
    return np.asarray(cv2.resize(frame, None, fx=scale, fy=scale, interpolation=method), np.uint8)


def compute_palette_distance(frame: Pixels, painting: Pixels) -> float:
    rng = np.random.default_rng(0)
    # A Fibonacci lattice on a hemisphere is far more uniform than this few random directions.
    indices = np.arange(_PALETTE_DIRECTION_COUNT)
    z = (indices + 0.5) / _PALETTE_DIRECTION_COUNT
    xy = np.sqrt(1 - z**2) * np.exp(1j * _GOLDEN_ANGLE * indices)
    directions = np.stack([xy.real, xy.imag, z], 1)
    frame_projections, painting_projections = (
        np.sort(directions @ rng.choice(image.reshape(-1, 3), _PALETTE_SAMPLE_COUNT).T)
        for image in (frame, painting)
    )
    return float(np.abs(frame_projections - painting_projections).mean())


def compute_lattice(frame: Pixels) -> float:
    detail = compute_detail(frame.astype(np.float32))
    row_count, column_count = (size // _TILE_SIZE for size in frame.shape[:2])
    tile_shape = (_TILE_SIZE // _CELL_SIZE, _CELL_SIZE)
    tiles = detail[: row_count * _TILE_SIZE, : column_count * _TILE_SIZE]
    tiles = tiles.reshape(row_count, *tile_shape, column_count, *tile_shape, 3)
    periodic_rms = np.sqrt(np.square(tiles.mean((1, 4))).mean((1, 3, 4)))
    total_rms = np.sqrt(np.square(tiles).mean((1, 2, 4, 5, 6)))
    return float((periodic_rms / (total_rms + 2)).mean())


def compute_structure(source: Pixels, output: Pixels) -> float:
    """Return NaN if either image is constant."""
    return compute_correlation(
        *(_blur(compute_luma(image), _DETAIL_SIGMA) for image in (source, output))
    )


def compute_source_leak(source: Pixels, output: Pixels) -> float:
    """Take both images at the output's own size. Return NaN if either is constant."""
    return compute_correlation(
        *(compute_detail(compute_luma(image), _FINE_DETAIL_SIGMA) for image in (source, output))
    )


class OpticalFlow:
    """The backward optical flow between two consecutive source frames, and its validity mask."""

    def __init__(self, previous: Pixels, current: Pixels) -> None:
        previous_luma, current_luma = (
            compute_luma(image).round().astype(np.uint8) for image in (previous, current)
        )
        dis = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
        backward_flow = dis.calc(current_luma, previous_luma, None)  # type: ignore[call-overload]
        forward_flow = dis.calc(previous_luma, current_luma, None)  # type: ignore[call-overload]
        y, x = np.indices(current_luma.shape, np.float32)
        self._coordinates = (x + backward_flow[..., 0], y + backward_flow[..., 1])
        # The border value makes out-of-bounds pixels fail the consistency check.
        warped_flow = cv2.remap(
            forward_flow, *self._coordinates, cv2.INTER_LINEAR, borderValue=(1e6, 1e6)
        )
        self._is_valid = np.linalg.norm(backward_flow + warped_flow, axis=2) <= 1

    def compute_flicker(self, previous: Pixels, current: Pixels) -> float:
        """Return NaN if no pixel has a valid flow, or if `current` has no detail."""
        luma = compute_luma(current)
        detail_rms = compute_rms(compute_detail(luma))
        if not self._is_valid.any() or detail_rms < 0.01:
            return math.nan
        warped_luma = cv2.remap(
            compute_luma(previous),
            *self._coordinates,
            cv2.INTER_CUBIC,
            borderMode=cv2.BORDER_REPLICATE,
        )
        return compute_rms((luma - warped_luma)[self._is_valid]) / detail_rms


def compute_detail(image: FloatArray, sigma: float = _DETAIL_SIGMA) -> FloatArray:
    return image - _blur(image, sigma)


def compute_flat_mask(source: Pixels) -> NDArray[np.bool_]:
    """Return where `source` has almost no detail, so that an output's detail there is strokes."""
    squared_detail = np.square(compute_detail(compute_luma(source)))
    return _blur(squared_detail, _FLAT_WINDOW_SIGMA) < _FLAT_MAX_SQUARED_DETAIL


def compute_correlation(first: FloatArray, second: FloatArray) -> float:
    """Return Pearson's correlation, or NaN if either array is constant."""
    if min(np.ptp(first), np.ptp(second)) < 0.01:
        return math.nan
    return float(np.corrcoef(first.ravel(), second.ravel())[0, 1])


def compute_luma(frame: Pixels) -> FloatArray:
    return np.asarray(cv2.cvtColor(frame.astype(np.float32), cv2.COLOR_RGB2GRAY), np.float32)


def compute_rms(values: FloatArray) -> float:
    return math.sqrt(np.square(values).mean())


def _blur(image: FloatArray, sigma: float) -> FloatArray:
    return np.asarray(cv2.GaussianBlur(image, (0, 0), sigma), np.float32)
