"""Apply ICC profiles, with Pillow's Little CMS."""

import io
from contextlib import suppress

import numpy as np
from PIL import Image, ImageCms

from steadybrush.pipeline.media.color_space import ColorSpace, are_valid_chromaticities

# A profile's header names its color space in these bytes.
_COLOR_SPACE_FIELD = slice(16, 20)
# Three gray levels in linear light, and the same in sRGB.
_LINEAR_LEVELS, _SRGB_LEVELS = (5, 46, 128), (38, 118, 188)
_D50 = (0.3457, 0.3585)


def is_gray_profile(profile: bytes) -> bool:
    return profile[_COLOR_SPACE_FIELD] == b"GRAY"


def read_icc_color_space(profile: bytes) -> ColorSpace:
    """Describe a linear profile by its primaries, since Pillow applies a profile to 8-bit samples,
    which are too coarse for linear shadows."""
    is_gray = is_gray_profile(profile)
    ramp = Image.fromarray(np.array([_LINEAR_LEVELS], np.uint8)).convert("L" if is_gray else "RGB")
    levels = np.asarray(apply_icc_profile(ramp, profile).convert("L"))
    if not np.allclose(levels, _SRGB_LEVELS, atol=1):
        return ColorSpace(icc_profile=profile)
    if is_gray:
        return ColorSpace(gamma=1)
    parsed = ImageCms.ImageCmsProfile(io.BytesIO(profile)).profile
    # Each is an XYZ and an xyY triple, adapted to D50.
    colorants = (parsed.red_colorant, parsed.green_colorant, parsed.blue_colorant)
    primaries = (*(value for colorant in colorants if colorant for value in colorant[1][:2]), *_D50)
    if len(primaries) == 8 and are_valid_chromaticities(primaries):
        return ColorSpace(primaries=primaries, gamma=1)
    return ColorSpace(icc_profile=profile)


def apply_icc_profile(image: Image.Image, profile: bytes) -> Image.Image:
    """Convert `image`, of mode L, RGB or CMYK, to sRGB.

    As in viewers, a profile that is corrupt or is for another mode leaves `image` unchanged.
    """
    with suppress(ImageCms.PyCMSError):
        profiles = io.BytesIO(profile), ImageCms.createProfile("sRGB")
        if image.mode != "L":
            return ImageCms.profileToProfile(image, *profiles, outputMode="RGB") or image
        # The optimized transform is inexact in gray shadows, and the exact one is slow.
        ramp = Image.frombytes("L", (256, 1), bytes(range(256)))
        flags = ImageCms.Flags.NOOPTIMIZE
        levels = ImageCms.profileToProfile(ramp, *profiles, outputMode="RGB", flags=flags) or ramp
        return image.point(levels.convert("L").tobytes())
    return image
