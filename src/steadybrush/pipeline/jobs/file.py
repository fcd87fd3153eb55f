"""Stylize one file. Decoding, inference and encoding each run in their own thread."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from steadybrush.common.files import StrPath, check_output
from steadybrush.common.threads import prefetch_items
from steadybrush.pipeline.jobs.stage import stylize_items
from steadybrush.pipeline.media.excerpt import DEFAULT_EXCERPT, Excerpt
from steadybrush.pipeline.media.formats import DEFAULT_ENCODING, Encoding
from steadybrush.pipeline.media.frame import Frame
from steadybrush.pipeline.sinks.files import (
    check_output_size,
    get_default_suffix,
    open_file_sink,
    select_pixel_format,
)
from steadybrush.pipeline.sources.base import create_no_frames_error
from steadybrush.pipeline.sources.files import open_source
from steadybrush.pipeline.sources.mask import open_mask
from steadybrush.pipeline.stylizer.stylizer import Stylizer
from steadybrush.styles.bundled import DEFAULT_STYLE
from steadybrush.styles.file import Style

# The decoder runs ahead while the model loads, and the queue later absorbs slow frames.
_DECODE_QUEUE_BYTES = 48 * 2**20
_MIN_QUEUE_DEPTH, _MAX_QUEUE_DEPTH = 2, 32


@dataclass(frozen=True)
class StylizeResult:
    input: Path
    output: Path
    style: str
    backend: str
    precision: str
    width: int
    height: int
    frames: int
    seconds: float
    notes: list[str]
    """What was converted or dropped."""


def stylize(
    input: StrPath,
    output: StrPath | None = None,
    *,
    style: StrPath | Style | Stylizer = DEFAULT_STYLE,
    excerpt: Excerpt = DEFAULT_EXCERPT,
    encoding: Encoding = DEFAULT_ENCODING,
    mask: StrPath | None = None,
    side_by_side: bool = False,
    overwrite: bool = False,
    on_frame: Callable[[int, int | None], None] = lambda done, total: None,
) -> StylizeResult:
    """Stylize a video or an image. `output` appears only once it is complete.

    `output` defaults to NAME-STYLE beside `input`. Pass a `Stylizer` as `style` to select the look
    or the backend. `on_frame` receives the number of frames written and an estimated total.
    """
    start_time, input = time.perf_counter(), Path(input)
    stylizer = style if isinstance(style, Stylizer) else Stylizer(style)
    stylizer.reset()
    device_index = stylizer.device_index
    source_notes: list[str] = []
    sink_notes: list[str] = []
    with (
        open_source(
            input, excerpt, device_index=device_index, on_note=source_notes.append
        ) as source,
        open_mask(mask, excerpt) as mask_reader,
    ):
        info = source.info
        name = f"{info.stem}-{stylizer.style.name}{get_default_suffix(input, info, encoding)}"
        output = input.with_name(name) if output is None else Path(output)
        inputs = [*info.files, stylizer.style.path, *(mask_reader.files if mask_reader else [])]
        check_output(output, inputs=inputs, overwrite=overwrite)
        pixel_format = stylizer.select_pixel_format(select_pixel_format(output, info, encoding))
        items = source.read(pixel_format)
        if not isinstance(first := next(items, None), Frame):
            raise create_no_frames_error(source)
        width, height = first.size
        width *= 2 if side_by_side else 1
        check_output_size(output, info, encoding, (width, height))
        depth = min(_MAX_QUEUE_DEPTH, _DECODE_QUEUE_BYTES // first.pixels.nbytes)
        frame_count = 0
        with (
            open_file_sink(
                output,
                info,
                encoding,
                inputs=inputs,
                device_index=device_index,
                overwrite=overwrite,
                on_note=sink_notes.append,
            ) as sink,
            prefetch_items(chain([first], items), depth=max(_MIN_QUEUE_DEPTH, depth)) as decoded,
            prefetch_items(
                stylize_items(
                    decoded,
                    stylizer,
                    mask_reader=mask_reader,
                    side_by_side=side_by_side,
                    still=info.is_still,
                ),
                depth=max(_MIN_QUEUE_DEPTH, depth // 4),
            ) as stylized,
        ):
            for item in stylized:
                if isinstance(item, Frame):
                    frame_count += 1
                    on_frame(frame_count, info.estimate_frame_count())
                sink.write(item)
    return StylizeResult(
        input=input,
        output=output,
        style=stylizer.style.name,
        backend=stylizer.backend,
        precision=stylizer.precision,
        width=width,
        height=height,
        frames=frame_count,
        seconds=time.perf_counter() - start_time,
        notes=stylizer.notes + source_notes + sink_notes,
    )
