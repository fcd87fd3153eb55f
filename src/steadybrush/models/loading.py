"""Load a style file's weights into its torch module."""

import onnx
import torch
from onnx import numpy_helper
from torch import Tensor, nn

from steadybrush.common.errors import StyleError
from steadybrush.models.architectures import ARCHITECTURES
from steadybrush.models.base import StyleNetwork
from steadybrush.models.stored_names import FP16_SUFFIX, GRAPH_PREFIX
from steadybrush.styles.file import Style


def find_weight_initializers(model: onnx.ModelProto) -> dict[str, onnx.TensorProto]:
    """Return the learned tensors by stored name."""
    return {
        name.removeprefix(GRAPH_PREFIX): tensor
        for tensor in model.graph.initializer
        if (name := tensor.name.removesuffix(FP16_SUFFIX)).startswith(GRAPH_PREFIX)
        and name.endswith((".weight", ".bias"))
    }


def read_weights(style: Style) -> dict[str, Tensor]:
    """Return the weights of a style that steadybrush trained, by stored name."""
    if style.network not in ARCHITECTURES or style.is_exported:
        raise StyleError(f"{style.path} has no trainable weights; use a style that `train` wrote")
    return {
        name: torch.tensor(numpy_helper.to_array(tensor))
        for name, tensor in find_weight_initializers(style.model).items()
    }


def load_network(style: Style) -> StyleNetwork:
    weights = read_weights(style)
    network = ARCHITECTURES[style.network].create_network(style.recipe.get("padding"))
    try:
        network.load_weights(weights)
    except StyleError as error:
        raise StyleError(
            f"{style.path} does not match the {style.network} architecture ({error}); "
            "copy it again or retrain it"
        ) from error
    return network


def load_inference_module(style: Style, *, half: bool) -> StyleNetwork:
    """Return the frozen network. `half` runs the learned convolutions, and only them, in fp16."""
    network = load_network(style).eval().requires_grad_(False)
    for layer in network.modules():
        if half and isinstance(layer, nn.Conv2d):
            layer.half().to(memory_format=torch.channels_last)
            layer.register_forward_pre_hook(lambda _, inputs: inputs[0].half())
            layer.register_forward_hook(lambda _, inputs, output: output.float())
    return network
