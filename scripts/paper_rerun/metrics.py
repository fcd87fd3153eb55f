"""Measure a style on the test clips. docs/paper.md defines the occlusion and border errors."""

from itertools import islice, pairwise
from pathlib import Path

import numpy as np

from steadybrush import Stylizer
from steadybrush.evaluation import metrics
from steadybrush.evaluation.evaluator import Evaluator
from steadybrush.pipeline.media.frame import Pixels
from steadybrush.pipeline.sources.base import read_frames
from steadybrush.pipeline.sources.files import open_source

type Metrics = dict[str, float]

_FIRST_FRAME_INDEX = 16
# Stylized but not measured, so that the RNN's state has converged.
_WARM_UP_FRAME_COUNT = 4
_MEASURED_FRAME_COUNT = 4
_FRAME_WIDTH = 640
_UNPADDED_MARGIN = 48
_OCCLUSION_SIZE = 256
_OCCLUSION_STEP_COUNT = 6
_PAN_PIXELS_PER_FRAME = 3
_BORDER_INSET, _BORDER_LINE_COUNT = 64, 8


class EvaluationClip:
    """The measured frames of one clip, with the optical flow between them."""

    def __init__(self, path: Path) -> None:
        stop_index = _FIRST_FRAME_INDEX + _WARM_UP_FRAME_COUNT + _MEASURED_FRAME_COUNT
        with open_source(path) as source:
            self.frames = [
                np.ascontiguousarray(metrics.resize_for_metrics(frame.pixels)[:, :_FRAME_WIDTH])
                for frame in islice(read_frames(source), _FIRST_FRAME_INDEX, stop_index)
            ]
        if _FIRST_FRAME_INDEX + len(self.frames) < stop_index:
            raise ValueError(f"{path} has fewer than {stop_index} frames")
        self.name = path.stem
        self.measured_frames = self.frames[_WARM_UP_FRAME_COUNT:]
        self._flows = [metrics.OpticalFlow(*pair) for pair in pairwise(self.measured_frames)]

    def measure_outputs(self, outputs: list[Pixels], evaluator: Evaluator) -> Metrics:
        """`outputs` has one frame for each of `measured_frames`."""
        pairs = zip(self._flows, pairwise(outputs), strict=True)
        return {
            "style_distance": evaluator.compute_style_distance(outputs[0]),
            "flicker": float(np.nanmean([flow.compute_flicker(*pair) for flow, pair in pairs])),
            "structure": metrics.compute_structure(self.measured_frames[0], outputs[0]),
        }


def measure_style(
    path: Path, clips: list[EvaluationClip], evaluator: Evaluator
) -> dict[str, Metrics]:
    """Return the metrics by clip name."""
    stylizer = Stylizer(path, precision="fp32")
    is_recurrent = stylizer.style.network == "rnn"
    margin = _UNPADDED_MARGIN if stylizer.style.recipe["padding"] == "none" else 0
    results = {}
    # Each loop keeps to few frame sizes, because the backend compiles the model for each size.
    for clip in clips:
        frames = clip.frames if is_recurrent else clip.measured_frames
        outputs = stylize_frames(stylizer, frames)[-_MEASURED_FRAME_COUNT:]
        results[clip.name] = clip.measure_outputs(outputs, evaluator)
    for clip in clips:
        results[clip.name]["occlusion"] = compute_occlusion_error(stylizer, clip.frames[0])
    for clip in clips:
        results[clip.name]["border"] = compute_border_error(stylizer, clip.frames[0], margin)
    return results


def stylize_frames(stylizer: Stylizer, frames: list[Pixels]) -> list[Pixels]:
    stylizer.reset()
    return [stylizer.paint(frame) for frame in frames]


def compute_occlusion_error(stylizer: Stylizer, scene: Pixels) -> float:
    """RMS change of the output after a bar has crossed a pan, divided by the output's detail."""
    size, step_count, inset = _OCCLUSION_SIZE, _OCCLUSION_STEP_COUNT, _UNPADDED_MARGIN
    top, left = ((extent - size) // 2 for extent in scene.shape[:2])
    warm_up_count = _WARM_UP_FRAME_COUNT if stylizer.style.network == "rnn" else 0
    frames = []
    for step in range(-warm_up_count, step_count + 1):
        x = left + max(0, step) * _PAN_PIXELS_PER_FRAME
        frame = scene[top : top + size, x : x + size].copy()
        if 0 < step < step_count:
            bar_x = size * (step - 1) // (step_count - 1)
            frame[:, bar_x : bar_x + size // 4] = 90
        frames.append(frame)
    outputs = [frame.astype(np.float32).mean(2) for frame in stylize_frames(stylizer, frames)]
    shift = step_count * _PAN_PIXELS_PER_FRAME
    before = outputs[warm_up_count][inset:-inset, inset + shift : -inset]
    after = outputs[-1][inset:-inset, inset : -inset - shift]
    return float(np.sqrt(np.mean((after - before) ** 2)) / metrics.compute_detail(before).std())


def compute_border_error(stylizer: Stylizer, scene: Pixels, margin: int) -> float:
    """RMS, in levels, of the mean error of each outer row and column of a stylized crop.

    The reference is the same lines in the interior of a larger stylized frame.
    """
    scene = scene[:384, :384]
    interior = np.s_[_BORDER_INSET:-_BORDER_INSET, _BORDER_INSET:-_BORDER_INSET]
    (reference,), (cropped,) = (
        stylize_frames(stylizer, [image]) for image in (scene, scene[interior])
    )
    error = cropped.astype(np.float32) - reference[interior]
    error = error[margin : error.shape[0] - margin, margin : error.shape[1] - margin]
    error -= error.mean((0, 1))
    line_means = [
        np.concatenate([profile[:_BORDER_LINE_COUNT], profile[-_BORDER_LINE_COUNT:]])
        for profile in (error.mean(0), error.mean(1))
    ]
    return float(np.sqrt(np.mean(np.square(line_means))))
