"""Building blocks of the compact network."""

import torch.nn.functional as F
from torch import Tensor, nn

HEAD_DIVISOR, HEAD_OFFSET = 4, 0.5
# Keeps the noise of a flat or black frame from being amplified.
_NORM_EPSILON = 0.1**2


def create_conv(in_channels: int, out_channels: int, *, bias: bool = True) -> nn.Conv2d:
    # With zero padding, a network learns to derive its texture from the borders of small crops.
    return nn.Conv2d(in_channels, out_channels, 3, padding=1, padding_mode="replicate", bias=bias)


def create_conv_norm(in_channels: int, out_channels: int, *, gain: float = 1.0) -> nn.Sequential:
    norm = nn.InstanceNorm2d(out_channels, eps=_NORM_EPSILON, affine=True)
    nn.init.constant_(norm.weight, gain)
    return nn.Sequential(create_conv(in_channels, out_channels, bias=False), norm)


class ResidualBlock(nn.Module):
    """A bottleneck of half the channels, which halves the cost with no visible difference."""

    def __init__(self, channels: int, *, normalized: bool = True) -> None:
        super().__init__()
        inner = channels // 2
        self.first = (create_conv_norm if normalized else create_conv)(channels, inner)
        self.second = (
            create_conv_norm(inner, channels, gain=0.5)
            if normalized
            else create_conv(inner, channels)
        )

    def forward(self, features: Tensor) -> Tensor:
        return F.relu(features + self.second(F.relu(self.first(features))))


def apply_head(head: nn.Conv2d, features: Tensor) -> Tensor:
    """Return the output of `head`, scaled to about 0..1."""
    values: Tensor = head(features) / HEAD_DIVISOR + HEAD_OFFSET
    return values
