"""The interface that training, tracing and the torch backend use."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import NamedTuple

import torch
from torch import Tensor, nn

from steadybrush.models.compact.guides import Guides
from steadybrush.models.stored_names import StoredNames, check_weights


class TrainingOutput(NamedTuple):
    """The result for T·N frames, with the intermediate values that only some networks have."""

    stylized: Tensor
    coarse: Tensor | None = None
    guides: Guides | None = None


class StyleNetwork(nn.Module, ABC):
    """An architecture's inference module, recurrence included.

    Calling it with (N, 3, H, W) RGB in 0..1 stylizes each image independently. That call,
    `forward_training` and `infer` are adapters around one forward pass.
    """

    stored_names: StoredNames
    size_multiple: int
    """H and W must be multiples of this, except in `infer`."""
    margin = 0
    """The number of pixels at each border that stay unstylized."""
    sequence_length = 2
    """The number of frames in one training sequence of the temporal stage."""
    intermediate_names: tuple[str, ...] = ()
    """Names for the extra values that `infer` returns after the states while it is traced."""

    @abstractmethod
    def infer(self, frame: Tensor, *states: Tensor) -> tuple[Tensor, ...]:
        """Return the output frame and the next states, as a style file does.

        Every tensor is (1, H, W, 3) uint8, for any H and W.
        """

    def infer_nv12(self, frame: Tensor, *states: Tensor) -> tuple[Tensor, ...]:
        """`infer` with (1, 3·H / 2, W) NV12 input and output frames. The states are unchanged."""
        raise TypeError(f"{type(self).__name__} has no NV12 head; use `infer`")

    def forward_training(
        self, sequences: Tensor, *, noise_texture: Tensor, blur_sigma: Tensor
    ) -> TrainingOutput:
        """Stylize (T, N, 3, H, W) sequences.

        `noise_texture` is the stroke guides' texture for this crop, and `blur_sigma` the blur that
        simulates the temporal filter. A network without those parts ignores them.
        """
        return TrainingOutput(self(sequences.flatten(0, 1)))

    @abstractmethod
    def get_outer_layers(self) -> tuple[nn.Conv2d, ...]:
        """Return the convolutions that read or write pixels."""

    def get_hidden_weights(self) -> list[nn.Parameter]:
        """Return the kernels that map features to features, in stored order."""
        outer = {layer.weight for layer in self.get_outer_layers()}
        parameters = self.get_stored_parameters().values()
        return [kernel for kernel in parameters if kernel.ndim == 4 and kernel not in outer]

    def get_stored_parameters(self) -> dict[str, nn.Parameter]:
        """Return all weights by stored name, in the order that indexes a checkpoint's optimizer
        state."""
        return self.stored_names.rename_parameters(dict(self.named_parameters()))

    def get_weights(self) -> dict[str, Tensor]:
        """Return all weights by stored name."""
        return {name: weight.detach() for name, weight in self.get_stored_parameters().items()}

    def load_weights(self, weights: Mapping[str, Tensor]) -> None:
        """Load weights by stored name. Raises StyleError unless all names and shapes match."""
        parameters = self.get_stored_parameters()
        check_weights(
            {name: tuple(weight.shape) for name, weight in weights.items()},
            {name: tuple(weight.shape) for name, weight in parameters.items()},
        )
        with torch.no_grad():
            for name, parameter in parameters.items():
                parameter.copy_(weights[name])

    def load_parent_weights(self, weights: Mapping[str, Tensor]) -> None:
        """`load_weights`, also for the weights of the parent architecture."""
        self.load_weights(weights)

    def apply_constraints(self) -> None:
        """Project the weights onto their constraints. Training calls it after each step."""

    def get_derived_layers(self) -> dict[nn.Conv2d, nn.Conv2d]:
        """Map each untrained layer to the trained one that has the same input."""
        return {}

    def update_derived_layers(self) -> None:
        """Recompute the weights of the untrained layers."""

    def get_fused_activations(self) -> dict[nn.Conv2d, nn.Module]:
        """Map each convolution that writes bytes in int8 to the module that ends its fused
        sequence of operators, whose output is to be calibrated."""
        return {}
