"""The names that tensors have in style files, `int8_ranges` and checkpoints.

They are part of the file formats, so each architecture maps its attribute names to them explicitly.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from steadybrush.common.errors import StyleError
from steadybrush.common.stored_names import rename_keys

GRAPH_PREFIX = "network."
"""Precedes a stored name in an ONNX graph and in `int8_ranges`."""
FP16_SUFFIX = ".half"
"""Follows the name of an initializer that is stored in fp16 and cast to fp32 by the graph."""
_MAX_REPORTED_NAMES = 3


@dataclass(frozen=True)
class StoredNames:
    layers: Mapping[str, str]
    """Stored names by attribute path, for each module with a `weight` or a `bias`. Checkpoints
    index optimizer state in this order."""
    buffers: Mapping[str, str] = field(default_factory=dict)
    """Stored names by attribute path, for the fixed kernels that have `int8_ranges` keys."""

    def rename_parameters[Value](self, parameters: Mapping[str, Value]) -> dict[str, Value]:
        """Replace attribute paths by stored names, and sort into stored order."""
        names = {
            f"{path}.{kind}": f"{stored_name}.{kind}"
            for path, stored_name in self.layers.items()
            for kind in ("weight", "bias")
            if kind == "weight" or f"{path}.{kind}" in parameters
        }
        renamed = rename_keys(parameters, names)
        return {stored_name: renamed[stored_name] for stored_name in names.values()}


def check_weights(
    actual: Mapping[str, tuple[int, ...]], expected: Mapping[str, tuple[int, ...]]
) -> None:
    """Raise StyleError unless the two have the same stored names and the same shapes."""
    mismatches = {
        "missing weights": expected.keys() - actual.keys(),
        "unexpected weights": actual.keys() - expected.keys(),
        "wrong shapes": {
            name for name in actual if actual[name] != expected.get(name, actual[name])
        },
    }
    if causes := [f"{kind}: {_format_names(names)}" for kind, names in mismatches.items() if names]:
        raise StyleError("; ".join(causes))


def _format_names(names: Iterable[str]) -> str:
    ordered = sorted(names)
    omitted_count = len(ordered) - _MAX_REPORTED_NAMES
    suffix = f" and {omitted_count} more" if omitted_count > 0 else ""
    return ", ".join(ordered[:_MAX_REPORTED_NAMES]) + suffix
