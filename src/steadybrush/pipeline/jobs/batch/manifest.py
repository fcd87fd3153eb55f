"""Record which input and settings produced each output of a batch.

Each output has a record in a hidden directory beside it. Only an output that is unchanged since a
batch wrote it is ever skipped, or replaced without `overwrite`.
"""

import hashlib
import json
from contextlib import AbstractContextManager
from dataclasses import asdict, dataclass
from pathlib import Path

from steadybrush.common.files import open_staging_directory, write_atomically
from steadybrush.common.stored_names import invert_names, rename_keys

_DIRECTORY_NAME = ".steadybrush"
# A record's JSON keys, by attribute name. Format 1 lacks `options`.
_STORED_NAMES = {
    "input_id": "input",
    "settings_digest": "settings",
    "output_fingerprint": "output_stamp",
    "options_digest": "options",
}


@dataclass(frozen=True)
class ManifestEntry:
    input_id: str
    settings_digest: str
    """Of the input's fingerprint and the options."""
    output_fingerprint: str
    options_digest: str | None
    """Of the options alone."""


def compute_input_id(path: Path) -> str:
    """A digest, so that an output directory does not reveal the paths of the inputs."""
    return hashlib.sha256(bytes(path.resolve())).hexdigest()


def compute_fingerprint(path: Path) -> str:
    stat = path.stat()
    return f"{stat.st_size} {stat.st_mtime_ns}"


def read_entry(output: Path) -> ManifestEntry | None:
    """Return None if `output` is missing, was not written by a batch, or has been modified."""
    attribute_names = invert_names(_STORED_NAMES)
    try:
        records = json.loads(_get_path(output).read_bytes())
        entries = [
            ManifestEntry(**rename_keys({"options": None} | record, attribute_names))
            for record in records
        ]
        fingerprint = compute_fingerprint(output)
    except OSError, ValueError, TypeError, KeyError:
        return None
    return next((entry for entry in entries if entry.output_fingerprint == fingerprint), None)


def write_entry(output: Path, new_entry: ManifestEntry) -> None:
    """Call before `output` is published. The previous entry stays, in case publishing fails."""
    records = [
        rename_keys(asdict(entry), _STORED_NAMES)
        for entry in (new_entry, read_entry(output))
        if entry
    ]
    # A symlink that another user put here must not redirect the write to some other file.
    if (path := _get_path(output)).is_symlink():
        path.unlink()
    with write_atomically(path, overwrite=True) as temporary_path:
        temporary_path.write_text(json.dumps(records))


def open_output_staging_directory(output: Path) -> AbstractContextManager[Path]:
    """Call with `output` locked. A retry removes what a killed attempt left under this name."""
    path = _get_path(output)
    return open_staging_directory(path.parent, f"{path.stem}.partial")


def _get_path(output: Path) -> Path:
    # A digest, because the output's name may already have the maximum length.
    name = hashlib.sha256(bytes(Path(output.name))).hexdigest()[:32]
    return output.parent / _DIRECTORY_NAME / f"{name}.json"
