"""The registry of architectures. No other module branches on an architecture's name.

Importing it does not import torch; `Architecture.create_network` does.
"""

import pkgutil
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

from steadybrush.graph.int8 import QuantizationPolicy

if TYPE_CHECKING:
    from steadybrush.models.base import StyleNetwork

Network = Literal["fast", "fast-rnn", "sfn", "rnn"]
Padding = Literal["interpolation", "none", "zero", "replicate", "reflect", "reflect-input"]
DEFAULT_PADDING: Padding = "interpolation"


@dataclass(frozen=True, kw_only=True)
class CalibrationPolicy:
    """How the style writer prepares an architecture for int8."""

    rounds_outer_layers: bool = False
    """Round the first and last layers to int8 steps, with error compensation."""
    fixed_ranges: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    """Ranges that are known without calibration, by stored name."""


@dataclass(frozen=True, kw_only=True)
class Architecture:
    """What code outside `models` needs to know about one value of `network`."""

    name: Network
    network_class: str
    """The torch module, as `package.module:Class`."""
    state_names: tuple[str, ...] = ()
    """The recurrent state inputs. Each is uint8, shaped like the frame, and zero at first."""
    handles_scene_cuts: bool = False
    """Whether the model discards its own state at a cut, so that no detector has to reset it."""
    quantization: QuantizationPolicy
    calibration: CalibrationPolicy = field(default_factory=CalibrationPolicy)
    has_padding_choice: bool = False
    parent: Network
    """The architecture of the bundled styles from which `start_from="auto"` chooses."""
    needs_temporal_stage: bool = False
    """Whether training has a temporal stage even with `temporal_loss="none"`."""

    @property
    def input_names(self) -> tuple[str, ...]:
        return ("frame", *self.state_names)

    @property
    def output_names(self) -> tuple[str, ...]:
        return ("painted", *(f"next_{name}" for name in self.state_names))

    def create_network(self, padding: Padding | None = None) -> StyleNetwork:
        """Return the torch module with initial weights."""
        arguments = [padding or DEFAULT_PADDING] if self.has_padding_choice else []
        network: StyleNetwork = pkgutil.resolve_name(self.network_class)(*arguments)
        return network


_ASYMMETRIC = QuantizationPolicy()
# On a flat frame, the paper's networks exceed their calibrated ranges on the shorter side.
_SYMMETRIC = QuantizationPolicy(symmetric=True)
# These tensors are bytes in every precision, or the network clips them.
_COMPACT_CALIBRATION = CalibrationPolicy(
    rounds_outer_layers=True,
    fixed_ranges={
        "to_planes.luma_kernel": (0.0, 1.0),
        "to_planes.luma_kernel.output": (0.0, 1.0),
        "to_planes.chroma_kernel": (0.0, 1.0),
        "to_planes.chroma_kernel.output": (0.0, 1.0),
        "luma_tent": (0.0, 1.0),
        "chroma_tent": (0.0, 1.0),
        "sketch_head.weight.output": (0.0, 1.0),
        "finisher_stem.weight": (-1.0, 1.0),
        "finisher_head.weight": (-1.0, 1.0),
        "finisher_head.weight.output": (0.0, 1.0),
        "nv12_head.weight": (-1.0, 1.0),
        "nv12_head.weight.output": (0.0, 1.0),
    },
)

ARCHITECTURES: dict[str, Architecture] = {
    architecture.name: architecture
    for architecture in (
        Architecture(
            name="fast",
            network_class="steadybrush.models.compact.network:CompactNetwork",
            quantization=_ASYMMETRIC,
            calibration=_COMPACT_CALIBRATION,
            parent="fast-rnn",
        ),
        Architecture(
            name="fast-rnn",
            network_class="steadybrush.models.compact.network:RecurrentCompactNetwork",
            state_names=("memory",),
            handles_scene_cuts=True,
            quantization=_ASYMMETRIC,
            calibration=_COMPACT_CALIBRATION,
            parent="fast-rnn",
        ),
        Architecture(
            name="sfn",
            network_class="steadybrush.models.paper.network:SimpleNetwork",
            quantization=_SYMMETRIC,
            has_padding_choice=True,
            parent="sfn",
        ),
        Architecture(
            name="rnn",
            network_class="steadybrush.models.paper.network:RecurrentNetwork",
            state_names=("last_painted",),
            quantization=_SYMMETRIC,
            has_padding_choice=True,
            parent="sfn",
            # It has to learn to read its own output.
            needs_temporal_stage=True,
        ),
    )
}


def get_quantization_policy(network: str) -> QuantizationPolicy:
    """Return the policy for a style's `network`, which need not be a registered architecture."""
    return ARCHITECTURES[network].quantization if network in ARCHITECTURES else _ASYMMETRIC
