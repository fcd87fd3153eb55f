"""The JSON document that a style file stores in its ONNX metadata."""

import hashlib
import json
from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx

from steadybrush.common.errors import StyleError
from steadybrush.graph.int8 import check_ranges

FORMAT_VERSION = 2
"""Version 2 adds local functions. A model without any is written as version 1."""
_METADATA_KEY = "steadybrush"
_FLOAT32_MAX = float(np.finfo(np.float32).max)


@dataclass(frozen=True, kw_only=True)
class Metadata:
    network: str
    credit: str
    recipe: dict[str, Any]
    int8_ranges: dict[str, list[float]]

    def __post_init__(self) -> None:
        checks = {
            # A file is an engine only by its suffix.
            "network": isinstance(self.network, str) and self.network != "engine",
            "credit": isinstance(self.credit, str),
            "recipe": isinstance(self.recipe, dict)
            and isinstance(self.recipe.get("padding"), str | None),
            "int8_ranges": isinstance(self.int8_ranges, dict)
            and all(map(_is_range, self.int8_ranges.values())),
        }
        for key, is_valid in checks.items():
            if not is_valid:
                raise MetadataError(f"its metadata has an invalid {key}")


def _is_range(value: object) -> bool:
    match value:
        case [int() | float() as low, int() | float() as high]:
            return -_FLOAT32_MAX <= low <= high <= _FLOAT32_MAX
        case _:
            return False


class MetadataError(ValueError):
    """The metadata is invalid, or does not match the model."""


def has_metadata(model: onnx.ModelProto) -> bool:
    return any(entry.key == _METADATA_KEY for entry in model.metadata_props)


def read_metadata(model: onnx.ModelProto, *, name: object) -> Metadata:
    """Parse and verify the metadata. `name` identifies the file in error messages."""
    document = json.loads({entry.key: entry.value for entry in model.metadata_props}[_METADATA_KEY])
    if document["format_version"] > FORMAT_VERSION:
        raise StyleError(
            f"{name} has style format {document['format_version']}, and this steadybrush reads "
            f"up to {FORMAT_VERSION}; upgrade steadybrush"
        )
    # A flipped bit in a weight still parses, and would corrupt the output with no error.
    if document["checksum"] != _compute_checksum(model, document["int8_ranges"]):
        raise MetadataError("its checksum does not match")
    metadata = Metadata(
        network=document["network"],
        credit=document["credit"],
        recipe=document["recipe"],
        int8_ranges=document["int8_ranges"],
    )
    try:
        check_ranges(model, metadata.int8_ranges)
    except StyleError as error:
        raise MetadataError(str(error)) from None
    return metadata


def write_metadata(model: onnx.ModelProto, metadata: Metadata) -> None:
    """Replace the metadata of `model` in place."""
    document = {
        "format_version": FORMAT_VERSION if model.functions else 1,
        "network": metadata.network,
        "credit": metadata.credit,
        "recipe": metadata.recipe,
        "int8_ranges": metadata.int8_ranges,
        "checksum": _compute_checksum(model, metadata.int8_ranges),
    }
    onnx.helper.set_model_props(model, {_METADATA_KEY: json.dumps(document)})


def _compute_checksum(model: onnx.ModelProto, int8_ranges: object) -> str:
    parts = [part.SerializeToString() for part in (model.graph, *model.functions)]
    content = b"".join(parts) + json.dumps(int8_ranges).encode()
    return hashlib.sha256(content).hexdigest()
