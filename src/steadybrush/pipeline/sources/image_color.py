"""Convert the samples of a Pillow image to 8-bit sRGB."""

import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import av
import numpy as np
from av.video.reformatter import ColorTrc
from PIL import ExifTags, Image, ImageFile

from steadybrush.common.errors import InputError
from steadybrush.pipeline.media.color import wrap_pixels
from steadybrush.pipeline.media.color_space import (
    BT709_PRIMARIES,
    ColorSpace,
    are_valid_chromaticities,
)
from steadybrush.pipeline.media.icc import apply_icc_profile, is_gray_profile, read_icc_color_space
from steadybrush.pipeline.media.tone_mapping import convert_to_srgb
from steadybrush.pipeline.sources.containers import open_container

# Pillow skips this chunk. The groups are the primaries and the transfer function.
_PNG_CICP = re.compile(rb"\0\0\0\x04cICP(.)(.)", re.DOTALL)
# A gAMA chunk in this range approximates BT.709 or sRGB, which are displayed as they are.
_MIN_DISPLAY_GAMMA, _MAX_DISPLAY_GAMMA = 1.9, 2.45
_RAW_MODE_16_BIT = re.compile(r"\b(RGBA?|LA|I);16")
_GRAY_MODES = ("1", "L", "LA")
_TIFF_WHITE_IS_ZERO = 0


def read_color_space(path: Path, image: ImageFile.ImageFile, tags: tuple[int, int]) -> ColorSpace:
    """Call before `image` is loaded. `tags` are a transfer function and primaries."""
    if image.mode == "LAB":
        return ColorSpace()
    if image.mode == "F":
        # Scientific and ImageJ data is in arbitrary units, where light would be mostly under 1.
        return ColorSpace(gamma=1 if np.nanmedian(np.asarray(image)) <= 1 else None)
    if nclx := image.info.get("nclx_profile"):
        tags = nclx["transfer_characteristics"], nclx["color_primaries"]
    if image.format == "PNG" and image.tile:
        with path.open("rb") as file:
            # This chunk overrides every other, the ICC profile included.
            if cicp := _PNG_CICP.search(file.read(image.tile[0].offset)):
                return ColorSpace.from_tags(ord(cicp[2]), ord(cicp[1]))
    color_space = ColorSpace.from_tags(*tags)
    if (profile := image.info.get("icc_profile")) and not color_space.is_hdr:
        # Viewers ignore a profile for another kind of image.
        if is_gray_profile(profile) != (Image.getmodebase(image.mode) == "L"):
            return ColorSpace()
        return read_icc_color_space(profile)
    if image.format == "PNG" and "srgb" not in image.info:
        return _read_png_gamma_and_primaries(image)
    return color_space


def read_16_bit_image(
    path: Path, image: ImageFile.ImageFile, color_space: ColorSpace
) -> Image.Image | None:
    """Return a 16-bit PNG or TIFF in sRGB if it is too linear for the 8 bits that Pillow keeps.

    Call before `image` is loaded. The result does not have the EXIF orientation applied.
    """
    if not color_space.gamma or image.format not in ("PNG", "TIFF") or not image.tile:
        return None
    # Such as RGB;16B, which excludes premultiplied alpha and CMYK.
    if not _RAW_MODE_16_BIT.search(str(image.tile[0].args)):
        return None
    # FFmpeg lacks some of TIFF's compressions and layouts.
    with suppress(InputError, av.FFmpegError), open_container(path) as container:
        for frame in container.decode(video=0):
            return Image.fromarray(convert_to_srgb(frame, color_space))
    return None


def convert_image(image: Image.Image, color_space: ColorSpace) -> Image.Image:
    """Return the current frame of `image` in sRGB, with mode RGB or RGBA."""
    if image.mode == "F" and color_space.gamma:
        light = np.nan_to_num(np.asarray(image)).clip(0, 1)
        gray = av.VideoFrame.from_ndarray((65535 * light).round().astype(np.uint16), "gray16le")
        return Image.fromarray(convert_to_srgb(gray, color_space))
    if image.mode == "F" or image.mode.startswith("I"):
        image = _scale_to_8_bits(image)
    mode = "RGBA" if image.has_transparency_data else "RGB"
    if color_space.icc_profile:
        return _convert_with_profile(image, color_space.icc_profile, mode)
    image = _convert_mode(image, mode)
    if color_space.needs_conversion:
        frame = wrap_pixels(np.asarray(image), "rgba" if mode == "RGBA" else "rgb24")
        return Image.fromarray(convert_to_srgb(frame, color_space))
    return image


def _read_png_gamma_and_primaries(image: Image.Image) -> ColorSpace:
    color_space = ColorSpace(transfer=ColorTrc.IEC61966_2_1)
    # The chunk holds the exponent that encoded the samples.
    gamma = 1 / encoding_gamma if (encoding_gamma := image.info.get("gamma")) else 0
    if 0.5 <= gamma < _MIN_DISPLAY_GAMMA or _MAX_DISPLAY_GAMMA < gamma <= 4:
        color_space = replace(color_space, gamma=gamma)
    # The chunk lists white first.
    values = image.info.get("chromaticity")
    primaries = (*values[2:], *values[:2]) if values else BT709_PRIMARIES
    if are_valid_chromaticities(primaries):
        color_space = replace(color_space, primaries=primaries)
    return color_space


def _convert_with_profile(image: Image.Image, profile: bytes, mode: str) -> Image.Image:
    alpha = None
    opaque_mode = "L" if image.mode in _GRAY_MODES else "CMYK" if image.mode == "CMYK" else "RGB"
    if mode == "RGBA":
        image = _convert_mode(image, mode)
        alpha = image.getchannel("A")
    image = _convert_mode(apply_icc_profile(_convert_mode(image, opaque_mode), profile), "RGB")
    if alpha:
        image.putalpha(alpha)
    return image


def _convert_mode(image: Image.Image, mode: str) -> Image.Image:
    # Pillow copies the image even when there is nothing to convert.
    return image if image.mode == mode else image.convert(mode)


def _scale_to_8_bits(image: Image.Image) -> Image.Image:
    """Scale gray samples of more than 8 bits, which Pillow's conversion would clip."""
    samples, tags = np.asarray(image), getattr(image, "tag_v2", {})
    if image.mode.startswith("I;16"):
        (bit_count, *_) = tags.get(ExifTags.Base.BitsPerSample, (16,))
        white = 2**bit_count - 1
    else:
        # Pillow reads unsigned 32-bit samples as signed.
        if image.mode == "I" and tags.get(ExifTags.Base.SampleFormat, (1,))[0] == 1:
            samples = samples.view(np.uint32)
        samples = np.nan_to_num(samples, posinf=0).clip(min=0)
        # These types often hold the values of a smaller one.
        peak = float(samples.max())
        white = next((2**bits - 1 for bits in (8, 16, 31, 32) if peak < 2**bits), peak)
    levels = (samples * np.float32(255 / white)).round().clip(0, 255).astype(np.uint8)
    if tags.get(ExifTags.Base.PhotometricInterpretation) == _TIFF_WHITE_IS_ZERO:
        levels = 255 - levels
    if (transparent := image.info.get("transparency")) is not None:
        levels = np.dstack([levels, (samples != transparent) * np.uint8(255)])
    return Image.fromarray(levels)
