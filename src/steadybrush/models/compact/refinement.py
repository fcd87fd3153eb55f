"""The refinement head, which computes each pixel from the coarse output and the source's luma.

It works on blocks of 2×2 pixels, and has one last layer for RGB and one for NV12.
"""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from steadybrush.models.color import (
    BLACK_LUMA,
    BLACK_YUV,
    CHROMA_SPAN,
    GRAY_CHROMA,
    LUMA_SPAN,
    RGB_TO_YUV,
)
from steadybrush.models.compact.backbone import COARSE_CHANNELS
from steadybrush.models.compact.layers import HEAD_DIVISOR, HEAD_OFFSET, apply_head, create_conv
from steadybrush.models.frames import convert_to_bytes, crop_frame
from steadybrush.models.operations import named_operation

_FEATURE_CHANNELS = 16


class RefinementHead(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.stem = create_conv(COARSE_CHANNELS + 4, _FEATURE_CHANNELS)
        self.rgb_head = create_conv(_FEATURE_CHANNELS, 4 * 3)
        self.nv12_head = create_conv(_FEATURE_CHANNELS, 4 + 2).requires_grad_(False)

    def forward(self, coarse: Tensor, detail: Tensor) -> Tensor:
        """Return the (N, 16, H / 2, W / 2) input of both heads. Clipping sharpens its edges."""
        inputs = concatenate_at_half_size(F.hardtanh(2 * coarse - 1), F.hardtanh(detail))
        return F.hardtanh(self.stem(inputs))

    def render_image(self, features: Tensor) -> Tensor:
        """Return (N, 3, H, W) RGB in about 0..1."""
        return _shuffle_rgb_blocks(apply_head(self.rgb_head, features))

    def render_rgb_frame(self, features: Tensor, gain: Tensor, height: int, width: int) -> Tensor:
        """Return (1, `height`, `width`, 3) uint8, faded by the scalar `gain`."""
        return crop_frame(pack_rgb_blocks(apply_head(self.rgb_head, features), gain), height, width)

    def render_nv12_frame(self, features: Tensor, gain: Tensor, height: int, width: int) -> Tensor:
        """Return (1, 3·`height` / 2, `width`) uint8, faded by the scalar `gain`."""

        def fade(plane: Tensor, black: float, span: float) -> Tensor:
            legal = plane.clamp(BLACK_LUMA, BLACK_LUMA + span)
            return convert_to_bytes((legal - black) * gain + black)

        luma, chroma = split_nv12_blocks(apply_head(self.nv12_head, features))
        luma = crop_frame(fade(luma, BLACK_LUMA, LUMA_SPAN), height, width)
        chroma = crop_frame(fade(chroma, GRAY_CHROMA, CHROMA_SPAN), height // 2, width)
        return torch.cat([luma, chroma], 1)

    @torch.no_grad()
    def derive_nv12_head(self) -> None:
        """Fold the conversion from RGB to NV12, which is affine, into a copy of the RGB head."""
        # From the 12 RGB values of a block to its four lumas, U and V.
        lumas, chroma = torch.kron(torch.eye(4), RGB_TO_YUV[:1]), RGB_TO_YUV[1:].repeat(1, 4) / 4
        matrix, black = torch.cat([lumas, chroma]), torch.tensor(BLACK_YUV)[[0, 0, 0, 0, 1, 2]]
        assert self.rgb_head.bias is not None
        assert self.nv12_head.bias is not None
        bias = matrix @ (self.rgb_head.bias / HEAD_DIVISOR + HEAD_OFFSET) + black
        self.nv12_head.weight.copy_(torch.tensordot(matrix, self.rgb_head.weight, 1))
        self.nv12_head.bias.copy_(HEAD_DIVISOR * (bias - HEAD_OFFSET))


@named_operation("ConcatAtHalfSize")
def concatenate_at_half_size(coarse: Tensor, luma: Tensor) -> Tensor:
    """Combine (N, 16, H / 4, W / 4) cells and (N, H, W) pixels into (N, 8, H / 2, W / 2)."""
    return torch.cat([F.pixel_shuffle(coarse, 2), F.pixel_unshuffle(luma[:, None], 2)], 1)


@named_operation("PackRgbBlocks")
def pack_rgb_blocks(blocks: Tensor, gain: Tensor) -> Tensor:
    """Convert (N, 12, h, w) blocks to (N, 2h, 2w, 3) uint8, scaled by `gain`."""
    # Clipped before it is scaled, as the head's output is in int8.
    image = _shuffle_rgb_blocks(blocks).clamp(0, 1) * gain
    return convert_to_bytes(image.permute(0, 2, 3, 1))


@named_operation("SplitNv12Blocks")
def split_nv12_blocks(blocks: Tensor) -> tuple[Tensor, Tensor]:
    """Convert (N, 6, h, w) blocks of four lumas, U and V to the two planes of NV12."""
    luma, chroma = torch.split(blocks, 4, 1)
    return F.pixel_shuffle(luma, 2)[:, 0], chroma.permute(0, 2, 3, 1).flatten(2)


def _shuffle_rgb_blocks(blocks: Tensor) -> Tensor:
    """Convert (N, 12, h, w) blocks of four RGB pixels to (N, 3, 2h, 2w)."""
    by_color = torch.unflatten(blocks, 1, (4, 3)).transpose(1, 2).flatten(1, 2)
    return F.pixel_shuffle(by_color, 2)
