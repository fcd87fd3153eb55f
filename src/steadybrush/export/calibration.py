"""Prepare a trained network for int8, from its activations on sample images."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from steadybrush.graph.int8 import MAX_WEIGHT_STEP, OUTPUT_SUFFIX
from steadybrush.models.architectures import CalibrationPolicy
from steadybrush.models.base import StyleNetwork
from steadybrush.models.stored_names import GRAPH_PREFIX

_QUANTILE = 0.9999
# Activations on complete frames exceed those on the small calibration crops.
_HEADROOM = 1.1
_PATCH_STRIDE = 3
_DAMPING = 1e-3


def calibrate_ranges(
    network: StyleNetwork, images: Sequence[Tensor], policy: CalibrationPolicy
) -> dict[str, list[float]]:
    """Return a style's `int8_ranges`."""
    weights = network.get_stored_parameters()
    names: dict[Tensor, str] = {weight: name for name, weight in weights.items()}
    input_keys = {
        layer: names[layer.weight] for layer in network.modules() if isinstance(layer, nn.Conv2d)
    }
    output_keys = {
        module: input_keys[layer] + OUTPUT_SUFFIX
        for layer, module in network.get_fused_activations().items()
    }
    samples: dict[str, list[np.ndarray]] = defaultdict(list)

    def record(module: nn.Module, features: Tensor, output: Tensor) -> None:
        quantiles = [1 - _QUANTILE, _QUANTILE]
        if isinstance(module, nn.Conv2d):
            samples[input_keys[module]].append(np.quantile(features, quantiles))
        if module in output_keys:
            samples[output_keys[module]].append(np.quantile(output, quantiles))

    _observe_modules(network, {*input_keys, *output_keys}, images, record)
    # Quantiles over the images, so that one outlier does not widen the range for every frame.
    ranges = {
        key: [
            float(_HEADROOM * np.quantile([low for low, _ in bounds], 0.1)),
            float(_HEADROOM * np.quantile([high for _, high in bounds], 0.9)),
        ]
        for key, bounds in samples.items()
    }
    ranges |= {key: list(bounds) for key, bounds in policy.fixed_ranges.items()}
    return {GRAPH_PREFIX + key: bounds for key, bounds in ranges.items()}


@torch.no_grad()
def round_outer_layers(network: StyleNetwork, images: Sequence[Tensor]) -> None:
    """Round their weights to int8 steps in place, with error compensation.

    Each pixel of a block has its own kernels, so rounding to nearest shows as a fine grid.
    """
    patches: dict[nn.Module, list[Tensor]] = defaultdict(list)

    def record(layer: nn.Module, features: Tensor, _: Tensor) -> None:
        assert isinstance(layer, nn.Conv2d)
        stride = tuple(_PATCH_STRIDE * step for step in layer.stride)
        patches[layer].append(F.unfold(features, layer.kernel_size, stride=stride)[0])

    derived = network.get_derived_layers()
    trained = [layer for layer in network.get_outer_layers() if layer not in derived]
    _observe_modules(network, trained, images, record)
    for layer in trained:
        _round_layer(layer, torch.cat(patches[layer], 1))
    # From the rounded weights, so that a derived layer differs from its source by one rounding.
    network.update_derived_layers()
    for layer, source in derived.items():
        _round_layer(layer, torch.cat(patches[source], 1))


def _round_layer(layer: nn.Conv2d, patches: Tensor) -> None:
    weight = layer.weight.flatten(1)
    rounded = round_with_compensation(weight, patches.cov())
    assert layer.bias is not None
    layer.bias.add_((weight - rounded) @ patches.mean(1))
    layer.weight.copy_(rounded.view(layer.weight.shape))


def round_with_compensation(weight: Tensor, covariance: Tensor) -> Tensor:
    """Round (outputs, inputs) column by column, and compensate each error in the later columns.

    This is GPTQ (Frantar et al., 2022). Each row keeps its peak, which sets its step size.
    """
    peaks, peak_columns = weight.abs().max(1, keepdim=True)
    step = peaks.clamp(min=1e-12) / MAX_WEIGHT_STEP
    target, result = (weight / step).double(), (weight / step).round()
    damping = _DAMPING * covariance.diagonal().mean() + 1e-12
    damped = (covariance + damping * torch.eye(len(covariance))).double()
    factor = torch.linalg.cholesky(damped.inverse(), upper=True)
    for column, row in enumerate(factor):
        nearest = target[:, column].round().clamp(-MAX_WEIGHT_STEP, MAX_WEIGHT_STEP)
        result[:, column] = result[:, column].where(peak_columns[:, 0] == column, nearest)
        target -= torch.outer(target[:, column] - result[:, column], row / row[column])
    return result * step


@torch.no_grad()
def _observe_modules(
    network: StyleNetwork,
    modules: Iterable[nn.Module],
    images: Sequence[Tensor],
    record: Callable[[nn.Module, Tensor, Tensor], None],
) -> None:
    """Stylize `images`, and call `record` with each of `modules`, its input and its output."""
    hooks = [
        module.register_forward_hook(lambda owner, inputs, output: record(owner, inputs[0], output))
        for module in modules
    ]
    for batch in images:
        network(batch.cpu())
    for hook in hooks:
        hook.remove()
