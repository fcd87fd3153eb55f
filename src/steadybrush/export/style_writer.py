"""Write a torch network as a style file."""

import copy
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import onnx
from onnx import helper, numpy_helper
from torch import Tensor

from steadybrush.common.files import write_atomically
from steadybrush.export.calibration import calibrate_ranges, round_outer_layers
from steadybrush.export.parity import check_parity
from steadybrush.export.tracing import trace_graph
from steadybrush.models.architectures import DEFAULT_PADDING, Architecture, Padding
from steadybrush.models.base import StyleNetwork
from steadybrush.models.loading import find_weight_initializers
from steadybrush.models.stored_names import check_weights
from steadybrush.styles.file import list_styles, serialize_style


def write_style(
    path: Path,
    network: StyleNetwork,
    architecture: Architecture,
    *,
    calibration_images: Sequence[Tensor],
    credit: str,
    recipe: dict[str, Any],
    overwrite: bool = False,
) -> None:
    """Calibrate a copy of `network` for int8 and write it to `path`.

    Raises StyleError, and leaves `path` unchanged, if the file does not compute what the copy does.
    """
    network = copy.deepcopy(network).cpu().eval()
    if architecture.calibration.rounds_outer_layers:
        round_outer_layers(network, calibration_images)
    model = _find_template(architecture, recipe["padding"]) or trace_graph(network, architecture)
    content = serialize_style(
        replace_weights(model, network),
        network=architecture.name,
        credit=credit,
        recipe=recipe,
        int8_ranges=calibrate_ranges(network, calibration_images, architecture.calibration),
    )
    with write_atomically(path, overwrite=overwrite) as temporary_path:
        temporary_path.write_bytes(content)
        check_parity(temporary_path, network)


def _find_template(architecture: Architecture, padding: Padding | None) -> onnx.ModelProto | None:
    """Return a bundled style's graph, if one fits. Tracing takes half a minute."""
    for style in list_styles():
        same_padding = (style.recipe.get("padding") or DEFAULT_PADDING) == (
            padding or DEFAULT_PADDING
        )
        if style.network == architecture.name and same_padding:
            return style.model
    return None


def replace_weights(model: onnx.ModelProto, network: StyleNetwork) -> onnx.ModelProto:
    """Return a copy of `model` with the weights of `network`, in the precision it stores them."""
    model = copy.deepcopy(model)
    initializers, weights = find_weight_initializers(model), network.get_weights()
    check_weights(
        {name: tuple(tensor.dims) for name, tensor in initializers.items()},
        {name: tuple(weight.shape) for name, weight in weights.items()},
    )
    for name, tensor in initializers.items():
        values = weights[name].numpy().astype(helper.tensor_dtype_to_np_dtype(tensor.data_type))
        tensor.CopyFrom(numpy_helper.from_array(values, tensor.name))
    return model
