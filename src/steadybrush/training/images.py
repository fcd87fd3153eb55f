"""Read images and frames as tensors."""

from pathlib import Path

import torch
import torch.nn.functional as F
from torch import Tensor

from steadybrush.pipeline.media.excerpt import Excerpt
from steadybrush.pipeline.media.frame import Frame
from steadybrush.pipeline.sources.files import read_first_frame

_MAX_DECODED_SIZE = 4096
_MAX_ASPECT_RATIO = 4


def convert_to_tensor(frame: Frame) -> Tensor:
    """Return (3, H, W) uint8 RGB, with any alpha composited over white."""
    return torch.from_numpy(frame.flatten_alpha().copy()).permute(2, 0, 1)


def read_image(path: Path, short_size: int) -> Tensor:
    """Return (1, 3, H, W) RGB in 0..1, resized so that min(H, W) is `short_size`.

    An image with an aspect ratio above 4:1 is center-cropped to that ratio.
    """
    frame = read_first_frame(path, Excerpt(max_side=_MAX_DECODED_SIZE))
    image = convert_to_tensor(frame)[None] / 255
    max_size = _MAX_ASPECT_RATIO * min(image.shape[2:])
    top, left = (max(0, size - max_size) // 2 for size in image.shape[2:])
    image = image[..., top : top + max_size, left : left + max_size]
    shape = [round(size * short_size / min(image.shape[2:])) for size in image.shape[2:]]
    return F.interpolate(image, shape, mode="bicubic", antialias=True).clamp(0, 1)
