"""Connect a capture source, the stylizer manager and the live sinks, and run them."""

import math
import threading
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from pathlib import Path

from steadybrush.common.errors import OptionError, OutputError
from steadybrush.common.files import StrPath, check_output, check_writable
from steadybrush.common.notes import NoteCallback, discard_note
from steadybrush.pipeline.jobs.live.statistics import FrameStatistics
from steadybrush.pipeline.jobs.stage import stylize_items
from steadybrush.pipeline.media.excerpt import DEFAULT_EXCERPT, Excerpt
from steadybrush.pipeline.media.formats import DEFAULT_ENCODING, Encoding
from steadybrush.pipeline.media.frame import Size
from steadybrush.pipeline.sinks.base import Sink
from steadybrush.pipeline.sinks.recorder import select_recording_format
from steadybrush.pipeline.sinks.recording import RecordingSink
from steadybrush.pipeline.sinks.virtual_camera import open_virtual_camera
from steadybrush.pipeline.sources.live.capture import CaptureSource
from steadybrush.pipeline.sources.live.inputs import LiveInput
from steadybrush.pipeline.sources.mask import open_mask
from steadybrush.pipeline.stylizer.look import DEFAULT_LOOK, Look
from steadybrush.pipeline.stylizer.manager import StylizerManager
from steadybrush.styles.bundled import DEFAULT_STYLE
from steadybrush.styles.file import Style, load_style


@dataclass(frozen=True)
class LiveResult:
    frames: int
    dropped: int
    fps: float
    latency_ms_p50: int
    latency_ms_p95: int
    """From a packet's arrival until its stylized frame has been written to every sink."""
    style: str
    backend: str
    precision: str
    working_size: Size | None
    recordings: list[Path]
    recording_dropped: int = 0
    """Stylized frames that the recordings lack, because the encoder fell behind."""


def live(
    source: StrPath | int = 0,
    *,
    style: StrPath | Style = DEFAULT_STYLE,
    look: Look = DEFAULT_LOOK,
    backend: str = "auto",
    precision: str = "auto",
    excerpt: Excerpt = DEFAULT_EXCERPT,
    mask: StrPath | None = None,
    side_by_side: bool = False,
    camera_size: Size = (1280, 720),
    loop: bool = False,
    duration_seconds: float | None = None,
    record: StrPath | None = None,
    microphone: str | None = None,
    encoding: Encoding = DEFAULT_ENCODING,
    overwrite: bool = False,
    virtual_camera: bool = False,
    preview: bool = True,
    host: str = "127.0.0.1",
    port: int = 8765,
    token: str | None = None,
    stop: threading.Event | None = None,
    on_page: Callable[[str], None] = lambda address: None,
    on_note: NoteCallback = discard_note,
) -> LiveResult:
    """Stylize a camera, a stream's URL or a file until it ends, `stop` is set, or Ctrl-C.

    A camera or a microphone is identified by its index or by part of its name.
    """
    if duration_seconds is not None and not duration_seconds > 0:
        raise OptionError(f"`duration_seconds` is {duration_seconds}; give a time above 0 seconds")
    if excerpt.end_seconds:
        duration_seconds = min(
            excerpt.end_seconds - excerpt.start_seconds, duration_seconds or math.inf
        )
    style = load_style(style)
    video_input = LiveInput(
        str(source), "video", camera_size=camera_size, start_seconds=excerpt.start
    )
    audio_input = None if microphone is None else LiveInput(microphone, "audio")
    recording_path = Path(record or f"recording{encoding.default_suffix}")
    with ExitStack() as stack:
        mask_reader = stack.enter_context(open_mask(mask, excerpt))
        if record:
            readers = (video_input, audio_input, mask_reader)
            inputs = [style.path, *(file for reader in readers if reader for file in reader.files)]
            check_output(recording_path, inputs=inputs, overwrite=overwrite)
            select_recording_format(recording_path, encoding)
            check_writable(recording_path.parent)
        manager = StylizerManager(
            style, look, backend=backend, precision=precision, on_note=on_note
        )
        stack.callback(manager.close)
        capture = CaptureSource(
            video_input,
            audio_input,
            excerpt=excerpt,
            loop=loop,
            duration_seconds=duration_seconds,
            stop=stop or threading.Event(),
            on_note=on_note,
        )
        stack.enter_context(closing(capture))
        recording = RecordingSink(
            capture.info, encoding, on_note, is_only_output=not (preview or virtual_camera)
        )
        stack.enter_context(closing(recording))
        statistics = FrameStatistics()
        sinks: list[Sink] = []
        if preview:
            # Imported on demand, to save start-up time.
            from steadybrush.pipeline.jobs.live.controls import ControlRoutes
            from steadybrush.pipeline.sinks.page import PageSink
            from steadybrush.web.server import serve_page

            sinks.append(page := PageSink())
            routes = page.routes + ControlRoutes(capture, manager, recording, statistics).routes
            address = stack.enter_context(
                serve_page(routes, page="live.html", host=host, port=port, token=token)
            )

        pixel_format = manager.stylizer.select_pixel_format(
            encoding.select_pixel_format(recording_path)
        )
        manager.prepare(probe := capture.probe_frame(pixel_format))
        if virtual_camera:
            size = (probe.size[0] * (1 + side_by_side), probe.size[1])
            camera = stack.enter_context(open_virtual_camera(size, float(capture.info.frame_rate)))
            sinks.append(camera)
            on_note(f"the virtual camera is {camera.device_name}")
        if record:
            recording.start_recording(recording_path, overwrite=overwrite)
        if preview:
            on_page(address)
        sinks += [recording, statistics]
        with suppress(KeyboardInterrupt):
            for item in stylize_items(
                capture.read(pixel_format),
                manager,
                mask_reader=mask_reader,
                side_by_side=side_by_side,
            ):
                for sink in sinks:
                    sink.write(item)

    for recorder in recording.recorders:
        if recorder.error:
            raise recorder.error
    if record and recording.recorders[0].is_empty:
        raise OutputError(
            f"nothing was recorded to {record}; check the source and `duration_seconds`"
        )
    return LiveResult(
        frames=statistics.frame_count,
        dropped=capture.dropped_count,
        fps=round(statistics.fps, 2),
        latency_ms_p50=statistics.compute_latency_ms(0.5),
        latency_ms_p95=statistics.compute_latency_ms(0.95),
        style=manager.stylizer.style.name,
        backend=manager.stylizer.backend,
        precision=manager.stylizer.precision,
        working_size=manager.working_size,
        recordings=[recorder.path for recorder in recording.recorders if not recorder.is_empty],
        recording_dropped=sum(recorder.dropped_count for recorder in recording.recorders),
    )
