"""Content digests, with which a checkpoint detects a changed input."""

import hashlib
from collections.abc import Iterable
from pathlib import Path

from steadybrush.common.errors import InputError, format_error


def compute_file_digest(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise InputError(f"cannot read {path}: {format_error(error)}") from error


def compute_dataset_digest(paths: Iterable[Path]) -> str:
    """The result depends on the files' contents, and not on their names or order."""
    return hashlib.sha256("".join(sorted(map(compute_file_digest, paths))).encode()).hexdigest()
