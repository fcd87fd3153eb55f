"""Stylize files, directories and globs, and continue after a file fails."""

import os
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from steadybrush.common.errors import SteadybrushError, format_error
from steadybrush.common.files import StrPath
from steadybrush.common.notes import NoteCallback, discard_note
from steadybrush.pipeline.backends.cuda import count_gpus
from steadybrush.pipeline.backends.loader import StyleLoader
from steadybrush.pipeline.jobs.batch.plan import plan_batch
from steadybrush.pipeline.jobs.batch.settings import BatchSettings
from steadybrush.pipeline.jobs.batch.style_ids import compute_style_id
from steadybrush.pipeline.jobs.batch.task import is_up_to_date
from steadybrush.pipeline.jobs.batch.workers import run_locally, run_on_cluster
from steadybrush.pipeline.jobs.file import StylizeResult
from steadybrush.pipeline.media.excerpt import DEFAULT_EXCERPT, Excerpt
from steadybrush.pipeline.media.formats import DEFAULT_ENCODING, Encoding
from steadybrush.pipeline.sources.mask import open_mask
from steadybrush.pipeline.stylizer.look import DEFAULT_LOOK, Look
from steadybrush.styles.bundled import BUNDLED_DIRECTORY, DEFAULT_STYLE
from steadybrush.styles.file import Style, load_style

_STILL_WORKER_COUNT = min(4, os.process_cpu_count() or 1)


@dataclass(frozen=True)
class Failure:
    input: Path
    error: str


@dataclass(frozen=True)
class BatchResult:
    painted: list[StylizeResult]
    skipped: list[Path]
    """Inputs whose outputs already exist, from the same settings."""
    failed: list[Failure]
    ignored: list[Path]
    """Files in a directory that are neither videos nor images."""
    seconds: float


class _ProgressTracker:
    """Sums the completed files and the completed fractions of the running ones."""

    def __init__(self, file_count: int, on_progress: Callable[[float, int], None]) -> None:
        self._file_count, self._on_progress = file_count, on_progress
        self._completed_count = 0
        self._fractions: dict[Path, float] = {}
        self._lock = threading.Lock()

    def update_file(self, input: Path, fraction: float) -> None:
        with self._lock:
            self._fractions[input] = fraction
            self._report_progress()

    def complete_file(self, input: Path) -> None:
        with self._lock:
            self._fractions.pop(input, None)
            self._completed_count += 1
            self._report_progress()

    def _report_progress(self) -> None:
        self._on_progress(self._completed_count + sum(self._fractions.values()), self._file_count)


def stylize_many(
    inputs: StrPath | Sequence[StrPath],
    output_directory: StrPath | None = None,
    *,
    style: StrPath | Style = DEFAULT_STYLE,
    look: Look = DEFAULT_LOOK,
    backend: str = "auto",
    precision: str = "auto",
    excerpt: Excerpt = DEFAULT_EXCERPT,
    encoding: Encoding = DEFAULT_ENCODING,
    mask: StrPath | None = None,
    side_by_side: bool = False,
    overwrite: bool = False,
    scheduler: str | None = None,
    on_progress: Callable[[float, int], None] = lambda done, total: None,
    on_note: NoteCallback = discard_note,
) -> BatchResult:
    """Stylize into `output_directory`, mirroring the inputs' directory trees.

    A file's error goes into the result. `on_progress` receives the fractional number of completed
    files, and their total. `scheduler` is the address of a dask.distributed cluster whose workers
    see the same paths.
    """
    start_time, style = time.perf_counter(), load_style(style)
    # An invalid backend or mask fails once, here, instead of once for each file.
    uses_gpu = not scheduler and StyleLoader(style, backend, precision).backend.uses_gpu
    with open_mask(mask, excerpt):
        pass
    settings = BatchSettings(
        style=style.name if style.path.parent == BUNDLED_DIRECTORY else str(style.path.absolute()),
        style_id=compute_style_id(style),
        look=look,
        backend=backend,
        precision=precision,
        excerpt=excerpt,
        encoding=encoding,
        mask=Path(mask).absolute() if mask else None,
        side_by_side=side_by_side,
        overwrite=overwrite,
    )
    paths = [Path(inputs)] if isinstance(inputs, str | os.PathLike) else list(map(Path, inputs))
    directory = Path(output_directory) if output_directory else None
    plan = plan_batch(paths, directory, style=style.name, encoding=encoding)
    errors = plan.errors
    for message in errors.values():
        on_note(f"failed: {message}")
    pending = {
        input: output
        for input, output in plan.outputs.items()
        if not is_up_to_date(input, output, settings)
    }
    progress = _ProgressTracker(len(pending), on_progress)
    results: dict[Path, StylizeResult] = {}
    if scheduler:
        tasks = run_on_cluster(pending, settings, scheduler=scheduler, on_note=on_note)
    else:
        # One video saturates the CPU. A still is decoded, stylized and encoded sequentially.
        cpu_worker_count = _STILL_WORKER_COUNT if plan.stills >= pending.keys() else 1
        worker_count = count_gpus() if uses_gpu else cpu_worker_count
        tasks = run_locally(
            pending, settings, worker_count=worker_count, on_progress=progress.update_file
        )
    with closing(tasks):
        for input, get_result in tasks:
            try:
                results[input] = get_result()
                for note in results[input].notes:
                    on_note(f"note: {input}: {note}")
            except Exception as error:  # One file's failure in any library must not end the batch.
                names_input = isinstance(error, SteadybrushError) and input.name in str(error)
                errors[input] = ("" if names_input else f"{input}: ") + format_error(error)
                on_note(f"failed: {errors[input]}")
            progress.complete_file(input)
    return BatchResult(
        painted=[results[input] for input in pending if input in results],
        skipped=[input for input in plan.outputs if input not in pending],
        failed=[Failure(input, message) for input, message in errors.items()],
        ignored=plan.ignored,
        seconds=time.perf_counter() - start_time,
    )
