"""Open an input file with the source that suits its content."""

import os
from contextlib import AbstractContextManager, closing
from pathlib import Path

from steadybrush.common.files import check_input
from steadybrush.common.notes import NoteCallback, discard_note
from steadybrush.pipeline.media.excerpt import DEFAULT_EXCERPT, Excerpt
from steadybrush.pipeline.media.frame import Frame, PixelFormat
from steadybrush.pipeline.media.metadata import Metadata
from steadybrush.pipeline.media.sequences import list_numbered_files
from steadybrush.pipeline.sources.base import Source, create_no_frames_error, read_frames
from steadybrush.pipeline.sources.camera_raw import check_not_camera_raw
from steadybrush.pipeline.sources.image import ImageSource, open_image
from steadybrush.pipeline.sources.sequence import SequenceSource
from steadybrush.pipeline.sources.video import VideoSource


def open_source(
    path: Path,
    excerpt: Excerpt = DEFAULT_EXCERPT,
    *,
    device_index: int | None = None,
    on_note: NoteCallback = discard_note,
) -> AbstractContextManager[Source]:
    """`device_index` selects an NVIDIA GPU for decoding."""
    if not os.path.exists(path) and (files := list_numbered_files(path)):
        return closing(
            SequenceSource(path, excerpt, files, read_first_frame, _read_metadata, on_note)
        )
    check_input(path)
    check_not_camera_raw(path)
    # A raw Motion JPEG stream has the same header as a single JPEG.
    if path.suffix.lower() not in (".mjpeg", ".mjpg") and (image := open_image(path)):
        return closing(ImageSource(path, excerpt, image, on_note))
    return closing(VideoSource(path, excerpt, device_index=device_index, on_note=on_note))


def read_first_frame(
    path: Path,
    excerpt: Excerpt = DEFAULT_EXCERPT,
    pixel_format: PixelFormat = PixelFormat.RGB,
    on_note: NoteCallback = discard_note,
) -> Frame:
    with open_source(path, excerpt, on_note=on_note) as source:
        if frame := next(read_frames(source, pixel_format), None):
            return frame
        raise create_no_frames_error(source)


def _read_metadata(path: Path) -> Metadata:
    with open_source(path) as source:
        return source.info.read_metadata()
