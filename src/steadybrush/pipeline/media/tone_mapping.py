"""Convert RGB of any color space to SDR with BT.709's primaries, for images and video alike.

FFmpeg's scaler can too, but takes seconds to initialize and maps HDR reference white to mid gray.
"""

from fractions import Fraction
from functools import lru_cache

import av
import numpy as np
from av.video.reformatter import ColorTrc
from numpy.typing import NDArray
from PIL import Image

from steadybrush.pipeline.media.color import get_pixels
from steadybrush.pipeline.media.color_space import (
    BT709_PRIMARIES,
    BT2020_PRIMARIES,
    UNSPECIFIED,
    XYZ_PRIMARIES,
    Chromaticities,
    ColorSpace,
)
from steadybrush.pipeline.media.filters import FilterChain, FilterSpec, LookupTable
from steadybrush.pipeline.media.frame import Pixels
from steadybrush.pipeline.media.icc import apply_icc_profile, is_gray_profile

type Floats = NDArray[np.float64]

_VIDEO_GAMMA = 2.4
# ITU-R BT.2408's HDR reference white. Light above the knee is compressed into the SDR range.
_WHITE_NITS = 203
_KNEE = 0.5
_TABLE_SIZE = 33
_BRADFORD = np.array(
    [[0.8951, 0.2664, -0.1614], [-0.7502, 1.7135, 0.0367], [0.0389, -0.0685, 1.0296]]
)


def build_rgb_filters(
    color_space: ColorSpace, *, has_alpha: bool, is_premultiplied: bool = False
) -> list[FilterSpec | LookupTable]:
    """Return the filters that end in rgb24, or in rgba that is not premultiplied."""
    # The scaler's accurate rounding is vectorized only for planar output.
    planar = "gbrap" if has_alpha else "gbrp"
    depth = "16" if color_space.gamma else "10" if color_space.needs_lookup_table else ""
    filters: list[FilterSpec | LookupTable] = [("format", {"pix_fmts": planar + depth})]
    if has_alpha and is_premultiplied:
        # Without this tag, FFmpeg would insert a filter that premultiplies the input again.
        filters.append(("setparams", {"alpha_mode": "premultiplied"}))
        filters.append(("unpremultiply", {"inplace": "1"}))
    if color_space.gamma:
        # Encoded as sRGB first, because the lookup table is too coarse for linear shadows.
        curve = (
            f"st(0,pow(val/maxval,{color_space.gamma}));"
            "maxval*if(lte(ld(0),0.0031308),12.92*ld(0),1.055*pow(ld(0),1/2.4)-0.055)"
        )
        filters.append(("lutrgb", dict.fromkeys("rgb", curve)))
    if color_space.needs_lookup_table:
        filters.append(_compute_lookup_table(color_space))
    return [*filters, ("format", {"pix_fmts": "rgba" if has_alpha else "rgb24"})]


def convert_to_srgb(image: av.VideoFrame, color_space: ColorSpace) -> Pixels:
    """Return RGB or RGBA for one RGB or gray image, whose own color tags are ignored."""
    image.color_trc = image.color_primaries = UNSPECIFIED
    image.pts, image.time_base = 0, Fraction(1)
    has_alpha = any(component.is_alpha for component in image.format.components)
    chain = FilterChain(image, build_rgb_filters(color_space, has_alpha=has_alpha))
    (output,) = (*chain.push(image), *chain.push(None))
    return get_pixels(output)


@lru_cache(8)
def _compute_lookup_table(color_space: ColorSpace) -> LookupTable:
    # In a .cube file red changes fastest.
    signal = np.indices((_TABLE_SIZE,) * 3).reshape(3, -1)[::-1] / (_TABLE_SIZE - 1)
    if profile := color_space.icc_profile:
        image = Image.fromarray((255 * signal.T).round().astype(np.uint8)[None])
        image = image.convert("L") if is_gray_profile(profile) else image
        encoded = np.asarray(apply_icc_profile(image, profile).convert("RGB")) / 255
    else:
        encoded = _convert_signal(signal, color_space).T
    rows = (
        f"{red:.5f} {green:.5f} {blue:.5f}\n"
        for red, green, blue in encoded.reshape(-1, 3).tolist()
    )
    return LookupTable(f"LUT_3D_SIZE {_TABLE_SIZE}\n{''.join(rows)}")


