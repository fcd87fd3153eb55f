"""The files that are attached to a Matroska container."""

import av.container
from av.stream import AttachmentStream

_FONT_SUFFIXES = (".ttf", ".otf", ".ttc", ".otc")


def list_fonts(container: av.container.InputContainer) -> list[AttachmentStream]:
    """Return the fonts that styled subtitles refer to. Muxers often omit their media type."""
    return [
        stream
        for stream in container.streams.attachments
        if "font" in (stream.mimetype or "")
        or stream.metadata.get("filename", "").lower().endswith(_FONT_SUFFIXES)
    ]
