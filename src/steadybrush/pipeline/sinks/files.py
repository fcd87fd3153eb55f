"""Open an output file with the sink that suits its name."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from pathlib import Path

from steadybrush.common.errors import OutputError
from steadybrush.common.notes import NoteCallback
from steadybrush.pipeline.media.formats import (
    IMAGE_SUFFIXES,
    MAX_IMAGE_SIDES,
    Encoding,
    is_image_output,
)
from steadybrush.pipeline.media.frame import PixelFormat, Size
from steadybrush.pipeline.media.images import get_image_format
from steadybrush.pipeline.media.stream import SourceInfo
from steadybrush.pipeline.sinks.base import Sink
from steadybrush.pipeline.sinks.images import open_image_sink
from steadybrush.pipeline.sinks.video import open_video_sink


def open_file_sink(
    path: Path,
    source: SourceInfo,
    encoding: Encoding,
    *,
    inputs: Sequence[Path],
    device_index: int | None,
    overwrite: bool,
    on_note: NoteCallback,
) -> AbstractContextManager[Sink]:
    """`inputs` are never overwritten. With `device_index`, NVENC encodes if it opens."""
    if is_image_output(path, is_still=source.is_still):
        return open_image_sink(path, source, inputs=inputs, overwrite=overwrite, on_note=on_note)
    return open_video_sink(
        path, source, encoding, device_index=device_index, overwrite=overwrite, on_note=on_note
    )


def check_output_size(path: Path, source: SourceInfo, encoding: Encoding, size: Size) -> None:
    """Raise OutputError if the encoder cannot store frames of `size`."""
    if is_image_output(path, is_still=source.is_still):
        max_side = MAX_IMAGE_SIDES.get(get_image_format(path))
    else:
        max_side = encoding.select_format(path)[1].max_side
    if max_side and max(size) > max_side:
        raise OutputError(
            f"{path} would be {size[0]}×{size[1]}, past its encoder's limit of {max_side} pixels "
            "a side; set `max_side` to shrink it, or write PNG"
        )


def select_pixel_format(path: Path, source: SourceInfo, encoding: Encoding) -> PixelFormat:
    """Return the smallest pixel format that loses nothing which the output can store."""
    if source.is_still or is_image_output(path, is_still=False):
        return PixelFormat.RGB
    return encoding.select_pixel_format(path)


def get_default_suffix(input: Path, source: SourceInfo, encoding: Encoding) -> str:
    if not source.is_still:
        return encoding.default_suffix
    return input.suffix if input.suffix.lower() in IMAGE_SUFFIXES else ".png"
