"""Measure a stylized file against its source and its painting."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice, zip_longest
from pathlib import Path

from steadybrush.common.errors import InputError, OptionError
from steadybrush.common.files import StrPath, check_output, check_writable, write_atomically
from steadybrush.common.notes import NoteCallback, discard_note
from steadybrush.common.optional_imports import guard_imports
from steadybrush.pipeline.media.frame import Pixels
from steadybrush.pipeline.sources.base import Source, create_no_frames_error, read_frames
from steadybrush.pipeline.sources.files import open_source

# Some tools round a frame's width and height to a multiple of 4 or 8.
_SIZE_TOLERANCE_PIXELS = 8
# Frames are scaled to a fixed short side, so this bounds their area and the memory for VGG.
_MAX_ASPECT_RATIO = 8


@dataclass(frozen=True)
class Evaluation:
    """The mean of each metric, by name."""

    frames: int
    stylized: dict[str, float]
    source: dict[str, float]


def evaluate(
    source: StrPath,
    stylized: StrPath,
    *,
    painting: StrPath,
    max_frames: int = 120,
    plot: StrPath | None = None,
    vgg: StrPath | None = None,
    overwrite: bool = False,
    on_note: NoteCallback = discard_note,
) -> Evaluation:
    """Measure the first `max_frames` of any tool's output. Needs the `train` extra."""
    if max_frames < 1:
        raise OptionError(f"`max_frames` is {max_frames}; pass 1 or more")
    with (
        open_source(
            Path(source), on_note=lambda note: on_note(f"{source}: {note}")
        ) as source_video,
        open_source(
            Path(stylized), on_note=lambda note: on_note(f"{stylized}: {note}")
        ) as stylized_video,
    ):
        if plot is not None:
            inputs = [*source_video.info.files, *stylized_video.info.files, Path(painting)]
            _check_plot_path(Path(plot), inputs + ([Path(vgg)] if vgg else []), overwrite=overwrite)
        with guard_imports("train", purpose="evaluate"):
            from steadybrush.evaluation.evaluator import Evaluator, compute_means
            from steadybrush.evaluation.plot import write_plot
        evaluator = Evaluator(Path(painting), Path(vgg) if vgg else None)
        series = evaluator.measure(
            islice(_read_frame_pairs(source_video, stylized_video), max_frames)
        )
    if not series:
        raise create_no_frames_error(source_video)
    source_series, stylized_series = series
    if plot is not None:
        with write_atomically(Path(plot), overwrite=overwrite) as temporary_path:
            write_plot(temporary_path, {"stylized": stylized_series, "source": source_series})
    return Evaluation(
        len(stylized_series["lattice"]),
        stylized=compute_means(stylized_series),
        source=compute_means(source_series),
    )


def _check_plot_path(path: Path, inputs: list[Path], *, overwrite: bool) -> None:
    check_output(path, inputs=inputs, overwrite=overwrite)
    if path.suffix.lower() != ".png":
        raise OptionError(f"`plot` is {path}, but the plot is a PNG; name it {path.stem}.png")
    check_writable(path.parent)


def _read_frame_pairs(source_video: Source, stylized_video: Source) -> Iterator[list[Pixels]]:
    remedy = "pass a video and the stylized version of it"
    for source_frame, stylized_frame in zip_longest(
        read_frames(source_video), read_frames(stylized_video)
    ):
        if source_frame is None or stylized_frame is None:
            raise InputError(
                f"{source_video.info.name} and {stylized_video.info.name} differ in length; "
                f"{remedy}"
            )
        (source_width, source_height), (width, height) = source_frame.size, stylized_frame.size
        if max(abs(source_height - height), abs(source_width - width)) > _SIZE_TOLERANCE_PIXELS:
            raise InputError(
                f"{source_video.info.name} is {source_width}×{source_height} "
                f"and {stylized_video.info.name} is {width}×{height}; {remedy}"
            )
        width, height = min(source_width, width), min(source_height, height)
        if max(width, height) > _MAX_ASPECT_RATIO * min(width, height):
            raise InputError(
                f"{source_video.info.name} is {width}×{height}, above the maximum aspect ratio "
                f"of {_MAX_ASPECT_RATIO}:1; crop both videos"
            )
        yield [frame.flatten_alpha()[:height, :width] for frame in (source_frame, stylized_frame)]
