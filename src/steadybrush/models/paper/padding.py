"""The paddings of the paper's section 4.4, for 3×3 convolutions."""

import torch
import torch.nn.functional as F
from torch import Tensor

from steadybrush.models.architectures import Padding

UNPADDED: tuple[Padding, ...] = ("none", "reflect-input")
_TORCH_MODES = {"zero": "constant", "replicate": "replicate", "reflect": "reflect"}


def pad(features: Tensor, padding: Padding) -> Tensor:
    """Add one row or column at each border, unless `padding` is in UNPADDED."""
    if padding in UNPADDED:
        return features
    if padding == "interpolation":
        return _pad_by_interpolation(features)
    return F.pad(features, (1, 1, 1, 1), mode=_TORCH_MODES[padding])


def _pad_by_interpolation(features: Tensor) -> Tensor:
    """Resize bilinearly to (H + 2, W + 2), then overwrite the interior with `features`.

    The border depends only on the outermost rows and columns, so only they are resized.
    """
    height, width = features.shape[2:]
    rows = torch.cat([features[:, :, :1], features[:, :, -1:]], 2)
    columns = torch.cat([features[..., :1], features[..., -1:]], 3)
    rows = F.interpolate(rows, (2, width + 2), mode="bilinear")
    columns = F.interpolate(columns, (height + 2, 2), mode="bilinear").narrow(2, 1, height)
    middle = torch.cat([columns[..., :1], features, columns[..., 1:]], 3)
    return torch.cat([rows[:, :, :1], middle, rows[:, :, 1:]], 2)
