"""The metrics that run a stylizer on controlled input. docs/evaluation.md defines them.

Frames are (H, W, 3) uint8 RGB. The constants assume the size that `resize_for_metrics` returns.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from steadybrush.evaluation import metrics
from steadybrush.evaluation.metrics import FloatArray
from steadybrush.pipeline.media.frame import Pixels

SEQUENCE_FRAME_COUNT = 25
"""The length of the pan and the fade, and of the clip that retention needs: frames 0 to 24."""

_MIN_FLAT_FRACTION = 0.01
_ADHERENCE_LAG_FRAMES = 8
# The pan's (x, y) motion over the lag, in pixels. Integers, so that the outputs align without
# interpolation, and odd, so that a pattern on the network's stride does not align with itself.
# Diagonal, because a horizon aligns with itself under a horizontal pan, which raises the score.
_PAN_SHIFT = (13, 15)
_PAN_NOISE_LEVELS = 1
_DIM_GAIN = 0.25
_EXPOSURE_FRAME_COUNT = 8


@dataclass(frozen=True)
class StylizerUnderTest:
    """Any frame-by-frame stylizer, such as `StylizerUnderTest(stylizer.paint, stylizer.reset)`."""

    stylize_frame: Callable[[Pixels], Pixels]
    reset_state: Callable[[], object] | None
    """None declares that there is no state, so frames that are not measured are skipped."""

    def stylize_sequence(self, frames: Sequence[Pixels], indices: Sequence[int]) -> list[Pixels]:
        """Stylize `frames` from a reset state, and return the outputs at `indices`."""
        indices = [range(len(frames))[index] for index in indices]
        if self.reset_state:
            self.reset_state()
        outputs = {}
        for index, frame in enumerate(frames):
            if index in indices:
                # A runtime may reuse its output buffer.
                outputs[index] = self.stylize_frame(frame).copy()
            elif self.reset_state:
                self.stylize_frame(frame)
        return [outputs[index] for index in indices]


def measure_retention(stylizer: StylizerUnderTest, frames: Sequence[Pixels]) -> float:
    """Return NaN if frame 24 has too few flat pixels, or no detail there when stylized alone."""
    if len(frames) < SEQUENCE_FRAME_COUNT:
        raise ValueError(f"len(frames)={len(frames)}; retention needs {SEQUENCE_FRAME_COUNT}")
    frames = frames[:SEQUENCE_FRAME_COUNT]
    is_flat = metrics.compute_flat_mask(frames[-1])
    if is_flat.mean() < _MIN_FLAT_FRACTION:
        return math.nan
    sequence_rms, alone_rms = (
        metrics.compute_rms(_compute_luma_detail(output)[is_flat])
        for sequence in (frames, frames[-1:])
        for output in stylizer.stylize_sequence(sequence, [-1])
    )
    return sequence_rms / alone_rms if alone_rms >= 0.01 else math.nan


def measure_adherence(stylizer: StylizerUnderTest, image: Pixels) -> float:
    """Pan over `image`. Return NaN if it has too few flat pixels, or the output no detail there."""
    frames = create_pan(image)
    shift_x, shift_y = _PAN_SHIFT
    # The part of the scene that both frames show.
    earlier_region, later_region = np.s_[shift_y:, shift_x:], np.s_[:-shift_y, :-shift_x]
    is_flat = metrics.compute_flat_mask(frames[-1])[later_region]
    if is_flat.mean() < _MIN_FLAT_FRACTION:
        return math.nan
    earlier, later = stylizer.stylize_sequence(frames, [-1 - _ADHERENCE_LAG_FRAMES, -1])
    return metrics.compute_correlation(
        _compute_luma_detail(earlier)[earlier_region][is_flat],
        _compute_luma_detail(later)[later_region][is_flat],
    )


def measure_fade_correlation(stylizer: StylizerUnderTest, image: Pixels) -> float:
    """Fade `image` to black. Return NaN if the output's mean is constant."""
    gains = np.linspace(1, 0, SEQUENCE_FRAME_COUNT, dtype=np.float32)
    frames = [_quantize(image * gain) for gain in gains]
    outputs = stylizer.stylize_sequence(frames, range(len(frames)))
    means = np.array([_compute_mean_luma(output) for output in outputs], np.float32)
    return metrics.compute_correlation(gains, means)


def measure_exposure_ratio(stylizer: StylizerUnderTest, image: Pixels) -> float:
    """Return NaN if the output is black at full exposure."""
    dim_mean, full_mean = (
        _compute_mean_luma(output)
        for frame in (_quantize(image * np.float32(_DIM_GAIN)), image)
        for output in stylizer.stylize_sequence([frame] * _EXPOSURE_FRAME_COUNT, [-1])
    )
    return dim_mean / full_mean if full_mean else math.nan


def measure_ghost(
    stylizer: StylizerUnderTest, frames_before_cut: Sequence[Pixels], frame_after_cut: Pixels
) -> float:
    """Return the mean absolute RGB difference, in levels."""
    # A change of size resets most stylizers, which would hide a ghost.
    if (shapes := {frame.shape for frame in frames_before_cut}) != {frame_after_cut.shape}:
        raise ValueError(
            f"frames_before_cut has shapes {sorted(shapes)}; expected {frame_after_cut.shape}"
        )
    (actual,) = stylizer.stylize_sequence([*frames_before_cut, frame_after_cut], [-1])
    (expected,) = stylizer.stylize_sequence([frame_after_cut], [-1])
    return float(np.abs(actual.astype(np.int16) - expected).mean())


def create_pan(image: Pixels) -> list[Pixels]:
    """Return a pan to the right and down, with sensor noise. `image` is mirrored at its edges."""
    rng = np.random.default_rng(0)
    scene, (height, width) = image.astype(np.float32), image.shape[:2]
    frames = []
    for index in range(SEQUENCE_FRAME_COUNT):
        x, y = (shift * index / _ADHERENCE_LAG_FRAMES for shift in _PAN_SHIFT)
        frame = cv2.warpAffine(
            scene,
            np.array([[1, 0, -x], [0, 1, -y]]),
            (width, height),
            flags=cv2.INTER_CUBIC,
            borderMode=cv2.BORDER_REFLECT,
        )
        noise = _PAN_NOISE_LEVELS * rng.standard_normal((height, width, 1), np.float32)
        frames.append(_quantize(np.asarray(frame + noise, np.float32)))
    return frames


def _quantize(levels: FloatArray) -> Pixels:
    return levels.round().clip(0, 255).astype(np.uint8)


def _compute_luma_detail(frame: Pixels) -> FloatArray:
    return metrics.compute_detail(metrics.compute_luma(frame))


def _compute_mean_luma(frame: Pixels) -> float:
    return float(metrics.compute_luma(frame).mean())
