"""Find, read and write style files."""

import difflib
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import onnx
from google.protobuf.message import DecodeError

from steadybrush.common.errors import StyleError, format_error
from steadybrush.common.files import StrPath
from steadybrush.graph.johnson import is_johnson_model, wrap_johnson_model
from steadybrush.graph.limits import check_declared_sizes
from steadybrush.graph.nv12 import has_nv12
from steadybrush.graph.validation import UnsafeModelError, validate_model
from steadybrush.styles.bundled import BUNDLED_DIRECTORY
from steadybrush.styles.contract import validate_signature
from steadybrush.styles.metadata import (
    Metadata,
    MetadataError,
    has_metadata,
    read_metadata,
    write_metadata,
)

ENGINE_SUFFIXES = (".engine", ".plan", ".trt")
_MAX_FILE_BYTES = 256 * 2**20
_PARSE_ERRORS = (
    DecodeError,
    ValueError,
    LookupError,
    TypeError,
    RuntimeError,
    onnx.checker.ValidationError,
    onnx.shape_inference.InferenceError,
    onnx.version_converter.ConvertError,
)
_REMEDY = "copy it again, or make one with steadybrush train"


@dataclass(frozen=True)
class Style:
    """A trained network with its credit and recipe."""

    name: str
    path: Path
    network: str
    credit: str
    recipe: dict[str, Any] = field(repr=False)
    int8_ranges: dict[str, list[float]] = field(repr=False)
    """The minimum and maximum input of each convolution that may run in int8, by weight name,
    and the range of some of their outputs."""
    model: onnx.ModelProto = field(repr=False)
    """Empty for an engine."""

    @property
    def engine_path(self) -> Path | None:
        """`path`, if the file is a TensorRT engine."""
        return self.path if self.network == "engine" else None

    @property
    def supports_nv12(self) -> bool:
        """Whether `model` can read and write NV12 directly."""
        return has_nv12(self.model)

    @property
    def is_exported(self) -> bool:
        """Whether it is an export, which has a fixed precision and cannot be trained further."""
        return self.engine_path is not None or "exported" in self.recipe


def list_bundled_names() -> list[str]:
    """Return the names of the gallery's styles, then those of the paper's networks."""
    names = (path.stem for path in BUNDLED_DIRECTORY.glob("*.onnx"))
    return sorted(names, key=lambda name: (name.endswith(("-sfn", "-rnn")), name))


def list_styles() -> list[Style]:
    """Return the styles that are bundled with steadybrush."""
    return [load_style(name) for name in list_bundled_names()]


def load_style(style: StrPath | Style) -> Style:
    """Load a bundled style by name, or a style file, an engine or a Johnson model by path."""
    if isinstance(style, Style):
        return style
    path = _resolve_path(os.fspath(style))
    if path.suffix.lower() in ENGINE_SUFFIXES:
        return create_engine_style(path)
    try:
        return _read_style_file(path)
    except OSError as error:
        raise StyleError(f"cannot read {path}: {format_error(error)}; {_REMEDY}") from error
    except UnsafeModelError as error:
        raise StyleError(
            f"{path} is refused because it {error}; "
            "use another style, or make one with steadybrush train"
        ) from None
    except MetadataError as error:
        raise StyleError(f"{path} is damaged: {error}; {_REMEDY}") from None
    except _PARSE_ERRORS as error:
        raise StyleError(
            f"{path} is damaged or is not a style file or a fast-neural-style model; {_REMEDY}"
        ) from error


def create_engine_style(path: Path) -> Style:
    return Style(path.stem, path, "engine", "", {}, {}, onnx.ModelProto())


def serialize_style(
    model: onnx.ModelProto,
    *,
    network: str,
    credit: str,
    recipe: dict[str, Any],
    int8_ranges: dict[str, list[float]],
) -> bytes:
    """Store the metadata in `model`, and return the content of its style file."""
    metadata = Metadata(network=network, credit=credit, recipe=recipe, int8_ranges=int8_ranges)
    write_metadata(model, metadata)
    return bytes(model.SerializeToString())


def _read_style_file(path: Path) -> Style:
    if path.stat().st_size > _MAX_FILE_BYTES:
        raise StyleError(f"{path} is over 256 MB, so it is not a style file; {_REMEDY}")
    model = onnx.load_model_from_string(path.read_bytes())
    # The test suite validates the bundled styles, which saves that time at every start.
    if is_untrusted := path.parent != BUNDLED_DIRECTORY:
        validate_model(model)
    if not has_metadata(model) and is_johnson_model(model):
        style = Style(path.stem, path, "johnson", "", {}, {}, wrap_johnson_model(model))
    else:
        style = Style(path.stem, path, model=model, **vars(read_metadata(model, name=path)))
    if is_untrusted:
        validate_signature(style.model)
        check_declared_sizes(style.model)
    return style


def _resolve_path(style: str) -> Path:
    names = list_bundled_names()
    if style in names:
        return BUNDLED_DIRECTORY / f"{style}.onnx"
    path = Path(style)
    if os.path.isfile(path):
        return path
    matches = difflib.get_close_matches(path.stem.lower(), names, n=1, cutoff=0.5)
    hint = f"did you mean {matches[0]}?" if matches else f"choose from {', '.join(names)}"
    raise StyleError(f"{style!r} is neither a bundled style nor a style file; {hint}")
