"""The compact network's U-Net, which computes the coarse output on cells of 4×4 pixels."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from steadybrush.models.color import BLACK_LUMA, LUMA_SPAN, Nv12Planes, pad_planes
from steadybrush.models.compact.guides import GUIDE_CHANNELS, Guides, StrokeGuides
from steadybrush.models.compact.layers import (
    ResidualBlock,
    apply_head,
    create_conv,
    create_conv_norm,
)
from steadybrush.models.exposure import estimate_exposure
from steadybrush.models.filters import upsample

CELL_SIZE = 4
"""The width and height, in pixels, of one element of the finest feature map."""
COARSE_CHANNELS = 4
"""Red, green, blue, and one channel that the network learns to use for positioning edges."""

# A row of cells covers four rows of luma and two of chroma.
_BAND_HEIGHT = CELL_SIZE * 3 // 2
# The refinement head reads the source's luma within this many standard deviations of its mean.
_DETAIL_RANGE = 3


class BackboneOutput(NamedTuple):
    coarse: Tensor
    """(N, 4·COARSE_CHANNELS, H / 4, W / 4) in about 0..1: a half-size image before its pixel
    shuffle."""
    detail: Tensor
    """(N, H, W): the source's normalized luma, in about -1..1."""
    thumbnail: Tensor
    """(N, 3, H / 4, W / 4): the source in YUV."""
    guides: Guides


class Backbone(nn.Module):
    luma_thumbnail_kernel: Tensor
    chroma_thumbnail_kernel: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.guides = StrokeGuides()
        stride = (_BAND_HEIGHT, CELL_SIZE)
        self.stem = nn.Conv2d(1, 32, (2 * _BAND_HEIGHT, 2 * CELL_SIZE), stride)
        self.guide_stem = create_conv(GUIDE_CHANNELS, 32)
        self.stem_activation = nn.ReLU()
        self.down_to_eighth = create_conv_norm(32, 64)
        self.down_to_sixteenth = create_conv_norm(64, 64)
        self.sixteenth_blocks = nn.Sequential(ResidualBlock(64), ResidualBlock(64))
        self.eighth_block = ResidualBlock(64)
        self.up_to_quarter = nn.Conv2d(64, 32, 1)
        self.quarter_block = ResidualBlock(32, normalized=False)
        self.head = create_conv(32, 4 * COARSE_CHANNELS)

        taps = torch.tensor([1.0, 3, 5, 7, 7, 5, 3, 1]) / 32
        luma_kernel = torch.outer(taps, taps)[None, None]
        chroma_kernel = torch.eye(2)[..., None, None] * 4 * F.avg_pool2d(luma_kernel, 2)
        self.register_buffer("luma_thumbnail_kernel", luma_kernel, persistent=False)
        self.register_buffer("chroma_thumbnail_kernel", chroma_kernel, persistent=False)

    def forward(self, planes: Nv12Planes, noise_texture: Tensor | None = None) -> BackboneOutput:
        """`noise_texture` is (1, 2, H / 4, W / 4), and defaults to the guides' own."""
        padded = pad_planes(planes, (CELL_SIZE // 2,) * 4)
        thumbnail = self._compute_thumbnail(padded)
        if noise_texture is None:
            noise_texture = self.guides.tile_noise_texture(*thumbnail.shape[2:])
        guides = self.guides((thumbnail[:, :1] - BLACK_LUMA) * (255 / LUMA_SPAN), noise_texture)

        offset, gain = (tensor[..., 0] for tensor in estimate_exposure(thumbnail, is_yuv=True))
        luma = (padded.luma - offset[:, :1]) * gain
        chroma = _subtract_chroma_offset(padded.chroma, offset[:, 1:]) * gain
        detail = (planes.luma - offset[:, :1]) * (gain / _DETAIL_RANGE)
        coarse = self._run_unet(interleave_bands(Nv12Planes(luma, chroma)), guides.channels)
        return BackboneOutput(coarse, detail, thumbnail, guides)

    def _compute_thumbnail(self, padded: Nv12Planes) -> Tensor:
        chroma = torch.unflatten(padded.chroma, 2, (-1, 2)).permute(0, 3, 1, 2)
        luma = F.conv2d(padded.luma[:, None], self.luma_thumbnail_kernel, stride=CELL_SIZE)
        chroma = F.conv2d(chroma, self.chroma_thumbnail_kernel, stride=CELL_SIZE // 2)
        return torch.cat([luma, chroma], 1)

    def _run_unet(self, bands: Tensor, guides: Tensor) -> Tensor:
        quarter = _to_channels_last(self.stem(bands)) + self.guide_stem(_to_channels_last(guides))
        quarter = self.stem_activation(quarter)
        # Pooling aliases less than a stride, so strokes stay put as the camera moves.
        eighth = F.relu(self.down_to_eighth(F.avg_pool2d(quarter, 2)))
        sixteenth = self.sixteenth_blocks(F.relu(self.down_to_sixteenth(F.avg_pool2d(eighth, 2))))
        eighth = self.eighth_block(eighth + upsample(sixteenth, 2))
        quarter = self.quarter_block(quarter + upsample(self.up_to_quarter(eighth), 2))
        return apply_head(self.head, quarter)


def _subtract_chroma_offset(chroma: Tensor, offset: Tensor) -> Tensor:
    """Subtract the U and V of a (N, 2, 1) `offset` from a (N, H, W) interleaved plane."""
    return (torch.unflatten(chroma, 2, (-1, 2)) - offset.view(-1, 1, 1, 2)).flatten(2)


def interleave_bands(planes: Nv12Planes) -> Tensor:
    """Return the stem's (N, 1, 3·H / 2, W) input: four rows of luma, two of chroma, and so on."""
    batch_size, height, width = planes.luma.shape
    bands = [plane.reshape(batch_size, height // CELL_SIZE, -1, width) for plane in planes]
    return torch.cat(bands, 2).flatten(1, 2)[:, None]


def _to_channels_last(features: Tensor) -> Tensor:
    """Select the memory format in which torch trains faster. A traced graph has none."""
    if torch.compiler.is_exporting():
        return features
    return features.contiguous(memory_format=torch.channels_last)
