"""The `live` command."""

from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import steadybrush
from steadybrush.cli import options
from steadybrush.cli.console import announce_page, format_count, print_json, print_message
from steadybrush.styles.bundled import DEFAULT_STYLE


def live(
    source: Annotated[
        str, Argument(help="A camera's index or name, a stream's URL, or a file.")
    ] = "0",
    style: options.StyleName = DEFAULT_STYLE,
    strength: options.Strength = 1.0,
    keep_colors: options.KeepColors = False,
    brush_size: options.BrushSize = 1.0,
    mask: options.MaskFile = None,
    side_by_side: options.SideBySide = False,
    max_size: options.MaxSize = None,
    camera_size: Annotated[str, Option(help="The size to request from a camera.")] = "1280x720",
    start: options.Start = 0.0,
    end: options.End = None,
    duration: Annotated[float | None, Option(help="Stop after this many seconds.")] = None,
    loop: Annotated[bool, Option("--loop", help="Repeat a file.")] = False,
    record: Annotated[Path | None, Option(help="Record to this video.")] = None,
    microphone: Annotated[
        str | None, Option(help="Record this microphone, by index or name.")
    ] = None,
    codec: options.Codec = None,
    crf: options.Crf = None,
    virtual_camera: Annotated[
        bool, Option("--virtual-camera", help="Appear as a camera in OBS and calls.")
    ] = False,
    no_preview: Annotated[
        bool, Option("--no-preview", help="Serve no page.", rich_help_panel="Page")
    ] = False,
    no_browser: options.NoBrowser = False,
    host: options.Host = "127.0.0.1",
    port: options.Port = 8765,
    token: options.Token = None,
    backend: options.BackendName = "auto",
    precision: options.PrecisionName = "auto",
    overwrite: options.Overwrite = False,
    as_json: options.AsJson = False,
) -> None:
    """Stylize a camera in real time, for the browser, OBS and calls. Ctrl-C stops it."""
    result = steadybrush.live(
        source,
        style=style,
        look=steadybrush.Look(strength=strength, keep_colors=keep_colors, brush_size=brush_size),
        backend=backend,
        precision=precision,
        excerpt=steadybrush.Excerpt(start_seconds=start, end_seconds=end, max_side=max_size),
        mask=mask,
        side_by_side=side_by_side,
        camera_size=options.parse_size(camera_size, option="--camera-size"),
        loop=loop,
        duration_seconds=duration,
        record=record,
        microphone=microphone,
        encoding=steadybrush.Encoding(codec=codec, crf=crf),
        overwrite=overwrite,
        virtual_camera=virtual_camera,
        preview=not no_preview,
        host=host,
        port=port,
        token=token,
        on_page=partial(announce_page, open_browser=not no_browser),
        on_note=print_message,
    )
    missing = f" and {result.recording_dropped} more not recorded" * bool(result.recording_dropped)
    print_message(
        f"{format_count(result.frames, 'frame')} at {result.fps:.1f} fps, "
        f"{result.dropped} dropped{missing}, latency {result.latency_ms_p50} ms "
        f"(p95 {result.latency_ms_p95}), {result.style} on {result.backend} {result.precision}"
    )
    if as_json:
        print_json(asdict(result))
