"""Distribute a batch's files over local threads and GPUs, or over a cluster."""

import threading
from collections.abc import Callable, Generator
from concurrent.futures import CancelledError, ThreadPoolExecutor, as_completed
from functools import partial
from itertools import count
from pathlib import Path

from steadybrush.common.errors import OptionError, format_error
from steadybrush.common.notes import NoteCallback
from steadybrush.common.optional_imports import guard_imports
from steadybrush.common.urls import redact_urls
from steadybrush.pipeline.jobs.batch.settings import BatchSettings
from steadybrush.pipeline.jobs.batch.task import run_task
from steadybrush.pipeline.jobs.file import StylizeResult

type CompletedTasks = Generator[tuple[Path, Callable[[], StylizeResult]]]
"""Each input as its task ends, with a function that returns the result or raises the error."""

_CONNECT_TIMEOUT_SECONDS = 10


def run_locally(
    outputs: dict[Path, Path],
    settings: BatchSettings,
    *,
    worker_count: int,
    on_progress: Callable[[Path, float], None],
) -> CompletedTasks:
    """Each worker is a thread. On a GPU backend, its index is its `device_index`."""
    worker_indices, worker, stop = count(), threading.local(), threading.Event()

    def initialize_worker() -> None:
        worker.index = next(worker_indices)

    def stylize_file(input: Path) -> StylizeResult:
        def on_frame(done: int, total: int | None) -> None:
            if stop.is_set():
                raise CancelledError
            on_progress(input, min(1, done / total) if total else 0)

        return run_task(
            input, outputs[input], settings, device_index=worker.index, on_frame=on_frame
        )

    pool = ThreadPoolExecutor(worker_count, initializer=initialize_worker)
    try:
        futures = {pool.submit(stylize_file, input): input for input in outputs}
        for future in as_completed(futures):
            yield futures[future], future.result
    finally:
        stop.set()
        pool.shutdown(cancel_futures=True)


def run_on_cluster(
    outputs: dict[Path, Path], settings: BatchSettings, *, scheduler: str, on_note: NoteCallback
) -> CompletedTasks:
    """The scheduler reassigns the task of a lost worker."""
    with guard_imports("cluster", purpose="`scheduler`"):
        import distributed
    try:
        client = distributed.Client(
            scheduler, timeout=_CONNECT_TIMEOUT_SECONDS, set_as_default=False
        )
    except (OSError, ValueError) as error:
        raise OptionError(
            f"cannot reach a scheduler at {scheduler} ({format_error(error)}); "
            "start one with dask scheduler"
        ) from error
    with client:
        if not client.nthreads():
            on_note(f"waiting for a worker; start one with dask worker {redact_urls(scheduler)}")
        task = partial(run_task, settings=settings)
        futures = {
            client.submit(task, input.absolute(), output.absolute(), pure=False): input
            for input, output in outputs.items()
        }
        for future in distributed.as_completed(futures, loop=client.loop):
            yield futures[future], future.result
