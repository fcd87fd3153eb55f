"""The preview image that shows a run's progress."""

from pathlib import Path

import torch
import torch.nn.functional as F
from PIL import Image
from torch import Tensor

from steadybrush.common.files import write_atomically
from steadybrush.common.samples import SAMPLES_DIRECTORY
from steadybrush.models.base import StyleNetwork
from steadybrush.training.images import read_image

_HEIGHT = 480


@torch.no_grad()
def write_preview(path: Path, network: StyleNetwork, painting: Tensor) -> None:
    """Write the painting beside two stylized photos: a face, and a scene with a flat sky."""
    width = round(painting.shape[3] * _HEIGHT / painting.shape[2])
    panels = [F.interpolate(painting, (_HEIGHT, width), mode="bilinear", antialias=True)]
    for name in ("astronaut.jpg", "rocket.jpg"):
        photo = read_image(SAMPLES_DIRECTORY / name, _HEIGHT).to(painting.device)
        panels.append(
            network(photo[..., : photo.shape[3] - photo.shape[3] % network.size_multiple])
        )
    pixels = (torch.cat(panels, 3)[0] * 255).round().clamp(0, 255).byte().permute(1, 2, 0)
    with write_atomically(path, overwrite=True) as temporary_path:
        Image.fromarray(pixels.cpu().numpy()).save(temporary_path, compress_level=1)
