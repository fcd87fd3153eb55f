"""The paper's two networks: Huang et al.'s SFN, and the RNN that also reads its previous output."""

from collections.abc import Mapping

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from steadybrush.models.architectures import Padding
from steadybrush.models.base import StyleNetwork, TrainingOutput
from steadybrush.models.exposure import compute_fade_gain
from steadybrush.models.frames import convert_to_bytes, convert_to_image, crop_frame
from steadybrush.models.paper.padding import UNPADDED, pad
from steadybrush.models.stored_names import StoredNames

# With a small epsilon, fifteen normalizations amplify a flat frame's rounding errors to full
# contrast.
_NORM_EPSILON = 0.25
# Raises the variance of an ordinary image above that epsilon.
_INPUT_GAIN = 4
_INITIAL_FEEDBACK_GAIN = 0.1


def _create_stored_names(block_count: int) -> StoredNames:
    layers = {"stem": "stem", "encoder.0": "down.0", "encoder.1": "down.1"}
    for index in range(block_count):
        layers[f"blocks.{index}.first"] = f"blocks.{index}.first"
        layers[f"blocks.{index}.second"] = f"blocks.{index}.second"
    layers |= {"decoder.0": "up.0", "decoder.1": "up.1"}
    names = {}
    for path, stored_name in layers.items():
        names[f"{path}.conv"] = f"{stored_name}.conv"
        names[f"{path}.norm"] = f"{stored_name}.norm"
    return StoredNames(names | {"head": "head"})


class _ConvNorm(nn.Module):
    def __init__(
        self, in_channels: int, out_channels: int, padding: Padding, *, stride: int = 1
    ) -> None:
        super().__init__()
        self.padding = padding
        self.conv = nn.Conv2d(in_channels, out_channels, 3, stride, bias=False)
        self.norm = nn.InstanceNorm2d(out_channels, eps=_NORM_EPSILON, affine=True)
        nn.init.kaiming_normal_(self.conv.weight)

    def forward(self, features: Tensor) -> Tensor:
        normalized: Tensor = self.norm(self.conv(pad(features, self.padding)))
        return normalized


class _ResidualBlock(nn.Module):
    def __init__(self, padding: Padding) -> None:
        super().__init__()
        self.first, self.second = _ConvNorm(48, 48, padding), _ConvNorm(48, 48, padding)
        nn.init.constant_(self.second.norm.weight, 0.3)

    def forward(self, features: Tensor) -> Tensor:
        residual: Tensor = self.second(F.relu(self.first(features)))
        return residual + (_trim(features, 2) if self.first.padding in UNPADDED else features)


class SimpleNetwork(StyleNetwork):
    """`sfn`. With `padding="none"`, the margin of the output is the source."""

    size_multiple = 4

    def __init__(self, padding: Padding, *, in_channels: int = 3, block_count: int = 5) -> None:
        super().__init__()
        self.padding = padding
        self.stored_names = _create_stored_names(block_count)
        # What unpadded convolutions lose at each border: 4 px in the encoder, 8 in each block and
        # 4 in the decoder.
        self._radius = 8 + 8 * block_count
        self.margin = self._radius if padding == "none" else 0
        self._min_size = 2 * self._radius + 8 if padding in UNPADDED else 8
        self.stem = _ConvNorm(in_channels, 16, padding)
        self.encoder = nn.ModuleList(
            [_ConvNorm(16, 32, padding, stride=2), _ConvNorm(32, 48, padding, stride=2)]
        )
        self.blocks = nn.Sequential(*(_ResidualBlock(padding) for _ in range(block_count)))
        self.decoder = nn.ModuleList([_ConvNorm(48, 32, padding), _ConvNorm(32, 16, padding)])
        self.head = nn.Conv2d(16, 3, 3)

    def forward(self, inputs: Tensor) -> Tensor:
        """The last three channels of `inputs` are the image."""
        features = inputs * _INPUT_GAIN
        if self.padding == "reflect-input":
            features = F.pad(features, (self._radius,) * 4, mode="reflect")
        for layer in (self.stem, *self.encoder):
            features = F.relu(layer(features))
        features = self.blocks(features)
        for layer in self.decoder:
            features = F.relu(layer(F.interpolate(features, scale_factor=2)))
        stylized = torch.sigmoid(self.head(pad(features, self.padding)))
        if not self.margin:
            return stylized
        images = inputs[:, -3:]
        return images + F.pad(stylized - _trim(images, self.margin), (self.margin,) * 4)

    def infer(self, frame: Tensor, *states: Tensor) -> tuple[Tensor, ...]:
        image, *previous = (
            convert_to_image(tensor, self.size_multiple, self._min_size)
            for tensor in (frame, *states)
        )
        stylized = self(image, *previous) * compute_fade_gain(F.avg_pool2d(image, 4))
        return (crop_frame(convert_to_bytes(stylized.permute(0, 2, 3, 1)), *frame.shape[1:3]),)

    def get_outer_layers(self) -> tuple[nn.Conv2d, ...]:
        return (self.stem.conv, self.head)


class RecurrentNetwork(SimpleNetwork):
    """`rnn`. Its state is its previous output; while that is zero, it computes an SFN."""

    sequence_length = 4

    def __init__(self, padding: Padding) -> None:
        super().__init__(padding, in_channels=6)
        with torch.no_grad():
            self.stem.conv.weight[:, :3] *= _INITIAL_FEEDBACK_GAIN

    def forward(self, inputs: Tensor, previous: Tensor | None = None) -> Tensor:
        previous = torch.zeros_like(inputs) if previous is None else previous
        return super().forward(torch.cat([previous, inputs], 1))

    def infer(self, frame: Tensor, *states: Tensor) -> tuple[Tensor, ...]:
        (output,) = super().infer(frame, *states)
        return output, output.clone()

    def forward_training(
        self, sequences: Tensor, *, noise_texture: Tensor, blur_sigma: Tensor
    ) -> TrainingOutput:
        outputs = [self(sequences[0])]
        for images in sequences[1:]:
            outputs.append(self(images, outputs[-1]))
        return TrainingOutput(torch.cat(outputs))

    def load_parent_weights(self, weights: Mapping[str, Tensor]) -> None:
        """An SFN's stem becomes the half of this stem that reads the image."""
        name, kernel = "stem.conv.weight", self.stem.conv.weight.detach()
        if name in weights and weights[name].shape == kernel[:, 3:].shape:
            weights = {**weights, name: torch.cat([kernel[:, :3], weights[name].to(kernel)], 1)}
        self.load_weights(weights)


def _trim(features: Tensor, border: int) -> Tensor:
    height, width = features.shape[2:]
    return features.narrow(2, border, height - 2 * border).narrow(3, border, width - 2 * border)
