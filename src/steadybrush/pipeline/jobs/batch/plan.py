"""Expand a batch's inputs, and assign a unique output path to each."""

import glob
import mimetypes
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import count, takewhile
from pathlib import Path
from typing import NamedTuple

from steadybrush.common.errors import InputError, OutputError
from steadybrush.common.files import (
    is_directory_or_glob,
    list_glob_files,
    list_visible_files,
    refuse_url_output,
)
from steadybrush.pipeline.jobs.batch.manifest import compute_input_id, read_entry
from steadybrush.pipeline.media.formats import CONTAINERS, IMAGE_SUFFIXES, Encoding
from steadybrush.pipeline.sinks.files import get_default_suffix
from steadybrush.pipeline.sources.files import open_source

# Media suffixes that `mimetypes` may not know.
_CAMERA_SUFFIXES = (".mts", ".m2ts", ".ts", ".mxf", ".flv", ".wmv", ".heic", ".heif", ".avif")


@dataclass
class BatchPlan:
    outputs: dict[Path, Path] = field(default_factory=dict)
    """The output path of each input."""
    errors: dict[Path, str] = field(default_factory=dict)
    ignored: list[Path] = field(default_factory=list)
    """Files in a directory that are neither videos nor images."""
    stills: set[Path] = field(default_factory=set)


class _InputFile(NamedTuple):
    path: Path
    output_directory: Path
    is_explicit: bool
    """Named by the caller, not found in a directory or by a glob."""


def plan_batch(
    inputs: Sequence[Path], output_directory: Path | None, *, style: str, encoding: Encoding
) -> BatchPlan:
    if output_directory:
        refuse_url_output(output_directory)
    if output_directory and _is_file_name(output_directory):
        raise OutputError(
            f"several files need a directory to go in, and {output_directory} names a file"
        )
    plan = BatchPlan()
    files_by_id: dict[str, _InputFile] = {}
    for path in inputs:
        files = list(_expand_input(path, output_directory, style, is_only_input=len(inputs) == 1))
        if not files:
            plan.errors[path] = f"{path} has no files; check the path"
        for file in files:
            files_by_id.setdefault(compute_input_id(file.path), file)

    reserved_paths = {os.path.realpath(file.path).casefold() for file in files_by_id.values()}
    for input_id, (path, directory, is_explicit) in files_by_id.items():
        if (entry := read_entry(path)) and entry.input_id in files_by_id:
            continue  # An earlier run's output for another of these inputs.
        try:
            with open_source(path) as source:
                info = source.info
        except InputError as error:
            if is_explicit or _has_media_suffix(path):
                plan.errors[path] = str(error)
            else:
                plan.ignored.append(path)
            continue
        if info.is_still:
            plan.stills.add(path)
        tag = f"-{style}" if os.path.realpath(directory) == os.path.realpath(path.parent) else ""
        ending = tag + get_default_suffix(path, info, encoding)
        for output in map(directory.joinpath, _generate_names(info.stem, path.suffix, ending)):
            key, entry = os.path.realpath(output).casefold(), read_entry(output)
            if entry.input_id == input_id if entry else key not in reserved_paths:
                reserved_paths.add(key)
                plan.outputs[path] = output
                break
    return plan


def _expand_input(
    path: Path, output_directory: Path | None, style: str, *, is_only_input: bool
) -> Iterator[_InputFile]:
    if os.path.isdir(path):
        root, files, resolved = path, list_visible_files(path), path.resolve()
        if not output_directory:
            output_directory = (
                resolved.with_name(f"{resolved.name}-{style}") if resolved.name else resolved
            )
        elif not is_only_input:
            output_directory /= resolved.name
    elif is_directory_or_glob(path):
        root = Path(*takewhile(lambda part: glob.escape(part) == part, path.parts))
        files = list_glob_files(path, root)
    else:
        yield _InputFile(path, output_directory or path.parent, is_explicit=True)
        return
    # An output directory inside the input directory is not part of the input.
    target = output_directory or root
    excluded = target.resolve() if root.resolve() in target.resolve().parents else None
    for file in files:
        if excluded not in file.resolve().parents:
            yield _InputFile(file, target / file.parent.relative_to(root), is_explicit=False)


def _generate_names(stem: str, input_suffix: str, ending: str) -> Iterator[str]:
    """Yield a.mp4, then a-mov.mp4, then a-2.mp4 and so on."""
    yield stem + ending
    yield f"{stem}-{input_suffix[1:]}{ending}"
    yield from (f"{stem}-{number}{ending}" for number in count(2))


def _is_file_name(path: Path) -> bool:
    return not os.path.isdir(path) and (os.path.exists(path) or _has_media_suffix(path))


def _has_media_suffix(path: Path) -> bool:
    mime_type = mimetypes.guess_type(f"name{path.suffix}")[0] or ""
    known_suffixes = (*CONTAINERS, *IMAGE_SUFFIXES, *_CAMERA_SUFFIXES)
    return mime_type.startswith("video/") or path.suffix.lower() in known_suffixes
