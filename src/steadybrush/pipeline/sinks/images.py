"""Write one image, or an image sequence."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import count, repeat
from pathlib import Path

from steadybrush.common.errors import OutputError
from steadybrush.common.files import check_output, open_staging_directory, write_atomically
from steadybrush.common.notes import NoteCallback
from steadybrush.pipeline.media.color import convert_frame
from steadybrush.pipeline.media.frame import Frame, PixelFormat
from steadybrush.pipeline.media.image_metadata import create_save_options, list_unsupported_tags
from steadybrush.pipeline.media.images import encode_image, get_image_format
from steadybrush.pipeline.media.sequences import FRAME_NUMBER
from steadybrush.pipeline.media.stream import MediaItem, SourceInfo
from steadybrush.pipeline.sinks.metadata import note_omitted_metadata
from steadybrush.pipeline.sinks.sequence import format_frame_name, list_frames, publish_sequence

_QUALITY_OPTIONS = {"JPEG": {"quality": 92}, "WEBP": {"quality": 92}, "PNG": {"compress_level": 1}}


class ImageSink:
    """Writes each frame to the next of `paths`."""

    def __init__(self, paths: Iterator[Path], format: str, source: SourceInfo) -> None:
        self.written_paths: list[Path] = []
        self._paths, self._format, self._source = paths, format, source
        self._metadata = source.read_metadata()
        self._options = create_save_options(self._metadata, format) | _QUALITY_OPTIONS.get(
            format, {}
        )
        self._has_dropped_packets = self._has_dropped_alpha = False

    def write(self, item: MediaItem) -> None:
        if not isinstance(item, Frame):
            self._has_dropped_packets = True
            return
        frame, is_jpeg = convert_frame(item, PixelFormat.RGB), self._format == "JPEG"
        if is_jpeg and frame.alpha is not None and frame.alpha.min() < 255:
            self._has_dropped_alpha = True
        pixels = frame.flatten_alpha() if is_jpeg else frame.merge_alpha()
        path = next(self._paths)
        path.write_bytes(encode_image(pixels, self._format, **self._options))
        self.written_paths.append(path)

    def report_losses(self, on_note: NoteCallback) -> None:
        if self._has_dropped_packets:
            on_note("images hold no audio or subtitles")
        if self._has_dropped_alpha:
            on_note("transparency became white; PNG, WebP and TIFF keep it")
        names = list_unsupported_tags(self._metadata)
        if self._metadata.timecode:
            names.append("timecode")
        if self._source.container and self._source.container.chapters():
            names.append("chapters")
        note_omitted_metadata([*names, *self._metadata.omitted], on_note)


@contextmanager
def open_image_sink(
    path: Path,
    source: SourceInfo,
    *,
    inputs: Sequence[Path],
    overwrite: bool,
    on_note: NoteCallback,
) -> Iterator[ImageSink]:
    format = get_image_format(path)
    # The output of an image named 100%d.png keeps that text as part of its name.
    is_literal = source.is_still and FRAME_NUMBER.search(source.stem)
    if FRAME_NUMBER.search(path.name) and not is_literal:
        for existing_path in list_frames(path):
            check_output(existing_path, inputs=inputs, overwrite=overwrite)
        with open_staging_directory(path.parent) as staging_directory:
            (directory := staging_directory / "frames").mkdir()
            paths = (directory / format_frame_name(path, number) for number in count(1))
            yield (sink := ImageSink(paths, format, source))
            publish_sequence(sink.written_paths, path, overwrite=overwrite)
    elif source.is_still:
        with write_atomically(path, overwrite=overwrite) as temporary_path:
            yield (sink := ImageSink(repeat(temporary_path), format, source))
    else:
        raise OutputError(
            f"{source.name} is a video and {path} is one image; "
            f"name a video, or an image sequence such as frames/%05d{path.suffix}"
        )
    sink.report_losses(on_note)
