"""Read and write the metadata of an image, as EXIF and XMP."""

import html
import re
import struct
from collections.abc import Mapping
from datetime import datetime
from typing import Any

from PIL import ExifTags, Image, PngImagePlugin
from PIL.ExifTags import Base as Tag

from steadybrush.pipeline.media.metadata import Metadata, parse_datetime

_EXIF_TAGS = {
    "artist": Tag.Artist,
    "copyright": Tag.Copyright,
    "description": Tag.ImageDescription,
}
# The date, its subseconds and its time zone, in order of preference.
_EXIF_TIME_TAGS = (
    (Tag.DateTimeOriginal, Tag.SubsecTimeOriginal, Tag.OffsetTimeOriginal),
    (Tag.DateTimeDigitized, Tag.SubsecTimeDigitized, Tag.OffsetTimeDigitized),
    (Tag.DateTime, Tag.SubsecTime, Tag.OffsetTime),
)
_XMP_ALTERNATIVES = '<rdf:Alt><rdf:li xml:lang="x-default">{}</rdf:li></rdf:Alt>'
# Each tag's property, and the markup of its value.
_XMP_PROPERTIES = {
    "title": ("dc:title", _XMP_ALTERNATIVES),
    "artist": ("dc:creator", "<rdf:Seq><rdf:li>{}</rdf:li></rdf:Seq>"),
    "copyright": ("dc:rights", _XMP_ALTERNATIVES),
    "description": ("dc:description", _XMP_ALTERNATIVES),
    "rating": ("xmp:Rating", "{}"),
}
_XMP_TIME_PROPERTIES = ("exif:DateTimeOriginal", "photoshop:DateCreated", "xmp:CreateDate")
_OMITTED_XMP_PROPERTIES = {"dc:subject": "keywords", "xmp:Label": "color label"}
_XMP_PACKET = (
    '<x:xmpmeta xmlns:x="adobe:ns:meta/">'
    '<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'
    '<rdf:Description rdf:about="" xmlns:dc="http://purl.org/dc/elements/1.1/" '
    'xmlns:xmp="http://ns.adobe.com/xap/1.0/">{}</rdf:Description></rdf:RDF></x:xmpmeta>'
)
# JPEG limits EXIF and XMP to 64 kB each, and DPI to 16 bits.
_MAX_TAG_LENGTH = 2000
_MAX_DPI = 65_535
_TRANSPOSED_ORIENTATIONS = (5, 6, 7, 8)


def read_image_metadata(image: Image.Image) -> Metadata:
    """Malformed entries are ignored, as viewers ignore them."""
    try:
        exif = image.getexif()
        entries = {**exif, **exif.get_ifd(ExifTags.IFD.Exif)}
    except OSError, SyntaxError, ValueError, TypeError, struct.error:
        entries = {}
    texts = {tag: _decode_text(value) for tag, value in entries.items() if isinstance(value, str)}
    xmp = image.info.get("xmp")
    xmp = xmp.decode(errors="replace") if isinstance(xmp, bytes) else ""
    tags = {
        name: _find_xmp_value(xmp, xmp_name) or texts.get(_EXIF_TAGS.get(name, -1), "")
        for name, (xmp_name, _) in _XMP_PROPERTIES.items()
    }
    if isinstance(rating := entries.get(Tag.Rating), int):
        tags["rating"] = tags["rating"] or str(rating)
    times = [
        *(
            _parse_exif_time(*(texts.get(tag, "") for tag in group))
            for group in _EXIF_TIME_TAGS[:2]
        ),
        *(parse_datetime(_find_xmp_value(xmp, name)) for name in _XMP_TIME_PROPERTIES),
        parse_datetime(str(image.info.get("Creation Time", ""))),
        _parse_exif_time(*(texts.get(tag, "") for tag in _EXIF_TIME_TAGS[2])),
    ]
    return Metadata(
        creation_time=next(filter(None, times), None),
        # Cameras write a rating of 0, which means unrated, to every photo.
        tags={name: value for name, value in tags.items() if value not in ("", "0")},
        dpi=_read_dpi(image, entries),
        play_count=_read_play_count(image),
        omitted=tuple(
            label for name, label in _OMITTED_XMP_PROPERTIES.items() if _find_xmp_value(xmp, name)
        ),
    )


