"""Stylize one file of a batch, on a local or remote worker."""

import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from steadybrush.common.errors import InputError, OutputError
from steadybrush.common.files import check_output, publish_file
from steadybrush.common.locks import lock_output
from steadybrush.pipeline.jobs.batch import manifest
from steadybrush.pipeline.jobs.batch.settings import BatchSettings
from steadybrush.pipeline.jobs.file import StylizeResult, stylize
from steadybrush.pipeline.stylizer.stylizer import Stylizer

_thread_state = threading.local()


def is_up_to_date(input: Path, output: Path, settings: BatchSettings) -> bool:
    if settings.overwrite or not (entry := manifest.read_entry(output)):
        return False
    # If the input has become unreadable, its task reports that.
    with suppress(InputError):
        return entry.settings_digest == settings.compute_digest(input)
    return False


def run_task(
    input: Path,
    output: Path,
    settings: BatchSettings,
    *,
    device_index: int = 0,
    on_frame: Callable[[int, int | None], None] = lambda done, total: None,
) -> StylizeResult:
    input_id = manifest.compute_input_id(input)
    digest, options_digest = settings.compute_digest(input), settings.compute_options_digest()
    inputs = [input, *filter(None, [settings.mask])]

    def check_replacement() -> bool:
        """Raise OutputError if `output` must be kept, and return whether it may be replaced."""
        entry = None if settings.overwrite else manifest.read_entry(output)
        if entry and (entry.input_id, entry.options_digest) != (input_id, options_digest):
            raise OutputError(
                f"{output} was made with other settings; "
                "pass `overwrite=True` to replace it, or choose another output"
            )
        overwrite = settings.overwrite or entry is not None
        check_output(output, inputs=inputs, overwrite=overwrite)
        return overwrite

    with lock_output(output), manifest.open_output_staging_directory(output) as staging_directory:
        check_replacement()
        result = stylize(
            input,
            staging_directory / output.name,
            style=_get_stylizer(settings, device_index),
            excerpt=settings.excerpt,
            encoding=settings.encoding,
            mask=settings.mask,
            side_by_side=settings.side_by_side,
            on_frame=on_frame,
        )
        entry = manifest.ManifestEntry(
            input_id=input_id,
            settings_digest=digest,
            output_fingerprint=manifest.compute_fingerprint(result.output),
            options_digest=options_digest,
        )
        # Check again: the old output may have been edited during a long job.
        overwrite = check_replacement()
        manifest.write_entry(output, entry)
        publish_file(result.output, output, overwrite=overwrite)
    return replace(result, output=output)


def _get_stylizer(settings: BatchSettings, device_index: int) -> Stylizer:
    """Each thread reuses one stylizer, with its compiled models, from file to file."""
    if getattr(_thread_state, "key", None) != (settings, device_index):
        _thread_state.stylizer = Stylizer(
            settings.style,
            look=settings.look,
            backend=settings.backend,
            precision=settings.precision,
            card=device_index,
        )
        _thread_state.key = (settings, device_index)
    stylizer: Stylizer = _thread_state.stylizer
    return stylizer