def _convert_signal(signal: Floats, color_space: ColorSpace) -> Floats:
    transfer = ColorTrc.IEC61966_2_1 if color_space.gamma else color_space.transfer
    matrix = _compute_gamut_matrix(color_space.primaries)
    light = (matrix @ _decode_transfer(signal, transfer)).clip(min=0)
    if color_space.is_hdr:
        # By the brightest channel, which keeps the hue.
        peak = light.max(0).clip(min=_KNEE)
        excess = (peak - _KNEE) / (1 - _KNEE)
        light *= (_KNEE + (1 - _KNEE) * excess / (1 + excess)) / peak
    light = light.clip(0, 1)
    if transfer == ColorTrc.IEC61966_2_1:
        encoded = np.where(light <= 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)
    else:
        encoded = light ** (1 / _VIDEO_GAMMA)
    return np.asarray(encoded)


def _decode_transfer(signal: Floats, transfer: int) -> Floats:
    """Return linear light with reference white at 1.

    The constants are those of ITU-T H.273, and of Panasonic's V-Log reference manual.
    """
    match transfer:
        case ColorTrc.SMPTE2084:
            power = signal ** (32 / 2523)
            ratio = (power - 107 / 128).clip(min=0) / (2413 / 128 - 2392 / 128 * power)
            light = 10_000 * ratio ** (8192 / 1305) / _WHITE_NITS
        case ColorTrc.ARIB_STD_B67:
            bright = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
            scene = np.where(signal <= 0.5, signal**2 / 3, bright)
            luminance = _compute_xyz_matrix(BT2020_PRIMARIES)[1] @ scene
            light = 1000 * scene * luminance**0.2 / _WHITE_NITS
        case ColorTrc.V_LOG:
            bright = 10 ** ((signal - 0.598206) / 0.241514) - 0.00873
            light = np.where(signal < 0.181, (signal - 0.125) / 5.6, bright)
        case ColorTrc.LOG | ColorTrc.LOG_SQRT:
            decade_count = 2 if transfer == ColorTrc.LOG else 2.5
            light = np.where(signal > 0, 10 ** (decade_count * (signal - 1)), 0)
        case ColorTrc.SMPTE428:
            light = signal**2.6 * 52.37 / 48
        case ColorTrc.IEC61966_2_1:
            light = np.where(signal <= 0.04045, signal / 12.92, ((signal + 0.055) / 1.055) ** 2.4)
        case _:
            light = signal**_VIDEO_GAMMA
    return np.asarray(light)


def _compute_gamut_matrix(primaries: Chromaticities) -> Floats:
    """Return the matrix from linear RGB to linear BT.709, which maps white to white."""
    source, target = _compute_xyz_matrix(primaries), _compute_xyz_matrix(BT709_PRIMARIES)
    # XYZ is absolute: its white is whichever one the content was mastered for.
    if primaries != XYZ_PRIMARIES:
        gains = _BRADFORD @ target.sum(1) / (_BRADFORD @ source.sum(1))
        source = np.linalg.inv(_BRADFORD) @ np.diag(gains) @ _BRADFORD @ source
    return np.asarray(np.linalg.solve(target, source), np.float64)


def _compute_xyz_matrix(primaries: Chromaticities) -> Floats:
    x, y = np.reshape(primaries, (4, 2)).T
    points = np.array([x, y, 1 - x - y])
    return np.asarray(points[:, :3] * np.linalg.solve(points[:, :3], points[:, 3] / y[3]))
