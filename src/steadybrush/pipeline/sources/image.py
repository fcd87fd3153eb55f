"""Read images and animations with Pillow, as an image viewer would display them."""

import re
import struct
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from fractions import Fraction
from itertools import islice
from pathlib import Path

import numpy as np
from PIL import (
    AvifImagePlugin,
    Image,
    ImageFile,
    ImageSequence,
    TiffImagePlugin,
    UnidentifiedImageError,
    WebPImagePlugin,
)

from steadybrush.common.errors import InputError, format_error
from steadybrush.common.notes import NoteCallback
from steadybrush.pipeline.media.color_space import ColorSpace
from steadybrush.pipeline.media.excerpt import Excerpt
from steadybrush.pipeline.media.frame import MAX_PIXELS, Frame, PixelFormat, check_size, limit_size
from steadybrush.pipeline.media.image_metadata import read_image_metadata
from steadybrush.pipeline.media.stream import SourceInfo
from steadybrush.pipeline.sources.image_color import (
    convert_image,
    read_16_bit_image,
    read_color_space,
)
from steadybrush.pipeline.sources.image_properties import (
    list_image_notes,
    read_properties,
    read_transposition,
)
from steadybrush.pipeline.sources.limits import check_animation_length
from steadybrush.pipeline.sources.stream_properties import StreamProperties

# Importing the last three plugins here keeps Pillow from importing all of its plugins.
_FORMATS = (
    "JPEG",
    "PNG",
    "GIF",
    "BMP",
    WebPImagePlugin.WebPImageFile.format,
    TiffImagePlugin.TiffImageFile.format,
    AvifImagePlugin.AvifImageFile.format,
)
# The additional frames of these formats are previews or pages, not an animation.
_STILL_FORMATS = ("MPO", "TIFF", "HEIF")
_HEIF_SIGNATURE = re.compile(rb"....ftyp(hei[cxms]|hev[cxms]|mif1|msf1)", re.DOTALL)
# Pillow's parsers raise all of these for malformed files.
_PILLOW_ERRORS = (
    OSError,
    SyntaxError,
    EOFError,
    ValueError,
    RuntimeError,
    TypeError,
    LookupError,
    ArithmeticError,
    struct.error,
)


class ImageSource:
    def __init__(
        self, path: Path, excerpt: Excerpt, image: ImageFile.ImageFile, on_note: NoteCallback
    ) -> None:
        self._path, self._image, self._on_note = path, image, on_note
        try:
            # In a GIF, this reads past the first frame.
            with _translate_pillow_errors(path):
                is_animated = image.format not in _STILL_FORMATS and getattr(
                    image, "is_animated", False
                )
        except InputError:
            self.close()
            raise
        self.info = SourceInfo(
            name=str(path),
            stem=path.stem,
            files=[path],
            excerpt=excerpt,
            is_still=not is_animated,
            read_metadata=lambda: read_image_metadata(image),
        )

    def read(self, pixel_format: PixelFormat) -> Iterator[Frame]:
        path, image = self._path, self._image
        with _translate_pillow_errors(path), warnings.catch_warnings(action="ignore"):
            properties = read_properties(path, image) or StreamProperties()
            color_space = read_color_space(path, image, properties.color_tags[2:])
            for note in (*color_space.list_notes(), *list_image_notes(image)):
                self._on_note(note)
            still = self._read_still(color_space, properties) if self.info.is_still else None
        with _translate_pillow_errors(path):
            yield from [still] if still else self._read_animation(color_space, properties)

    def close(self) -> None:
        self._image.close()

    def _read_still(self, color_space: ColorSpace, properties: StreamProperties) -> Frame:
        if not (srgb := read_16_bit_image(self._path, self._image, color_space)):
            self._image.load()
            srgb = convert_image(self._image, color_space)
        return self._create_frame(srgb, properties)

    def _read_animation(
        self, color_space: ColorSpace, properties: StreamProperties
    ) -> Iterator[Frame]:
        excerpt, seconds, canvas_size = self.info.excerpt, Fraction(0), self._image.size
        # A caller that sets the end has chosen the amount of work.
        if excerpt.end_seconds is None:
            check_animation_length(self._path, canvas_size, getattr(self._image, "n_frames", 1))
        # An APNG's default image is only for viewers that cannot animate.
        first_index = 1 if self._image.info.get("default_image") else 0
        for page in islice(ImageSequence.Iterator(self._image), first_index, None):
            if excerpt.is_past_end(seconds):
                return
            check_size(*page.size, name=self._path)
            page.load()
            if seconds >= excerpt.start:
                # Pillow enlarges a GIF for a frame that overflows it, and browsers clip that frame.
                clipped = page if page.size == canvas_size else page.crop((0, 0, *canvas_size))
                frame = self._create_frame(convert_image(clipped, color_space), properties)
                yield replace(frame, time_seconds=seconds - excerpt.start)
            seconds += _get_duration_seconds(page)

    def _create_frame(self, image: Image.Image, properties: StreamProperties) -> Frame:
        """Make `image`, the current page in sRGB, upright and with square pixels."""
        if crop := properties.get_crop(image.size):
            left, top, width, height = crop
            image = image.crop((left, top, left + width, top + height))
        if properties.pixel_aspect != 1:
            size = max(1, round(image.width * properties.pixel_aspect)), image.height
            check_size(*size, name=self._path)
            image = image.resize(size)
        if (transposition := read_transposition(self._image)) is not None:
            image = image.transpose(transposition)
        size = limit_size(image.size, self.info.excerpt.max_side)
        pixels = np.asarray(image if size == image.size else image.resize(size))
        duration_seconds = _get_duration_seconds(self._image)
        return replace(Frame.from_rgb_or_rgba(pixels), duration_seconds=duration_seconds)


def open_image(path: Path) -> ImageFile.ImageFile | None:
    """Read only the header. Return None if the file is not in a supported image format."""
    formats = list(_FORMATS)
    with path.open("rb") as file:
        is_heif = _HEIF_SIGNATURE.match(file.read(12))
    if is_heif:
        # Imported on demand, to save start-up time.
        import pillow_heif

        pillow_heif.register_heif_opener()
        formats.append("HEIF")
    # Pillow warns of corrupt metadata, which viewers ignore, and of sizes that are refused below.
    with _translate_pillow_errors(path), warnings.catch_warnings(action="ignore"):
        try:
            image = Image.open(path, formats=formats)
        except UnidentifiedImageError:
            return None
    try:
        check_size(*image.size, name=path)
    except InputError:
        image.close()
        raise
    return image


def _get_duration_seconds(page: Image.Image) -> Fraction:
    """Browsers display a frame with a delay of 10 ms or less for 100 ms."""
    milliseconds = round(page.info.get("duration", 0))
    return Fraction(milliseconds if milliseconds > 10 else 100, 1000)


@contextmanager
def _translate_pillow_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except Image.DecompressionBombError as error:
        raise InputError(
            f"{path} is past the limit of {MAX_PIXELS // 10**6} megapixels; scale it down first"
        ) from error
    except _PILLOW_ERRORS as error:
        raise InputError(
            f"{path} is damaged, or uses a feature that Pillow lacks ({format_error(error)}); "
            "copy it again, or export it as PNG"
        ) from error
