"""The `demo`, `stylize` and `styles` commands."""

import os
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option

import steadybrush
from steadybrush.cli import options
from steadybrush.cli.console import format_count, open_progress_bar, print_json, print_message
from steadybrush.common.files import is_directory_or_glob
from steadybrush.common.samples import DEMO_CLIP
from steadybrush.styles.bundled import DEFAULT_STYLE


def demo(
    output: Annotated[Path, Option("--output", "-o", help="The video to write.")] = Path(
        "steadybrush-demo.mp4"
    ),
    style: options.StyleName = DEFAULT_STYLE,
    overwrite: options.Overwrite = False,
    as_json: options.AsJson = False,
) -> None:
    """Stylize the bundled sample, and write it beside the original."""
    _stylize_file(
        DEMO_CLIP, output, as_json=as_json, style=style, side_by_side=True, overwrite=overwrite
    )


def stylize(
    inputs: Annotated[
        list[Path],
        Argument(
            help="Videos, images, directories, globs, or frames such as in/%05d.png.",
            readable=False,
        ),
    ],
    output: Annotated[
        str | None,
        Option(
            "--output",
            "-o",
            help="A video, an image, a directory, or frames such as out/%05d.png.",
            show_default="NAME-STYLE beside the input",
        ),
    ] = None,
    style: options.StyleName = DEFAULT_STYLE,
    strength: options.Strength = 1.0,
    keep_colors: options.KeepColors = False,
    brush_size: options.BrushSize = 1.0,
    mask: options.MaskFile = None,
    side_by_side: options.SideBySide = False,
    max_size: options.MaxSize = None,
    start: options.Start = 0.0,
    end: options.End = None,
    fps: Annotated[float, Option(help="The frame rate of an input image sequence.")] = 25.0,
    codec: options.Codec = None,
    crf: options.Crf = None,
    backend: options.BackendName = "auto",
    precision: options.PrecisionName = "auto",
    scheduler: Annotated[
        str | None, Option(help="Spread the files over this dask.distributed cluster.")
    ] = None,
    overwrite: options.Overwrite = False,
    as_json: options.AsJson = False,
) -> None:
    """Stylize videos and images, keeping their size, timing and audio."""
    stylizer_options: dict[str, Any] = {
        "look": steadybrush.Look(strength=strength, keep_colors=keep_colors, brush_size=brush_size),
        "backend": backend,
        "precision": precision,
    }
    job_options: dict[str, Any] = {
        "excerpt": steadybrush.Excerpt(
            start_seconds=start, end_seconds=end, max_side=max_size, frame_rate=fps
        ),
        "encoding": steadybrush.Encoding(codec=codec, crf=crf),
        "mask": mask,
        "side_by_side": side_by_side,
        "overwrite": overwrite,
        "as_json": as_json,
    }
    is_directory_output = output and (os.path.isdir(output) or output.endswith(("/", os.sep)))
    if len(inputs) > 1 or is_directory_or_glob(inputs[0]) or is_directory_output or scheduler:
        _stylize_batch(
            inputs, output, style=style, scheduler=scheduler, **stylizer_options, **job_options
        )
    else:
        _stylize_file(
            inputs[0], output, style=steadybrush.Stylizer(style, **stylizer_options), **job_options
        )


def styles(
    preview: Annotated[
        Path | None, Option(help="Draw a frame of this clip in every style.")
    ] = None,
    output: Annotated[
        Path | None,
        Option("--output", "-o", help="The preview to write.", show_default="NAME-styles.jpg"),
    ] = None,
    overwrite: options.Overwrite = False,
    as_json: options.AsJson = False,
) -> None:
    """List the bundled styles, or try them all on a clip."""
    if preview:
        print_message(f"wrote {steadybrush.preview_styles(preview, output, overwrite=overwrite)}")
    bundled = steadybrush.list_styles()
    if as_json:
        keys = ("name", "credit", "network", "path")
        print_json([{key: getattr(style, key) for key in keys} for style in bundled])
    elif not preview:
        print("\n".join(f"{style.name:20}{style.credit}" for style in bundled))


def _stylize_file(
    input: Path, output: str | Path | None, *, as_json: bool, **job_options: Any
) -> None:
    with open_progress_bar() as update_progress:
        result = steadybrush.stylize(
            input,
            output,
            on_frame=lambda done, total: update_progress("stylizing", done, total),
            **job_options,
        )
    for note in result.notes:
        print_message(f"note: {note}")
    print_message(
        f"{result.output}: {format_count(result.frames, 'frame')} of "
        f"{result.width}×{result.height} in {result.seconds:.1f} s "
        f"({result.frames / result.seconds:.1f} fps), "
        f"{result.style} on {result.backend} {result.precision}"
    )
    if as_json:
        print_json(asdict(result))


def _stylize_batch(
    inputs: list[Path], output_directory: str | None, *, as_json: bool, **job_options: Any
) -> None:
    with open_progress_bar() as update_progress:
        result = steadybrush.stylize_many(
            inputs,
            output_directory,
            on_progress=lambda done, total: update_progress(
                f"{int(done)} of {total} files", done, total
            ),
            on_note=print_message,
            **job_options,
        )
    for path in result.ignored:
        print_message(f"note: {path} is not a video or an image")
    backends = sorted({f" on {file.backend} {file.precision}" for file in result.painted})
    print_message(
        f"{format_count(len(result.painted), 'file')} stylized in {result.seconds:.1f} s"
        f"{' and'.join(backends)}, "
        f"{len(result.skipped)} already done, {len(result.failed)} failed"
    )
    if as_json:
        print_json(asdict(result))
    if result.failed:
        raise Exit(1)
