"""Measure styles, and the peers of the same name, on the same frames.

python benchmarks/quality.py CLIP ... --paintings DIR [--peers DIR] [--styles NAME ...] [--no-vgg]
"""

import argparse
import math
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import cv2
import numpy as np
import peer
from PIL import Image

from steadybrush import Look, Style, Stylizer, load_style
from steadybrush.evaluation import stylizer_metrics
from steadybrush.evaluation.evaluator import METRIC_NAMES, Evaluator, compute_means
from steadybrush.evaluation.metrics import compute_source_leak, resize_for_metrics
from steadybrush.evaluation.stylizer_metrics import SEQUENCE_FRAME_COUNT, StylizerUnderTest
from steadybrush.pipeline.media.frame import Pixels
from steadybrush.pipeline.sources.base import read_frames
from steadybrush.pipeline.sources.files import open_source
from steadybrush.styles.file import list_bundled_names

# Stylized but not measured, so that a recurrent style reaches its steady state.
WARM_UP_FRAME_COUNT = 8
MEASURED_FRAME_COUNT = 5
LARGE_BRUSH = Look(brush_size=3)
# The source leak is in the second table, at each clip's own size.
LOOK_METRIC_NAMES = [name for name in METRIC_NAMES if name != "source_leak"]
CLIP_COLUMNS = ["retention", "adherence", "fade correlation", "exposure ratio", "ghost"]
CLIP_COLUMNS += ["source leak", "source leak, brush size 3"]


@dataclass(frozen=True)
class Clip:
    name: str
    frames: list[Pixels]
    """Frames 0 to 24, resized for the metrics."""
    full_size_frames: list[Pixels]
    """Frame 24 and the warm-up frames before it."""


def read_clip(path: Path) -> Clip:
    with open_source(path) as source:
        frames = [frame.pixels for frame in islice(read_frames(source), SEQUENCE_FRAME_COUNT)]
    if len(frames) < SEQUENCE_FRAME_COUNT:
        raise SystemExit(f"{path} has {len(frames)} frames; pass at least {SEQUENCE_FRAME_COUNT}")
    resized_frames = [resize_for_metrics(frame) for frame in frames]
    return Clip(path.stem, resized_frames, frames[-1 - WARM_UP_FRAME_COUNT :])


def wrap_stylizer(stylizer: Stylizer) -> StylizerUnderTest:
    return StylizerUnderTest(stylizer.paint, stylizer.reset)


def load_stylizers(style: Style, peer_directory: Path | None) -> dict[str, StylizerUnderTest]:
    stylizers = {"steadybrush": wrap_stylizer(Stylizer(style))}
    if peer_directory and (path := peer_directory / f"{style.name}.onnx").exists():
        stylizers["peer"] = StylizerUnderTest(peer.create_frame_function(path), reset_state=None)
    return stylizers


def find_painting(style: Style, directories: Iterable[Path | None]) -> Path:
    name = style.name.removesuffix("-sfn").removesuffix("-rnn") + ".jpg"
    for directory in filter(None, directories):
        if (directory / name).exists():
            return directory / name
    raise SystemExit(f"found no {name} in --paintings or --peers")


def format_value(value: float, decimal_count: int = 2) -> str:
    return "n/a" if math.isnan(value) else f"{value:.{decimal_count}f}"


def print_row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def print_header(*columns: str) -> None:
    print_row(*columns)
    print_row(*["---"] * len(columns))


def print_look_rows(style: Style, clips: list[Clip], arguments: argparse.Namespace) -> None:
    """Print the means of `evaluate`'s metrics over the clips."""
    painting = find_painting(style, (arguments.paintings, arguments.peers))
    evaluator = Evaluator(painting, arguments.vgg, use_vgg=not arguments.no_vgg)
    videos_by_label = {"source": [clip.frames[-MEASURED_FRAME_COUNT:] for clip in clips]}
    for label, stylizer in load_stylizers(style, arguments.peers).items():
        videos_by_label[label] = [
            stylizer.stylize_sequence(
                clip.frames[-WARM_UP_FRAME_COUNT - MEASURED_FRAME_COUNT :],
                range(-MEASURED_FRAME_COUNT, 0),
            )
            for clip in clips
        ]
    means_by_clip = [
        [
            dict.fromkeys(METRIC_NAMES, math.nan) | compute_means(series)
            for series in evaluator.measure(map(list, zip(*videos, strict=True)))
        ]
        for videos in zip(*videos_by_label.values(), strict=True)
    ]
    for label, results in zip(videos_by_label, zip(*means_by_clip, strict=True), strict=True):
        values = [np.mean([means[name] for means in results]) for name in LOOK_METRIC_NAMES]
        print_row(
            f"{style.name}, {label}",
            *(format_value(value, 3) for value in values),
            ", ".join(format_value(means["flicker"]) for means in results),
        )
    if arguments.sheets:
        rows = [np.hstack([frames[0] for frames in videos]) for videos in videos_by_label.values()]
        Image.fromarray(np.vstack(rows)).save(arguments.sheets / f"{style.name}.png")


def measure_source_leak(stylizer: StylizerUnderTest, clip: Clip) -> float:
    (output,) = stylizer.stylize_sequence(clip.full_size_frames, [-1])
    return compute_source_leak(clip.full_size_frames[-1], output)


def print_clip_rows(style: Style, clips: list[Clip], peer_directory: Path | None) -> None:
    """Print `CLIP_COLUMNS` for each clip. The cut to a clip is from the one before it."""
    large_brush_stylizer = wrap_stylizer(Stylizer(style, look=LARGE_BRUSH))
    for label, stylizer in load_stylizers(style, peer_directory).items():
        for index, clip in enumerate(clips):
            image = clip.frames[0]
            frames_before_cut = [
                cv2.resize(frame, image.shape[1::-1])
                for frame in clips[index - 1].frames[-WARM_UP_FRAME_COUNT:]
            ]
            values = (
                stylizer_metrics.measure_retention(stylizer, clip.frames),
                stylizer_metrics.measure_adherence(stylizer, image),
                stylizer_metrics.measure_fade_correlation(stylizer, image),
                stylizer_metrics.measure_exposure_ratio(stylizer, image),
                stylizer_metrics.measure_ghost(stylizer, frames_before_cut, image),
                measure_source_leak(stylizer, clip),
                math.nan if label == "peer" else measure_source_leak(large_brush_stylizer, clip),
            )
            print_row(f"{style.name}, {label}", clip.name, *map(format_value, values))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clips", type=Path, nargs="+")
    parser.add_argument("--paintings", type=Path, required=True)
    parser.add_argument("--peers", type=Path)
    parser.add_argument("--styles", nargs="+", default=list_bundled_names())
    parser.add_argument("--sheets", type=Path, help="a directory for contact sheets of the frames")
    vgg_options = parser.add_mutually_exclusive_group()
    vgg_options.add_argument("--vgg", type=Path, help="VGG-16's weights")
    vgg_options.add_argument("--no-vgg", action="store_true", help="skip the style distance")
    arguments = parser.parse_args()
    clips = [read_clip(path) for path in arguments.clips]
    styles = [load_style(name) for name in arguments.styles]

    print_header("style", *LOOK_METRIC_NAMES, "flicker by clip")
    for style in styles:
        print_look_rows(style, clips, arguments)
    print()
    print_header("style", "clip", *CLIP_COLUMNS)
    for style in styles:
        print_clip_rows(style, clips, arguments.peers)


if __name__ == "__main__":
    main()
