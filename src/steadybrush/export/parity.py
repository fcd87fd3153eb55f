"""Check that a written style file computes what its torch network does."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from steadybrush.common.errors import StyleError
from steadybrush.common.samples import SAMPLES_DIRECTORY
from steadybrush.models.architectures import ARCHITECTURES
from steadybrush.models.base import StyleNetwork
from steadybrush.models.color import RgbToNv12
from steadybrush.models.frames import convert_to_bytes, convert_to_image
from steadybrush.pipeline.backends.loader import StyleLoader
from steadybrush.pipeline.backends.verification import TOLERANCE_LEVELS, find_cpu_backend
from steadybrush.styles.file import load_style

# Even, for NV12, and not a multiple of any network's `size_multiple`, so that padding counts.
_WIDTH, _HEIGHT = 162, 122
_FRAME_COUNT = 3
_PAN_PIXELS_PER_FRAME = 3


def check_parity(path: Path, network: StyleNetwork) -> None:
    """Raise StyleError unless `path` matches `network` in fp32 on every frame of a short pan.

    The states carry over between frames. A style with an NV12 head is also compared in NV12.
    """
    style = load_style(path)
    loader = StyleLoader(style, find_cpu_backend(), "fp32")
    state_count = len(ARCHITECTURES[style.network].state_names)
    rgb_frames = _create_pan()
    cases = [("RGB", rgb_frames, network.infer)]
    if style.supports_nv12:
        cases.append(("NV12", list(map(_convert_to_nv12, rgb_frames)), network.infer_nv12))
    for pixel_format, frames, infer in cases:
        runner = loader.load((_WIDTH, _HEIGHT), nv12=pixel_format == "NV12")
        for index, expected in enumerate(_run_torch(infer, frames, state_count)):
            actual = runner.submit(frames[index][0].numpy(), reset_state=index == 0)()
            levels = np.abs(actual.astype(np.int16) - expected[0].numpy()).mean()
            if levels > TOLERANCE_LEVELS["fp32"]:
                raise StyleError(
                    f"the style file differs from the network by {levels:.1f} levels "
                    f"in {pixel_format} frame {index}"
                )


def _create_pan() -> list[Tensor]:
    with Image.open(SAMPLES_DIRECTORY / "astronaut.jpg") as photo:
        scene = np.array(photo.resize((_WIDTH + _FRAME_COUNT * _PAN_PIXELS_PER_FRAME, _HEIGHT)))
    offsets = (index * _PAN_PIXELS_PER_FRAME for index in range(_FRAME_COUNT))
    return [torch.tensor(scene[None, :, left : left + _WIDTH].copy()) for left in offsets]


def _convert_to_nv12(frame: Tensor) -> Tensor:
    return convert_to_bytes(torch.cat(RgbToNv12()(convert_to_image(frame, 2)), 1))


@torch.no_grad()
def _run_torch(
    infer: Callable[..., tuple[Tensor, ...]], frames: Sequence[Tensor], state_count: int
) -> Iterator[Tensor]:
    states = [torch.zeros(1, _HEIGHT, _WIDTH, 3, dtype=torch.uint8)] * state_count
    for frame in frames:
        output, *states = infer(frame, *states)
        yield output
