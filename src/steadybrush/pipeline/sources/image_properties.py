"""What an image file declares beyond its samples and their color space."""

import re
import struct
from contextlib import suppress
from fractions import Fraction
from pathlib import Path

from av.stream import Disposition
from PIL import ExifTags, Image, ImageFile

from steadybrush.common.errors import InputError
from steadybrush.pipeline.sources.containers import list_video_streams, open_container
from steadybrush.pipeline.sources.stream_properties import StreamProperties

_EXIF_TRANSPOSITIONS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_MP_ENTRY_TAG = 0xB002
_XMP_NOTES = {
    rb"GPano:ProjectionType": "360° metadata left out: the projection was stylized as a flat image",
    rb"Camera:(MotionPhoto|MicroVideo)(=.|>)1": "the video of the motion photo left out",
}
_DENSITY_TOLERANCE = 0.02


def read_transposition(image: Image.Image) -> Image.Transpose | None:
    """Pillow applies a TIFF's orientation when it loads the samples, and then removes the tag."""
    # Viewers ignore corrupt EXIF data.
    with suppress(SyntaxError, ValueError, TypeError, OSError, struct.error):
        return _EXIF_TRANSPOSITIONS.get(image.getexif().get(ExifTags.Base.Orientation, 1))
    return None


def read_properties(path: Path, image: Image.Image) -> StreamProperties | None:
    """Return the color tags, crop and pixel aspect ratio that Pillow's decoders leave unapplied."""
    if image.format == "HEIF" and all(ratio := image.info.get("pixel_aspect_ratio", (0, 0))):
        return StreamProperties(pixel_aspect=Fraction(*ratio))
    if image.format != "AVIF":
        return None
    # FFmpeg rejects some valid files, which Pillow can still display.
    with suppress(InputError), open_container(path) as container:
        if streams := [stream for stream in list_video_streams(container) if stream.codec_context]:
            primary = max(
                streams, key=lambda stream: bool(stream.disposition & Disposition.default)
            )
            return StreamProperties.from_stream(primary)
    return None


def list_image_notes(image: ImageFile.ImageFile) -> list[str]:
    """Name what a viewer would show, and the output does not carry."""
    xmp = image.info.get("xmp")
    notes = [
        note
        for pattern, note in _XMP_NOTES.items()
        if isinstance(xmp, bytes) and re.search(pattern, xmp)
    ]
    if page_count := _count_further_pages(image):
        notes.append(f"further pages or images left out: {page_count}")
    x_density, y_density = map(float, image.info.get("dpi") or image.info.get("aspect") or (1, 1))
    if min(x_density, y_density) > 0 and abs(x_density / y_density - 1) > _DENSITY_TOLERANCE:
        notes.append(
            f"the unequal pixel density of {x_density:.0f}×{y_density:.0f} was ignored, "
            "as browsers do"
        )
    return notes


def _count_further_pages(image: ImageFile.ImageFile) -> int:
    if image.format == "MPO":
        # The other types are thumbnails and gain maps.
        entries = getattr(image, "mpinfo", {}).get(_MP_ENTRY_TAG, [])[1:]
        return sum(entry["Attribute"]["MPType"].startswith("Multi-Frame") for entry in entries)
    if image.format == "HEIF":
        return int(getattr(image, "n_frames", 1)) - 1
    if image.format != "TIFF" or not getattr(image, "is_animated", False):
        return 0
    # Counted in a second copy, since a page that Pillow cannot decode leaves it on that page.
    with Image.open(image.filename, formats=["TIFF"]) as copy:
        with suppress(OSError, SyntaxError, ValueError, TypeError, LookupError, EOFError):
            return int(getattr(copy, "n_frames", 1)) - 1
        return copy.tell() or 1
