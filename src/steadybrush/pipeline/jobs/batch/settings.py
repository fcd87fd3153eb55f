"""The settings of a batch, and their digests in the manifest."""

import hashlib
import json
from dataclasses import asdict, dataclass
from pathlib import Path

from steadybrush.common.errors import InputError, format_error
from steadybrush.common.stored_names import rename_keys
from steadybrush.pipeline.jobs.batch.manifest import compute_fingerprint
from steadybrush.pipeline.media.excerpt import Excerpt
from steadybrush.pipeline.media.formats import Encoding
from steadybrush.pipeline.media.sequences import list_sequence_files
from steadybrush.pipeline.stylizer.look import Look

# Each class's stored name, and its stored field names by attribute name, in stored order. Any
# change to the digested text makes every finished output look as if it had other settings.
_STORED_NAMES: dict[type, tuple[str, dict[str, str]]] = {
    Look: (
        "Look",
        {"strength": "strength", "keep_colors": "keep_colors", "brush_size": "brush_size"},
    ),
    Excerpt: (
        "Excerpt",
        {
            "start_seconds": "start_seconds",
            "end_seconds": "end_seconds",
            "max_side": "max_side",
            "frame_rate": "frame_rate",
        },
    ),
    Encoding: ("Encoding", {"codec": "codec", "crf": "crf"}),
}


@dataclass(frozen=True)
class BatchSettings:
    """Picklable, so that it can be sent to a cluster."""

    style: str
    """A bundled style's name, or an absolute path."""
    style_id: str
    look: Look
    backend: str
    precision: str
    excerpt: Excerpt
    encoding: Encoding
    mask: Path | None
    side_by_side: bool
    overwrite: bool

    def compute_digest(self, input: Path) -> str:
        """Digest everything that determines the output. All backends give the same output."""
        parts = [
            repr(self.style_id),
            _format_options(self.look),
            repr(self.precision),
            _format_options(self.excerpt),
            _format_options(self.encoding),
            repr(self.side_by_side),
            repr([_list_fingerprints(path) for path in (input, self.mask) if path]),
        ]
        return hashlib.sha256(f"({', '.join(parts)})".encode()).hexdigest()

    def compute_options_digest(self) -> str:
        """Digest the same, except for the input."""
        values = [
            self.style_id,
            self.precision,
            self.side_by_side,
            self.mask and _list_fingerprints(self.mask),
            _get_stored_values(self.look),
            _get_stored_values(self.excerpt),
            _get_stored_values(self.encoding),
        ]
        # The round trip makes 2 and 2.0 equal.
        text = json.dumps(json.loads(json.dumps(values, default=float), parse_int=float))
        return hashlib.sha256(text.encode()).hexdigest()


def _get_stored_values(options: Look | Excerpt | Encoding) -> tuple[str, dict[str, object]]:
    class_name, stored_names = _STORED_NAMES[type(options)]
    values = rename_keys(asdict(options), stored_names)
    return class_name, {name: values[name] for name in stored_names.values()}


def _format_options(options: Look | Excerpt | Encoding) -> str:
    class_name, values = _get_stored_values(options)
    return f"{class_name}({', '.join(f'{name}={value!r}' for name, value in values.items())})"


def _list_fingerprints(path: Path) -> list[str]:
    files = (not path.exists() and list_sequence_files(path)) or [path]
    try:
        return [compute_fingerprint(file) for file in files]
    except OSError as error:
        raise InputError(
            f"cannot read {error.filename}: {format_error(error)}; check the path"
        ) from error