def list_unsupported_tags(metadata: Metadata) -> list[str]:
    return [name for name in metadata.tags if name not in _XMP_PROPERTIES]


def create_save_options(metadata: Metadata, format: str) -> dict[str, Any]:
    """Return the arguments of `Image.save` that store `metadata` in JPEG, PNG, TIFF or WEBP."""
    exif = Image.Exif()
    options: dict[str, Any] = {}
    tags = {name: value[:_MAX_TAG_LENGTH] for name, value in metadata.tags.items()}
    # Pillow would replace the non-ASCII characters of a str.
    exif.update({tag: tags[name].encode() for name, tag in _EXIF_TAGS.items() if name in tags})
    if time := metadata.creation_time:
        exif[Tag.DateTime] = date = f"{time:%Y:%m:%d %H:%M:%S}"
        values = (date, f"{time:%f}".rstrip("0"), f"{time:%:z}")
        exif[ExifTags.IFD.Exif] = {
            tag: value for tag, value in zip(_EXIF_TIME_TAGS[0], values, strict=True) if value
        }
    if metadata.dpi:
        exif[Tag.XResolution], exif[Tag.YResolution] = options["dpi"] = metadata.dpi
        exif[Tag.ResolutionUnit] = 2
    if xmp := _create_xmp(tags):
        if format == "PNG":
            options["pnginfo"] = PngImagePlugin.PngInfo()
            options["pnginfo"].add_itxt("XML:com.adobe.xmp", xmp)
        elif format == "TIFF":
            exif[Tag.XMLPacket] = xmp
        else:
            options["xmp"] = xmp
    return options | {"exif": exif.tobytes()} if exif else options


def _decode_text(text: str) -> str:
    """Pillow decodes EXIF text as Latin-1, though most programs write UTF-8."""
    try:
        text = text.encode("latin-1").decode()
    except UnicodeError:
        text = text.strip()
    return text.replace("\0", " ").strip()


def _parse_exif_time(date: str, subseconds: str, offset: str) -> datetime | None:
    date = date.replace(":", "-", 2)
    return parse_datetime(f"{date}.{subseconds or 0}{offset}") or parse_datetime(date)


def _find_xmp_value(xmp: str, name: str) -> str:
    """Return the first value of a property, which is either an attribute or an element."""
    pattern = rf"""\s{name}=(["'])(.*?)\1|<{name}>(?:\s*+<rdf:[^<>]*+>)*+([^<]*)"""
    match = re.search(pattern, xmp)
    return html.unescape(match[2] or match[3] or "").strip() if match else ""


def _create_xmp(tags: Mapping[str, str]) -> bytes:
    properties = "".join(
        f"<{xmp_name}>{markup.format(html.escape(tags[name]))}</{xmp_name}>"
        for name, (xmp_name, markup) in _XMP_PROPERTIES.items()
        if name in tags
    )
    return _XMP_PACKET.format(properties).encode() if properties else b""


def _read_dpi(image: Image.Image, entries: Mapping[int, Any]) -> tuple[float, float] | None:
    exif_dpi = [entries.get(Tag.XResolution), entries.get(Tag.YResolution)]
    try:
        x, y = map(float, image.info.get("dpi") or exif_dpi)  # type: ignore[arg-type]
    except TypeError, ValueError, ZeroDivisionError:
        return None
    # Pillow reports 1 for a TIFF that declares no resolution.
    if not (1 < x <= _MAX_DPI and 1 < y <= _MAX_DPI):
        return None
    return (y, x) if entries.get(Tag.Orientation) in _TRANSPOSED_ORIENTATIONS else (x, y)


def _read_play_count(image: Image.Image) -> int | None:
    if image.format not in ("GIF", "PNG", "WEBP") or not getattr(image, "is_animated", False):
        return None
    loop: int | None = image.info.get("loop")
    if loop is None:
        return 1
    # GIF counts the repetitions after the first play.
    return loop + 1 if loop and image.format == "GIF" else loop
