"""Write a video file with FFmpeg."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import av
import av.container

from steadybrush.common.errors import OutputError, format_error
from steadybrush.common.files import write_atomically
from steadybrush.common.notes import NoteCallback
from steadybrush.pipeline.media.formats import Encoding
from steadybrush.pipeline.media.frame import Frame
from steadybrush.pipeline.media.metadata import Metadata
from steadybrush.pipeline.media.stream import MediaItem, SourceInfo
from steadybrush.pipeline.sinks.metadata import (
    create_loop_options,
    note_omitted_metadata,
    write_metadata,
)
from steadybrush.pipeline.sinks.tracks import TrackWriter
from steadybrush.pipeline.sinks.video_encoder import VideoEncoder, can_open_encoder

# PyAV ignores an error from closing the file, so no data may be buffered by then.
_UNBUFFERED = {"flush_packets": "1"}


class VideoSink:
    """The first item must be a frame, from which the encoder is configured."""

    def __init__(
        self,
        output: av.container.OutputContainer,
        path: Path,
        source: SourceInfo,
        encoding: Encoding,
        metadata: Metadata,
        *,
        device_index: int | None,
        on_note: NoteCallback,
    ) -> None:
        self._output, self._source, self._on_note = output, source, on_note
        self._metadata = metadata
        self._container_format, self._codec = encoding.select_format(path)
        self._gpu_codec = None if device_index is None else encoding.select_nvenc_codec(path)
        self._writers: tuple[VideoEncoder, TrackWriter] | None = None

    def write(self, item: MediaItem) -> None:
        if not self._writers:
            assert isinstance(item, Frame)
            self._writers = (
                self._create_encoder(item),
                TrackWriter(self._source, self._output, self._container_format, self._on_note),
            )
            omitted = write_metadata(
                self._output, self._container_format, self._source, self._metadata, item
            )
            note_omitted_metadata(omitted, self._on_note)
        encoder, tracks = self._writers
        if isinstance(item, Frame):
            encoder.write(item)
        elif isinstance(item, av.Packet):
            tracks.write(item)

    def close(self, written_path: Path) -> None:
        assert self._writers
        encoder, tracks = self._writers
        encoder.flush()
        tracks.flush()
        self._output.close()
        encoder.correct_level(written_path)

    def _create_encoder(self, first: Frame) -> VideoEncoder:
        gpu_codec = self._gpu_codec
        return VideoEncoder(
            self._output,
            gpu_codec if gpu_codec and can_open_encoder(gpu_codec, first.size) else self._codec,
            first,
            frame_rate=self._source.frame_rate,
            time_base=self._source.time_base,
            on_note=self._on_note,
        )


@contextmanager
def open_video_sink(
    path: Path,
    source: SourceInfo,
    encoding: Encoding,
    *,
    device_index: int | None,
    overwrite: bool,
    on_note: NoteCallback,
) -> Iterator[VideoSink]:
    container_format, _ = encoding.select_format(path)
    metadata = source.read_metadata()
    options = container_format.options | create_loop_options(metadata, container_format)
    with write_atomically(path, overwrite=overwrite) as temporary_path:
        output = av.open(
            f"file:{temporary_path}",
            "w",
            format=container_format.muxer,
            container_options=options | _UNBUFFERED,
        )
        try:
            sink = VideoSink(
                output, path, source, encoding, metadata, device_index=device_index, on_note=on_note
            )
            yield sink
            sink.close(temporary_path)
        except av.FFmpegError as error:
            if isinstance(error, OSError):
                raise
            raise OutputError(
                f"cannot encode {path} ({format_error(error)}); try another format"
            ) from error
        finally:
            # After a failure the file is discarded, and only the first error is reported.
            with suppress(av.FFmpegError):
                output.close()
