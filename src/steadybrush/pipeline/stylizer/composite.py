"""Composite a stylized frame with its source."""

from dataclasses import replace

import numpy as np
from PIL import Image

from steadybrush.pipeline.media.color import combine_luma_and_chroma
from steadybrush.pipeline.media.frame import Frame, PixelFormat, Pixels
from steadybrush.pipeline.stylizer.look import Look


def composite_frame(source: Frame, stylized: Pixels, look: Look, mask: Pixels | None) -> Frame:
    """`stylized` has the size and pixel format of `source`, and `mask` is (H, W)."""
    if look.keep_colors:
        stylized = combine_luma_and_chroma(replace(source, pixels=stylized), source)
    if look.strength < 1:
        background, foreground = map(Image.fromarray, (source.pixels, stylized))
        stylized = np.array(Image.blend(background, foreground, look.strength))
    if mask is not None:
        if source.pixel_format is PixelFormat.NV12:
            mask = np.vstack([mask, mask[::2, ::2].repeat(2, 1)])
        stylized = np.array(Image.composite(*map(Image.fromarray, (stylized, source.pixels, mask))))
    return replace(source, pixels=stylized, original=source)
