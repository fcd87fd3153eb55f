"""Conversions between the uint8 frames of a style file, of any size, and a network's tensors."""

from typing import cast

import torch
import torch.nn.functional as F
from torch import Tensor


def compute_padding(size: int, multiple: int, min_size: int = 0) -> int:
    """Return what to add to `size` to reach a multiple of `multiple` and at least `min_size`."""
    # Unlike `max`, `sym_max` keeps a traced size symbolic.
    count = cast(int, torch.sym_max((size + multiple - 1) // multiple, min_size // multiple))
    return count * multiple - size


def convert_to_image(frame: Tensor, multiple: int, min_size: int = 0) -> Tensor:
    """Convert (1, H, W, 3) uint8 to (1, 3, H', W') in 0..1, padded at the bottom and the right."""
    bottom, right = (compute_padding(size, multiple, min_size) for size in frame.shape[1:3])
    padded = F.pad(frame, (0, 0, 0, right, 0, bottom), mode="replicate")
    return (padded.float() / 255).permute(0, 3, 1, 2)


def convert_to_bytes(values: Tensor) -> Tensor:
    """Convert 0..1 to uint8, saturating."""
    return (values * 255).round().clamp(0, 255).to(torch.uint8)


def crop_frame(frame: Tensor, height: int, width: int) -> Tensor:
    """Remove the padding of a (1, H, W, ...) tensor."""
    return frame.narrow(1, 0, height).narrow(2, 0, width)
